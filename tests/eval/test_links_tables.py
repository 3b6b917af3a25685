from pathlib import Path

import numpy as np
import pytest

from kbqa_eval.links import cells
from kbqa_eval.links.peers.rivals import Rules
from kbqa_eval.links.race import race
from kbqa_eval.links.records import read_records, remembered
from kbqa_eval.links.tables import cells_markdown, fill_in, race_markdown

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def source(tmp_path):
    facts = [f"p{a}\tknows\tp{b}" for a in range(24) for b in range(24) if a != b and a // 6 == b // 6]
    (tmp_path / "clubs").mkdir()
    parts = np.split(np.random.default_rng(0).permutation(facts), [10, 20])
    for split, lines in zip(("test", "valid", "train"), parts, strict=True):
        (tmp_path / "clubs" / f"{split}.txt").write_text("\n".join(lines))
    return str(tmp_path / "clubs")


def test_a_record_is_reused_only_for_the_same_job(tmp_path):
    values = iter(range(9))
    seen = [
        remembered(tmp_path / "r.json", {"seed": seed}, lambda: {"value": next(values)}) for seed in (0, 0, 1)
    ]
    assert [record["value"] for record in seen] == [0, 0, 1]


def test_cells_are_measured_once_and_tabulated(source, tmp_path, monkeypatch):
    (cell,) = cells.measure_cells(source, ["DistMult"], tmp_path)
    monkeypatch.delattr(cells, "embed")
    assert cells.measure_cells(source, ["distmult"], tmp_path) == [cell]
    cell["test"]["mrr"] = 0.3
    markdown = cells_markdown([cell | {"dataset": "fb15k-237"}])
    assert "| DistMult | .3000 (.3010) |" in markdown
    assert "in 0 of 1 cells; the least favourable difference is -0.0010" in markdown


def test_the_race_takes_the_best_peer_as_its_goal(source, tmp_path):
    rival, ours = race(source, tmp_path, ["tucker"], Rules(seconds=0.1))
    assert (rival["library"], rival["facts_timed"], ours["goal"]) == ("pykeen", 10, rival["valid_mrr"])
    rival |= {"valid_mrr": 0.2, "train_seconds": 300, "facts_ranked_per_second": 50}
    ours |= {"valid_mrr": 0.25, "train_seconds": 10, "facts_ranked_per_second": 1000}
    assert "| PyKEEN 0.200 in 300 s | 0.250 in 10.0 s | 30× | PyKEEN 50 | 1,000 | 20.0× |" in race_markdown(
        [rival, ours]
    )
    assert "not reached" in race_markdown([rival, ours | {"valid_mrr": 0.19}])


def test_a_page_keeps_its_own_text(tmp_path):
    (tmp_path / "page.md").write_text("before\n<!-- links -->\nold\n<!-- /links -->\nafter")
    fill_in(tmp_path / "page.md", "links", r"new \1")
    assert (tmp_path / "page.md").read_text() == "before\n<!-- links -->\nnew \\1\n<!-- /links -->\nafter"


def test_the_docs_show_the_committed_results():
    page, results = (
        (ROOT / "docs/results-embeddings.md").read_text(encoding="utf-8"),
        ROOT / "eval/results/links",
    )
    assert cells_markdown(read_records(results / "cells")) in page
    assert race_markdown(read_records(results / "peers")) in page
