import csv
import json

import numpy as np
import pytest
from scipy import stats

from kbqa import KbqaError
from kbqa.training.stages import Stages
from kbqa_data import read_dataset
from kbqa_eval import compare, study
from kbqa_eval.comparison.missing import hide_half
from kbqa_eval.comparison.rows import Bench
from kbqa_eval.comparison.summary import bootstrap_interval, summarise_rows
from kbqa_eval.documents import Section, as_html, as_markdown, write_csv


def test_hiding_takes_half_of_the_pairs_whole():
    rows = [
        {"head": f"a{n}", "relation": relation, "tail": f"b{n}"} for n in range(10) for relation in ("r", "s")
    ]
    graph = read_dataset(
        rows + [{"head": f"b{n}", "relation": "t", "tail": f"a{n}"} for n in range(10)]
    ).graph
    _, facts_per_pair = np.unique(np.sort(hide_half(graph, 0).facts[:, ::2]), axis=0, return_counts=True)
    assert facts_per_pair.tolist() == [3] * 5


def test_the_interval_agrees_with_scipy():
    values = np.random.default_rng(1).choice([-1.0, 0.0, 1.0], 500, p=[0.1, 0.7, 0.2])
    expected = stats.bootstrap((values,), np.mean, method="percentile", rng=0).confidence_interval
    assert bootstrap_interval(values, np.arange(500)) == pytest.approx(list(expected), abs=0.005)


def test_asking_for_each_fact_again_does_not_narrow_the_interval():
    values, facts = np.random.default_rng(1).choice([0.0, 1.0], 200), np.arange(200)
    once = bootstrap_interval(values, facts)
    assert bootstrap_interval(values.repeat(9), facts.repeat(9)) == pytest.approx(once)
    assert bootstrap_interval(np.append(values, np.nan), np.arange(201)) == once


def test_differences_are_paired():
    def row(backbone, answer):
        outcomes = {"answer": answer, "empty": "0" * 200, "inference": "." * 200}
        shared = {"seconds": {}, "environment": {}, "errors": {}} | dict.fromkeys(
            ("link_mrr", "device", "validation_accuracy")
        )
        return {"graph": "missing", "seed": 0, "backbone": backbone, "outcomes": outcomes} | shared

    rows = [
        row("none", "1" * 100 + "0" * 100),
        row("transe", "1" * 110 + "0" * 90),
        row("distmult", "0" * 90 + "1" * 110),
        row("conve", "1" * 90 + "0" * 110),
    ]
    view = summarise_rows(rows, [row["backbone"] for row in rows], np.arange(200))["views"]["Missing facts"]
    steady, scattered = (view["rows"][name]["all questions"] for name in ("transe", "distmult"))
    assert steady["difference"] == scattered["difference"] == pytest.approx(0.05)
    assert scattered["difference_interval"][0] < 0 < steady["difference_interval"][0]
    assert "above `none` in 1 of 3 cells: transe" in view["verdict"]
    assert "below `none` in 1 of 3 cells: conve" in view["verdict"]


def test_shards_join_a_failure_keeps_its_row_and_other_settings_are_refused(
    tmp_path, small_encoder, monkeypatch
):
    settings = {
        "backbones": ("transe", "conve"),
        "quick": True,
        "encoder": small_encoder,
        "generated": 200,
        "epochs": 1,
    }
    embeddings, measure, measured = Stages.embeddings, Bench.measure, []
    monkeypatch.setattr(
        Stages, "embeddings", lambda self, name: 1 / 0 if name == "conve" else embeddings(self, name)
    )
    monkeypatch.setattr(Bench, "measure", lambda self, name: measured.append(name) or measure(self, name))

    assert compare("sample", tmp_path, shard=(2, 2), **settings)["rows_to_run"] == 5
    results = compare("sample", tmp_path, shard=(1, 2), **settings)
    assert (results["rows_to_run"], measured) == (2, ["none", "random", "transe", "conve"] * 2)
    assert "ZeroDivisionError" in results["backbones"]["conve"]["failures"][0]
    assert results["views"]["Full system"]["rows"]["transe"]["accuracy"]["value"] > 0.5
    assert json.loads((tmp_path / "results.json").read_text())["views"].keys() >= {
        "Embeddings alone",
        "Missing facts",
    }
    assert "| conve | 0 | failed" in (tmp_path / "report.md").read_text()
    assert (tmp_path / "report.html").read_text().count("<svg") == 5
    with pytest.raises(KbqaError, match="other settings"):
        compare("sample", tmp_path, **settings | {"seed": 1})


def test_more_training_facts_help_on_real_data(shared_data, tmp_path):
    runs = study("training-share", shared_data / "umls", tmp_path, backbones=("complex",), epochs=5)["runs"]
    assert runs[-1]["mrr"] > runs[0]["mrr"] + 0.1
    added = study("added-entities", shared_data / "umls", tmp_path, backbones=("complex",), epochs=5)["runs"]
    assert 0.1 < added[1]["mrr"] < runs[-1]["mrr"]


def test_text_stays_text(tmp_path):
    sections = [Section("names", table=[["name"], ["<script>a|b</script>"]])]
    assert "<script>" not in as_html("<script>", sections) + as_markdown("<script>", sections)
    write_csv(tmp_path / "out.csv", [["=SUM(A1)", "@x", -1.5]])
    assert next(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == ["'=SUM(A1)", "'@x", "-1.5"]
