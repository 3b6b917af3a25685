"""Commands for link prediction: embeddings without questions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kbqa.cli.options import Device, Graphs, Json, Seed, reads_graphs
from kbqa.cli.output import print_json, print_lines
from kbqa_data.errors import KbqaError
from kbqa_data.options import ReadOptions

if TYPE_CHECKING:
    from kbqa.links.predictions import Named

Source = Annotated[
    Path, typer.Argument(metavar="RUN_OR_MODEL", help="A folder that `embed` or `build` wrote.")
]
Part = Annotated[str | None, typer.Option(help="A name or an id.")]
Limit = Annotated[int, typer.Option(min=1, help="How many to list.")]
METRICS = {"mrr": "MRR", "hits_at_1": "Hits@1", "hits_at_3": "Hits@3", "hits_at_10": "Hits@10"}


def _setting(description: str, *names: str) -> Any:
    return typer.Option(*names, help=description, rich_help_panel="Changes to the recipe")


@reads_graphs
def embed(
    graphs: Graphs,
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder.")],
    *,
    options: ReadOptions,
    backbone: Annotated[str, typer.Option(help="The embedding model.")] = "complex",
    recipe: Annotated[str | None, typer.Option(help="A named recipe, such as study, or a TOML file.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Train for up to this long.")] = None,
    epochs: Annotated[float | None, _setting("Passes over the facts.")] = None,
    dimension: Annotated[int | None, _setting("Reals in an entity's vector.")] = None,
    loss: Annotated[str | None, _setting("softmax, margin, adversarial or binary.")] = None,
    sampling: Annotated[str | None, _setting("uniform or bernoulli.")] = None,
    negatives: Annotated[int | None, _setting("Entities drawn for each batch.")] = None,
    others: Annotated[list[str] | None, _setting("Any other setting, such as n3=0.1.", "--set")] = None,
    seed: Seed = 0,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Train embeddings, and rank the test split if there is one. Run it again to resume."""
    from kbqa import links
    from kbqa_embeddings import Recipe

    flags = {
        "epochs": epochs,
        "dimension": dimension,
        "loss": loss,
        "sampling": sampling,
        "negatives": negatives,
    }
    settings: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    for other in others or []:
        name, equals, value = other.partition("=")
        if not equals or name == "backbone":
            raise KbqaError(f"--set takes NAME=VALUE for a setting other than the backbone, not {other!r}.")
        settings[name] = value
    Recipe(backbone).changed(settings)  # A name such as `seed` must not reach the call below.
    report = links.embed(
        graphs,
        output,
        backbone=backbone,
        recipe=recipe,
        minutes=minutes,
        seed=seed,
        device=device,
        options=options,
        **settings,
    )
    if report and json:
        print_json({"run": output, **report})
    elif report:
        epochs, seconds = report["training"]["epochs"], report["train_seconds"]
        summary = f"Saved {output}: {report['backbone']}, {epochs:g} epochs in {seconds:.0f} s."
        checked = [f"Validation MRR {report['valid']['mrr']:.4f}"] if report["valid"] else []
        print_lines(summary, *checked, *(_test_lines(report["test"]) if report["test"] else []))


def _test_lines(test: dict[str, Any]) -> list[str]:
    figures = "  ".join(f"{title} {test[name]:.4f}" for name, title in METRICS.items())
    lines = [f"Test, filtered: {figures}  mean rank {test['mean_rank']:.0f}"]
    for kind, result in test["by_kind"].items():
        if result["facts"]:
            lines.append(f"  {kind:<13} MRR {result['mrr']:.4f} on {result['facts']:,} facts")
    if judged := test.get("true_or_false"):
        lines.append(f"True or false: {judged['accuracy']:.1%} of {judged['facts']:,} facts judged correctly")
    return lines


def _shown(thing: "Named | None") -> str:
    if thing is None:
        return "?"
    return thing.id if thing.name in ("", thing.id) else f"{thing.name} ({thing.id})"


def predict(
    source: Source,
    head: Part = None,
    relation: Part = None,
    tail: Part = None,
    limit: Limit = 10,
    json: Json = False,
) -> None:
    """Given two parts of a fact, rank the third. Given all three, say whether it is true."""
    from kbqa import links
    from kbqa.links.predictions import Verdict

    result = links.predict(source, head=head, relation=relation, tail=tail, limit=limit)
    fact = f"{_shown(result.head)} --[{_shown(result.relation)}]--> {_shown(result.tail)}"
    if json:
        print_json(result)
    elif isinstance(result, Verdict):
        verdict = "True: the graph holds it." if result.known else f"Probably {str(result.true).lower()}."
        print_lines(fact, f"{verdict} The embeddings give it a probability of {result.probability:.2f}.")
    else:
        lines = [
            f"{each.score:8.2f}  {'known' * each.known:<5}  {_shown(each)}" for each in result.candidates
        ]
        print_lines(fact, *lines)


def nearest(
    source: Source,
    entity: Annotated[str, typer.Argument(help="A name or an id.")],
    limit: Limit = 10,
    json: Json = False,
) -> None:
    """List the entities whose vectors are most like one entity's."""
    from kbqa import links

    result = links.nearest(source, entity, limit=limit)
    if json:
        print_json(result)
    else:
        print_lines(_shown(result.entity), *(f"{each.score:8.3f}  {_shown(each)}" for each in result.nearest))


def export(
    source: Source,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .parquet, .csv or .tsv file.")],
    relations: Annotated[bool, typer.Option("--relations", help="Relations instead of entities.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an existing file.")] = False,
    json: Json = False,
) -> None:
    """Write vectors with their ids and names."""
    from kbqa import links

    count = links.export(source, output, relations=relations, overwrite=overwrite)
    if json:
        print_json({"file": output, "vectors": count})
    else:
        print_lines(f"Wrote {count:,} vectors to {output}.")
