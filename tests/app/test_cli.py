import json
import subprocess
import sys

import pytest

from kbqa.cli.output import print_json, printable


def kbqa(*arguments, typed=None):
    return subprocess.run(
        [sys.executable, "-m", "kbqa", *map(str, arguments)], input=typed, capture_output=True, text=True
    )


def test_a_file_gives_a_line_for_each_question_in_order(sample_model, tmp_path):
    file = tmp_path / "questions.txt"
    file.write_text("\ufeffWhere was Albert Einstein born?\r\n\r\n???\r\nhello there\r\n", encoding="utf-8")
    found, wordless, declined = map(
        json.loads, kbqa("ask", sample_model, "--file", file, "--json").stdout.splitlines()
    )
    assert (found["status"], found["answers"], found["total"]) == ("found", [{"id": "Ulm", "name": "Ulm"}], 1)
    assert set(found["relation"]) == {"id", "name", "inverse"}
    assert [wordless["status"], declined["status"], declined["question"]] == [
        "unanswered",
        "unanswered",
        "hello there",
    ]


def test_the_prompt_answers_until_input_ends(sample_model):
    assert kbqa("ask", sample_model, typed="where was albert einstein born\n").stdout.startswith(
        "Ulm\n  found"
    )


def test_reading_options_reach_the_reader(tmp_path):
    (tmp_path / "people.csv").write_text("who,town,pets\nAnn,Oslo,cat+dog\n")
    report = kbqa(
        "info",
        tmp_path / "people.csv",
        "--subject",
        "who",
        "--list-columns",
        "pets",
        "--list-separator",
        "+",
        "--json",
    )
    assert [json.loads(report.stdout)[key] for key in ("entities", "relations", "facts")] == [4, 2, 3]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["info", "absent.tsv"], "absent.tsv"), (["ask", "absent", "why"], "not a kbqa model")],
)
def test_a_mistake_gives_one_message(arguments, cause):
    result = kbqa(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


def test_control_characters_do_not_reach_the_terminal(capsys):
    hostile = "a\x1b[2J\x9b\u202e\nb"
    assert printable(hostile) == "a�[2J�� b"
    print_json(hostile)
    printed = capsys.readouterr().out
    assert (printed.strip().isprintable(), json.loads(printed)) == (True, hostile)
