import json
import subprocess
import sys

import numpy as np
import pytest

from kbqa_data import KbqaError, ReadOptions, read_dataset


def test_importing_what_answering_needs_loads_no_reader():
    code = "import sys, kbqa_data.options; print({'pyarrow', 'numpy', 'datasets'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_folder_with_splits_names_and_negatives(write, tmp_path, names, skipped):
    write("train.txt", "Q2\tP1\tQ1\nQ1\tP1\tNew_York\n")
    write("dev.txt", "Q1\tP1\tQ3\n")
    write("test_negatives.txt", "Q3\tP1\tQ3\n")
    write("names.tsv", "Q1\tOne\nQ9\tNine\nQ1\tUno\nQ2\tNA\nQ1\tOne\n")
    write("relation_names.tsv", "P1\tfollows\nP1\tcomes after\n")
    write("entity2id.txt", "Q1\t0\n")
    dataset = read_dataset(tmp_path)
    assert names(dataset) == {"New_York": ["New York"], "Q1": ["One", "Uno"], "Q2": ["NA"], "Q3": [""]}
    assert dataset.named.tolist() == [False, True, True, False]
    assert dataset.graph.relation_names == [["follows", "comes after"]]
    assert dataset.graph.facts.tolist() == [[1, 0, 0], [1, 0, 3], [2, 0, 1]]
    assert dataset.graph.facts.dtype == np.int32
    splits = {split: facts.tolist() for split, facts in dataset.splits.items()}
    assert splits == {"train": [[2, 0, 1], [1, 0, 0]], "valid": [[1, 0, 3]]}
    assert dataset.negatives["test"].tolist() == [[3, 0, 3]]
    assert skipped(dataset) == {"names an id that the graph lacks": [2]}
    assert json.loads(json.dumps(dataset.report))["files"][-1]["format"] == "not read"


def test_checksum_follows_content_not_order(read):
    checksum = read("a,r,b\nc,r,d\n").checksum
    assert read("c\tr\td\na\tr\tb\n").checksum == checksum
    assert read("a,r,d\nc,r,b\n").checksum != checksum


def test_a_graph_is_a_source(write):
    sample = read_dataset("sample")
    assert read_dataset(sample.graph).checksum == sample.checksum
    more = read_dataset([sample.graph, write("more.csv", "Ulm,river,Blau\n")])
    assert len(more.graph.facts) == len(sample.graph.facts) + 1


def test_names_alone_need_allow_empty(write, names):
    options = ReadOptions(names=write("names.csv", "Name,ID,Aliases\nAda,e1,Countess|AAL\n"))
    assert names(read_dataset([], options, allow_empty=True)) == {"e1": ["Ada", "Countess", "AAL"]}
    with pytest.raises(KbqaError, match="no facts"):
        read_dataset([], options)


def test_a_names_file_that_fits_nothing_is_refused(read, write):
    with pytest.raises(KbqaError, match="names none of the graph's entities"):
        read("Q1,r,Q2\n", names=write("names.tsv", "Ada\tQ1\n"))


def test_missing_sources(tmp_path):
    with pytest.raises(KbqaError, match=r"does not exist.*fb15k-237"):
        read_dataset(tmp_path / "nothing.csv")
    with pytest.raises(KbqaError, match="does not exist"):
        read_dataset("sample", ReadOptions(names=tmp_path / "nothing.csv"))
    with pytest.raises(KbqaError, match="no facts"):
        read_dataset(tmp_path)


def test_every_sample_question_is_answered_by_the_sample_graph(facts):
    dataset = read_dataset("sample")
    assert ("Albert Einstein", "place of birth", "Ulm") in facts(dataset)
    ids, relations = dataset.graph.entity_ids.to_pylist(), dataset.graph.relation_ids
    known = [(ids[h], relations[r], ids[t]) for h, r, t in dataset.graph.facts]
    known += [fact[::-1] for fact in known]
    rows = [row for split in ("train", "valid", "test") for row in dataset.questions[split]]
    assert len({row["question"] for row in rows}) == len(rows) > 250
    for row in rows:
        assert (
            set(row["answers"])
            == {t for h, r, t in known if (h, r) == (row["subject"], row["relation"])}
            != set()
        )


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        (
            "simplequestions-reduced",
            {"entities": 120_277, "relations": 3104, "facts": 417_448, "nameless": 21_359},
        ),
        ("simplequestions-fb15k", {"entities": 14_951, "relations": 1345, "facts": 592_213}),
        ("metaqa", {"entities": 43_234, "relations": 9, "facts": 133_582}),
        (
            "wn18rr",
            {"entities": 40_943, "literals": 0, "splits": {"train": 86_835, "valid": 3034, "test": 3134}},
        ),
        ("codex-s", {"entities": 2034, "relations": 42, "facts": 36_543}),
    ],
)
def test_published_counts(shared_data, folder, expected):
    report = read_dataset(shared_data / folder).report
    assert {key: report[key] for key in expected} == expected
