import json

import datasets
import pandas as pd
import pytest

from kbqa_data import KbqaError, read_questions

BLANK = {"question": "", "answers": [], "subject": "", "relation": "", "pool": []}
RECORDS = [{"question": "Who, me?", "answers": ["NA", "1906"]}, {"question": "hello", "answers": []}]


def test_every_source_gives_the_same_rows(write):
    sources = [
        write("a.csv", 'My questions\n\nAnswers,QUESTION\nNA | 1906,"Who, me?"\n,hello\n'),
        write("b.tsv", "question\tanswer\nWho, me?\tNA|1906\nhello\n"),
        write("c.jsonl", "\n".join(map(json.dumps, RECORDS))),
        RECORDS,
        pd.DataFrame(RECORDS),
        datasets.Dataset.from_list(RECORDS),
        read_questions(RECORDS),
    ]
    for source in sources:
        assert read_questions(source).to_list() == [BLANK | record for record in RECORDS]


def test_a_selection_keeps_its_order_and_a_listed_answer_its_bar():
    rows = [{"question": str(i), "answers": ["a|b"], "pool": ["r", "s"]} for i in range(3)]
    chosen = read_questions(datasets.Dataset.from_list(rows).select([2, 0]))
    assert chosen.to_list() == [BLANK | rows[2], BLANK | rows[0]]


def test_metaqa_folder(write, tmp_path):
    write("1-hop/qa_dev.txt", "who made [[REC] 2]\tA|B\n")
    write("2-hop/qa_dev.txt", "two [X] steps\tC\n")
    expected = {"question": "who made [REC] 2", "answers": ["A", "B"], "subject": "[REC] 2"}
    assert read_questions(tmp_path, "train").to_list() == [BLANK | expected]
    with pytest.raises(KbqaError, match="--split one of: train, two-step"):
        read_questions(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Who?,Me\n", "needs a header"),
        ("question,answers\n", "no questions"),
        ("question,answers\nWho?,Me\n,You\n", "line 3: the question is empty"),
        ("question,answers\nWho?,Me\nWell, who?,You\nWhy?,So\n", "line 3: expected 2 cells"),
    ],
)
def test_bad_files(write, content, message):
    with pytest.raises(KbqaError, match=message):
        read_questions(write("q.csv", content))


def test_hub_names_go_through_datasets(monkeypatch):
    def load(name, split):
        if (name, split) != ("someone/questions", "validation"):
            raise FileNotFoundError("no such data set")
        return datasets.Dataset.from_list(RECORDS)

    monkeypatch.setattr(datasets, "load_dataset", load)
    assert len(read_questions("someone/questions", "valid")) == 2
    with pytest.raises(KbqaError, match="hub failed"):
        read_questions("someone/else")
    with pytest.raises(KbqaError, match="does not exist"):
        read_questions("someone/questions.csv")


def test_simplequestions_pools(shared_data):
    rows = read_questions(shared_data / "simplequestions-reduced").to_list()
    pooled = [row for row in rows if row["pool"]]
    assert (len(rows), len(pooled)) == (21_687, 20_606)
    assert all(row["relation"] in row["pool"] for row in pooled)
