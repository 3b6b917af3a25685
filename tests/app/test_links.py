import csv
import json
import subprocess
import sys

import numpy as np
import pyarrow.parquet
import pytest
import torch
from torch_geometric.data import Data
from typer.testing import CliRunner

from kbqa.cli import links as commands
from kbqa.cli.running import new_app
from kbqa.links import Links, embed, export, from_geometric, load_links, predict, to_geometric
from kbqa_data.errors import KbqaError
from kbqa_embeddings import Diverged

QUICK = {"dimension": 32, "epochs": 30, "batch_size": 64}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """100 people in 20 families, each with one town and one club. Some of those facts are hidden."""
    folder = tmp_path_factory.mktemp("families")
    kin = [f"p{a}\tsibling_of\tp{b}" for a in range(100) for b in range(100) if a != b and a // 5 == b // 5]
    towns = [f"p{person}\tlives_in\ttown{person // 5}" for person in range(100)]
    clubs = [f"p{person}\tplays_for\tclub{person // 5}" for person in range(100)]
    valid, test = towns[1::5] + clubs[2::5], towns[0::5]
    names = ["p0\tZoë Adams", "p1\tSam Lee", "p2\tSam Lee", "p3\t=SUM(A1)", "town0\tOslo"]
    files = {
        "train.txt": [fact for fact in kin + towns + clubs if fact not in valid + test],
        "valid.txt": valid,
        "test.txt": test,
        "test_negatives.txt": [
            f"p{person}\tlives_in\ttown{(person // 5 + 1) % 20}" for person in range(0, 100, 5)
        ],
        "names.tsv": names,
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def run(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    embed(source, folder, **QUICK)
    return folder


@pytest.fixture(scope="module")
def links(run):
    return load_links(run)


def invoke(*arguments):
    app = new_app("")
    for command in (commands.embed, commands.predict, commands.nearest, commands.export):
        app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_command_reports_test_figures(source, tmp_path):
    report = json.loads(
        invoke("embed", source, "-o", tmp_path, "--dimension", 32, "--set", "epochs=30", "--json")
    )
    test = report["test"]
    assert test["mrr"] > 0.9
    assert test["by_kind"]["many-to-one"] == {"facts": 20, "mrr": test["mrr"]}
    assert test["true_or_false"]["accuracy"] > 0.9
    assert (report["parameters"], report["recipe"]["epochs"]) == ((140 + 6) * 32, 30)


def test_test_facts_are_not_trained_on(tmp_path):
    (tmp_path / "set").mkdir()
    for split, relation, shift in (("train", "next", 1), ("test", "unrelated", 7)):
        facts = (f"e{n}\t{relation}\te{(n * shift + 1) % 50}\n" for n in range(50))
        (tmp_path / "set" / f"{split}.txt").write_text("".join(facts))
    assert embed(tmp_path / "set", tmp_path / "run", **QUICK)["test"]["mrr"] < 0.3


def test_each_missing_part_is_ranked_with_known_facts_marked(links):
    tails = links.predict(head="zoe adams", relation="Lives In", limit=2).candidates
    assert [(each.name, each.known) for each in tails] == [("Oslo", True), (tails[1].name, False)]
    heads = links.predict(relation="lives_in", tail="Oslo", limit=5).candidates
    assert {each.id for each in heads} == {"p0", "p1", "p2", "p3", "p4"}
    relations = links.predict(head="p7", tail="club1", limit=99).candidates
    assert (relations[0].id, len(relations)) == ("plays_for", 3)


@pytest.mark.parametrize("stored", [True, False])
def test_a_whole_fact_gets_a_probability(links, stored):
    links = links if stored else Links(links.graph, links.embeddings)
    true, false = (links.predict(head="p0", relation="lives_in", tail=town) for town in ("town0", "town9"))
    assert (true.true, true.known, false.true, false.known) == (True, True, False, False)
    assert false.probability < 0.2 < 0.8 < true.probability
    assert true.calibrated_on.startswith("40 held-out facts")


def test_nearest_entities_are_the_family(links):
    assert {each.id for each in links.nearest("p11", limit=4).nearest} == {"p10", "p12", "p13", "p14"}


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"head": "Zoe Adans", "relation": "lives_in"}, "nearest are: 'Zoë Adams'"),
        ({"head": "sam lee", "relation": "lives_in"}, "ids: p1, p2"),
        ({"head": "p0", "relation": "lifes_in"}, "no relation 'lifes_in'. The nearest are: 'lives.in'"),
        ({"head": "p0"}, "Give two of"),
        ({"head": " ", "tail": "p0"}, "name or id"),
        ({"head": "p0", "tail": "p1", "limit": 0}, "at least 1"),
    ],
)
def test_mistakes_are_explained(links, parts, message):
    with pytest.raises(KbqaError, match=message):
        links.predict(**parts)


def test_the_commands_print_names(run):
    assert "known  Oslo (town0)" in invoke("predict", run, "--head", "p4", "--relation", "lives_in")
    assert "Probably false" in invoke(
        "predict", run, "--head", "p4", "--relation", "lives_in", "--tail", "town3"
    )
    assert json.loads(invoke("nearest", run, "Oslo", "--json"))["entity"] == {"id": "town0", "name": "Oslo"}


def test_exported_vectors_keep_their_labels(run, links, tmp_path):
    assert export(run, tmp_path / "vectors.parquet") == 140
    table = pyarrow.parquet.read_table(tmp_path / "vectors.parquet").to_pydict()
    assert table["id"] == links.graph.entity_ids.to_pylist()
    assert np.array_equal(table["vector"], links.embeddings.entity_rows)
    export(run, tmp_path / "vectors.csv")
    rows = {
        row[0]: row for row in csv.reader((tmp_path / "vectors.csv").read_text(encoding="utf-8").splitlines())
    }
    assert rows["p3"][1] == "'=SUM(A1)"
    assert np.array_equal(np.float32(rows["p3"][2:]), table["vector"][table["id"].index("p3")])
    with pytest.raises(KbqaError, match="exists"):
        export(run, tmp_path / "vectors.csv")
    assert export(run, tmp_path / "vectors.csv", relations=True, overwrite=True) == 3


def test_graphs_pass_through_torch_geometric(links):
    data = to_geometric(links.graph, links.embeddings)
    assert data.validate()
    assert data.x.shape == (140, 32)
    graph = from_geometric(data)
    assert np.array_equal(graph.facts, links.graph.facts)
    assert (graph.entity_names, graph.relation_names) == (
        links.graph.entity_names,
        links.graph.relation_names,
    )


def test_bare_data_can_be_embedded(tmp_path):
    graph = from_geometric(Data(edge_index=torch.tensor([[0, 1, 1], [1, 2, 2]]), num_nodes=3))
    assert graph.facts.tolist() == [[0, 0, 1], [1, 0, 2]]
    assert embed(graph, tmp_path, **QUICK)["test"] is None
    assert predict(tmp_path, head="1", relation="0").candidates[0].id == "2"


def test_a_diverging_run_is_kept_but_replaces_no_finished_one(source, run, links, tmp_path):
    wild = QUICK | {"learning_rate": 1e30}
    for folder, message in ((tmp_path, "last good state is in"), (run, "as it was")):
        with pytest.raises(Diverged, match=message):
            embed(source, folder, **wild)
    assert np.isfinite(load_links(tmp_path).embeddings.entity_rows).all()
    assert np.array_equal(load_links(run).embeddings.entity_rows, links.embeddings.entity_rows)


def test_another_folder_is_never_overwritten(source):
    with pytest.raises(KbqaError, match="not a kbqa run"):
        embed(source, source)


def test_default_embeddings_rank_umls_well(shared_data, tmp_path):
    assert embed(shared_data / "umls", tmp_path, epochs=8)["test"]["mrr"] > 0.85


def test_nearest_and_export_need_no_torch(run, tmp_path):
    script = (
        "import sys, kbqa; kbqa.nearest(sys.argv[1], 'Oslo'); kbqa.export(*sys.argv[1:]);"
        "print({'torch'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, run, tmp_path / "v.csv"], text=True)
    assert printed.strip() == "set()"
