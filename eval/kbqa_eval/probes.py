"""How a model takes what it should decline, and names as people mistype them."""

import tomllib
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files
from random import Random
from typing import Any

import numpy as np

from kbqa.limits import LONGEST_QUESTION
from kbqa.model import Model
from kbqa.training.examples import with_typo
from kbqa.words import fold, name_key
from kbqa_eval.outcomes import Gold, judge, rightness

_PROBES = tomllib.loads(files(__package__).joinpath("probes.toml").read_text(encoding="utf-8"))
_EACH = 400
_TYPOS = 2000


def declined_share(model: Model, questions: list[str]) -> float | None:
    answers = model.ask_many(
        (question for question in questions if len(question) <= LONGEST_QUESTION), limit=0
    )
    return float(np.mean([answer.status == "unanswered" for answer in answers])) if answers else None


def probe(model: Model, golds: list[Gold], seed: int) -> dict[str, Any]:
    """Every probe but small talk is made from the scored questions."""
    random = Random(seed)
    usable = [
        gold for gold in golds if gold.example.mention and gold.example.pairs and min(gold.subjects) >= 0
    ]
    if not usable:
        return {}
    sample = random.sample(usable, min(len(usable), _TYPOS))
    labels = {
        word
        for wordings in model.knowledge.relation_names
        for wording in wordings
        for word in fold(wording).split()
    }
    foreign = [
        template
        for template, words in _PROBES["unknown_relation"].items()
        if not any(label.startswith(tuple(words)) for label in labels)
    ]
    questions = {
        "unknown_subject": _about_strangers(model, sample, random),
        "small_talk": _PROBES["small_talk"],
    }
    for kind, templates in ({"unknown_relation": foreign} | _PROBES["other_kinds"]).items():
        questions[kind] = [
            _filled(model, random.choice(templates), gold, random.choice(sample))
            for gold in sample[:_EACH]
            if templates
        ]

    def accuracy(retype: Callable[[str], str]) -> float:
        outcomes = judge(
            model,
            [replace(gold, example=gold.example.with_mention(retype(_mention(gold)))) for gold in sample],
        )
        return float(np.nanmean(rightness(outcomes)))

    return {
        "declines": {kind: declined_share(model, asked) for kind, asked in questions.items()},
        "names": {
            "as_given": accuracy(str),
            "folded": accuracy(fold),
            "one_typo": accuracy(lambda name: with_typo(name, random)),
        },
    }


def _mention(gold: Gold) -> str:
    assert gold.example.mention
    return gold.example.words.quote(*gold.example.mention)


def _filled(model: Model, template: str, gold: Gold, other: Gold) -> str:
    label = model.knowledge.relation_names[min(gold.relations) // 2][0].split(" / ")[-1]
    answer = model.knowledge.name(min(gold.answers)) if gold.answers else ""
    question = gold.example.words.text.rstrip("?. ")
    return template.format(
        name=_mention(gold),
        other=_mention(other),
        answer=answer[:60] or _mention(other),
        label=label,
        question=question,
    )


def _about_strangers(model: Model, golds: list[Gold], random: Random) -> list[str]:
    """The same questions about invented subjects: the start of one real name joined to the end of another."""
    names = [words for gold in golds if len(words := _mention(gold).split()) > 1]
    questions = []
    for gold in golds[:_EACH] if names else []:
        stranger = " ".join([*random.choice(names)[:-1], random.choice(names)[-1]])
        if not len(model.knowledge.named(np.array([name_key(fold(stranger))], np.uint64))[0]):
            questions.append(gold.example.with_mention(stranger).words.text)
    return questions
