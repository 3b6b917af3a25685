import shutil
import subprocess
import sys

import pytest

import kbqa
from kbqa import KbqaError
from kbqa_data import read_questions


def names(answer):
    return [entity.name for entity in answer.answers]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Where was Albert Einstein born?", "Ulm"),
        ("where was albert einstein born", "Ulm"),
        ("where was albert einstien born", "Ulm"),
        ("where was Einstein born?", "Ulm"),
        ("who was born in Ulm?", "Albert Einstein"),
        ("what is the capital of canada", "Ottawa"),
    ],
)
def test_answers(model, question, expected):
    answer = model.ask(question)
    assert (answer.status, names(answer)) == ("found", [expected])


def test_an_answer_shows_its_mention_and_its_facts_the_right_way_round(model):
    answer = model.ask("Who was born in Ulm?")
    assert (answer.mention.text, answer.mention.start, answer.relation.inverse) == ("Ulm", 16, True)
    assert [(head.name, tail.name) for head, _, tail in answer.facts] == [("Albert Einstein", "Ulm")]


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Where was Zebulon Quackenbush born?", "names nothing"),
        ("What is the shoe size of Albert Einstein?", "no relation"),
        ("hello, how are you?", "not a question"),
        ("Was Albert Einstein born in Paris?", "Yes-or-no"),
        ("Who was not born in Ulm?", "negation"),
        ("How many books did Jane Austen write?", "count"),
        ("What language is spoken in the country where Paris is?", "two steps"),
    ],
)
def test_declines_with_the_reason(model, question, reason):
    answer = model.ask(question)
    assert (answer.status, answer.answers, answer.total) == ("unanswered", [], 0)
    assert reason in answer.reason


def test_pages_join_into_the_whole(model):
    question = "which countries are in Europe?"
    whole = model.ask(question, limit=1000)
    pages = [model.ask(question, limit=3, offset=offset) for offset in range(0, whole.total, 3)]
    assert whole.total == len(whole.answers) > 3
    assert [name for page in pages for name in names(page)] == names(whole)


@pytest.mark.parametrize("cores", ["1", "3"])
def test_an_answer_does_not_depend_on_its_batch(model, cores, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", cores)
    questions = read_questions("sample")[:]["question"] * 5
    assert model.ask_many(questions) == [model.ask(question) for question in questions]


def test_an_open_model_outlives_its_folder(model_copy, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    opened = kbqa.load(model_copy)
    shutil.rmtree(model_copy)
    answers = opened.ask_many(["where was albert einstein born?"] * 300)
    assert [names(answer) for answer in answers] == [["Ulm"]] * 300


@pytest.mark.parametrize(
    ("question", "message"), [("", "empty"), (" ?! ", "empty"), ("why " * 200, "limit of 500")]
)
def test_a_question_that_cannot_be_asked_is_refused(model, question, message):
    with pytest.raises(KbqaError, match=message):
        model.ask(question)


def test_search_and_facts(model):
    einstein = model.search("albert einstien")[0]
    assert einstein.name == "Albert Einstein"
    assert "Ulm" in [name for reading in model.facts(einstein.id) for name in names(reading)]
    with pytest.raises(KbqaError, match="no entity"):
        model.facts("nobody")


def test_answering_needs_no_torch(sample_model):
    script = (
        "import sys, kbqa; kbqa.load(sys.argv[1]).ask('who wrote Emma'); print({'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, sample_model], text=True).strip() == "set()"
