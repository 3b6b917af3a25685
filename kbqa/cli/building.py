"""Commands that read a graph, and make or change a model."""

from pathlib import Path
from typing import Annotated, Any

import typer

import kbqa
from kbqa.cli.options import Device, EncoderName, Graphs, Json, ModelPath, Seed, reads_graphs
from kbqa.cli.output import print_json, print_lines
from kbqa.settings import Settings
from kbqa_data.errors import KbqaError
from kbqa_data.options import ReadOptions

_DEFAULT = Settings()
ChangedGraphs = Annotated[list[str] | None, typer.Argument(metavar="GRAPH...", help="Files of facts.")]


@reads_graphs
def info(graphs: Graphs, *, options: ReadOptions, json: Json = False) -> None:
    """Show what was read: entities, relations, facts, names, and rows skipped and why."""
    report = kbqa.info(graphs, options=options)
    if json:
        print_json(report)
        return
    counted = ("entities", "relations", "facts", "names", "aliases", "nameless", "literals")
    lines = [f"{name:<10} {report[name]:>12,}" for name in counted]
    lines += [f"{split:<10} {count:>12,} facts" for split, count in report["splits"].items()]
    lines += [f"questions  {', '.join(report['questions'])}"] * bool(report["questions"])
    for file in report["files"]:
        lines += [
            "",
            f"{file['file']}: {file['format']}, {file['content']}, {file['rows']:,} rows",
            *_file_details(file),
        ]
    print_lines(
        *lines,
        "",
        "For example:",
        *(f"  {head} --[{relation}]--> {tail[:80]}" for head, relation, tail in report["examples"]),
    )


def _file_details(file: dict[str, Any]) -> list[str]:
    lines = [f"  {column}: {meaning}" for column, meaning in file["columns"].items()]
    for skipped in file["skipped"]:
        where = f" (lines {', '.join(map(str, skipped['lines']))})" if skipped["lines"] else ""
        lines.append(f"  skipped {skipped['count']:,}: {skipped['reason']}{where}")
    return lines


@reads_graphs
def build(
    graphs: Graphs,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model's folder.")],
    *,
    options: ReadOptions,
    questions: Annotated[
        str | None, typer.Option(help="A table with the columns question and answers.")
    ] = None,
    no_questions: Annotated[
        bool, typer.Option("--no-questions", help="Ignore a data set's own questions.")
    ] = False,
    backbone: Annotated[
        str, typer.Option(help="The embedding model; or none, or random.")
    ] = _DEFAULT.backbone,
    encoder: EncoderName = _DEFAULT.encoder,
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the labelled questions.")] = None,
    generated: Annotated[
        int | None, typer.Option(min=100, help="Questions to generate from the graph.")
    ] = None,
    embedding_epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the facts.")] = None,
    align_encoder: Annotated[
        bool, typer.Option(help="Also fine-tune the encoder towards the embeddings.")
    ] = False,
    degree_features: Annotated[
        bool, typer.Option(help="Let the ranker see how many facts a subject has.")
    ] = True,
    seed: Seed = 0,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Learn to answer questions about a graph. Run it again to resume an interrupted build."""
    if questions is not None and no_questions:
        raise KbqaError("Give --questions or --no-questions, not both.")
    details = kbqa.build(
        graphs,
        output,
        options=options,
        questions=False if no_questions else questions,
        backbone=backbone,
        encoder=encoder,
        epochs=epochs,
        generated=generated,
        embedding_epochs=embedding_epochs,
        align_encoder=align_encoder,
        degree_features=degree_features,
        seed=seed,
        device=device,
    ).manifest.details
    if json:
        print_json({"model": output, **details})
        return
    checked = details["validation"]
    lines = [
        f"Built {output} in {details['seconds']:.0f} s from {details['facts']:,} facts "
        f"and {details['labelled_questions']:,} labelled questions."
    ]
    if checked["labelled"]:
        lines.append(
            f"It reads {checked['accuracy']:.1%} of {checked['questions']:,} held-out questions correctly."
        )
    print_lines(*lines, *(f'Try: kbqa ask {output} "{example}"' for example in details["examples"][:1]))


@reads_graphs
def add(model: ModelPath, graphs: ChangedGraphs = None, *, options: ReadOptions, json: Json = False) -> None:
    """Add facts, entities and names to a model, without a rebuild."""
    _print_counts("Added", kbqa.add(model, graphs or [], options=options), json)


@reads_graphs
def remove(
    model: ModelPath,
    graphs: ChangedGraphs = None,
    *,
    options: ReadOptions,
    entity: Annotated[
        list[str] | None, typer.Option(help="The id of an entity to remove with all its facts.")
    ] = None,
    json: Json = False,
) -> None:
    """Take facts, entities or names (those in --names) out of a model."""
    _print_counts("Removed", kbqa.remove(model, graphs or [], entities=entity or [], options=options), json)


def _print_counts(verb: str, counts: dict[str, int], json: bool) -> None:
    if json:
        print_json(counts)
    else:
        print_lines(
            f"{verb}: " + ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())
        )
