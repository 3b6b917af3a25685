import numpy as np
import pytest

from kbqa_data import KbqaError, read_dataset
from kbqa_eval.synthetic import write_synthetic

SITE = "www.freebase.com"
WORDS = ["Name" + first + second for first in "abcdefghijkl" for second in "abcdefghijkl"]


@pytest.fixture
def base(tmp_path):
    folder = tmp_path / "base"
    folder.mkdir()
    rows = [(f"{SITE}/m/0{i:03}", f"{SITE}/a/b/r{i % 3}", f"{SITE}/m/0{i // 2:03}") for i in range(144)]
    (folder / "graph.txt").write_text("".join("\t".join(row) + "\n" for row in rows))
    (folder / "names.tsv").write_text("".join(f"{SITE}/m/0{i:03}\t{word}\n" for i, word in enumerate(WORDS)))
    (folder / "annotated_fb_data_test.txt").write_text("\t".join([*rows[0], "who follows nameaa?\n"]))
    return folder


def test_sizes_hub_and_namesakes(base, tmp_path):
    summary = write_synthetic(base, tmp_path / "out", scale=0.005)
    dataset = read_dataset(tmp_path / "out")
    graph = dataset.graph
    assert (graph.entity_count, graph.relation_count, len(graph.facts)) == (10_750, 6701, 71_000)
    assert summary["names"] == 20_000
    names, ids = graph.entity_names.to_pylist(), graph.entity_ids.to_pylist()
    assert names.count(summary["shared_name"]["name"]) == summary["shared_name"]["entities"] == 250
    hub = ids.index(summary["hub"]["id"]), graph.relation_ids.index(summary["hub"]["relation"])
    assert (graph.facts[:, :2] == hub).all(axis=1).sum() == 5000
    assert names[:144] == WORDS
    assert (graph.facts[:, 0] < 144).sum() == 144
    degrees = np.bincount(graph.facts[:, 0])
    assert np.median(degrees) < degrees.mean()
    assert list(dataset.questions) == ["test"]


def test_the_seed_decides(base, tmp_path):
    def content(seed):
        write_synthetic(base, tmp_path / "out", scale=0.001, seed=seed)
        return [(tmp_path / "out" / name).read_bytes() for name in ("graph.txt", "names.tsv")]

    assert content(0) == content(0) != content(1)


def test_refusals(base, tmp_path):
    with pytest.raises(KbqaError, match="not empty"):
        write_synthetic(base, base)
    with pytest.raises(KbqaError, match="no room"):
        write_synthetic(base, tmp_path / "out", scale=1e-6)
