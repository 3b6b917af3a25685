"""Words for a graph's relations and kinds of things, from its labels and the pretrained model's vocabulary."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from random import Random

import numpy as np

from kbqa.ragged import Floats
from kbqa.store.knowledge import Knowledge
from kbqa.training.grammar import FUNCTION_WORDS, TEMPLATES, WORDS
from kbqa.training.pretrained import Pretrained

_VOCABULARY = 9000
_NEAR_WORDS = 12
_STUDIED_RELATIONS = 150
"""Only the largest relations have their objects' names read by the encoder."""
_NAMES_STUDIED = 24
_DATE = re.compile(r"(1\d|20)\d\d(-\d\d.*)?|\d\d?[./]\d\d?[./]\d{4}")
_NUMBER = re.compile(r"[-+$€£]?\d[\d.,eE+-]*\s?\S{0,3}")


@dataclass(frozen=True)
class Wording:
    """A label taken apart: "was made by" has the core "made" and the preposition "by"."""

    core: str
    preposition: str

    @classmethod
    def of(cls, label: str) -> "Wording":
        words = label.split(" / ")[-1].lower().split() or [label]
        while len(words) > 1 and (words[0] in WORDS["auxiliaries"] or words[0] in WORDS["prepositions"]):
            words.pop(0)
        preposition = words.pop() if len(words) > 1 and words[-1] in WORDS["prepositions"] else ""
        return cls(" ".join(words), preposition)


@dataclass(frozen=True)
class Side:
    """The objects of a directed relation."""

    question_word: str
    """A key of the templates' `question_words`."""
    nouns: list[str]


@dataclass(frozen=True)
class Lexicon:
    label_vectors: Floats
    wordings: list[list[Wording]]
    near_words: list[list[str]]
    """For each relation, the words that the pretrained model finds nearest to its label, nearest first."""
    is_topic: list[bool]
    sides: list[Side]
    foreign_words: list[str]
    """Words that are near to no relation."""

    @classmethod
    def build(cls, knowledge: Knowledge, pretrained: Pretrained, random: Random) -> "Lexicon":
        words = list(
            islice((word for word in pretrained.common_words() if word not in FUNCTION_WORDS), _VOCABULARY)
        )
        word_vectors = pretrained.embed(words, "Reading the vocabulary")
        centre = word_vectors.mean(axis=0)

        def meaning(vectors: Floats) -> Floats:
            """Without what all texts share, similarities are comparable between encoders."""
            return _unit(vectors - centre)

        word_vectors = meaning(word_vectors)
        wordings = [[Wording.of(label) for label in labels] for labels in knowledge.relation_names]
        cores = meaning(_means(pretrained, [[wording.core for wording in own] for own in wordings]))
        nearness = cores @ word_vectors.T
        nearest_relation = nearness.max(axis=0)
        near_words = [
            [
                words[w]
                for w in (-row).argsort()[:_NEAR_WORDS]
                if row[w] > max(0.3, nearest_relation[w] - 0.12)
            ]
            for row in nearness
        ]
        topics = meaning(pretrained.embed(TEMPLATES["unsaid"]["topic_probes"]))
        sides = _sides(knowledge, pretrained, random, words, word_vectors, centre)
        in_use = {noun for side in sides for noun in side.nouns} | set(WORDS["vague"])
        far = nearest_relation < max(0.25, np.quantile(nearest_relation, 0.15))
        return cls(
            _means(
                pretrained, [[*labels, labels[0].split(" / ")[-1]] for labels in knowledge.relation_names]
            ),
            wordings,
            near_words,
            ((cores @ topics.T).max(axis=1) > 0.65).tolist(),
            sides,
            [word for word, is_far in zip(words, far, strict=True) if is_far and word not in in_use] or words,
        )


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def _means(pretrained: Pretrained, groups: list[list[str]]) -> Floats:
    vectors = pretrained.embed([text for group in groups for text in group])
    return _unit(np.add.reduceat(vectors, np.cumsum([0, *map(len, groups[:-1])])))


def _sides(
    knowledge: Knowledge,
    pretrained: Pretrained,
    random: Random,
    words: list[str],
    word_vectors: Floats,
    centre: Floats,
) -> list[Side]:
    schema = knowledge.schema
    samples = []
    for relation in range(len(schema.fact_counts)):
        objects = schema.range_of(relation)[0].tolist()
        samples.append(random.sample(objects, min(len(objects), _NAMES_STUDIED)))
    names = [[name for name in map(knowledge.name, sample) if name] for sample in samples]
    largest = (-schema.fact_counts).argsort(kind="stable")[: 2 * _STUDIED_RELATIONS].tolist()
    studied = [relation for relation in largest if names[relation]]
    probes = TEMPLATES["probes"]
    centroids = _unit(
        _means(pretrained, [*probes.values(), *(names[relation] for relation in studied)]) - centre
    )
    centroid_of = dict(zip(studied, centroids[len(probes) :], strict=True))

    sides = []
    for relation, sample in enumerate(samples):
        nouns = _nouns_from_paths(knowledge, relation, sample)
        question_word = _value_kind(names[relation])
        if (centroid := centroid_of.get(relation)) is not None:
            question_word = question_word or list(probes)[int((centroids[: len(probes)] @ centroid).argmax())]
            if question_word not in ("who", "when", "number"):
                own_words = {word for name in names[relation] for word in name.lower().split()}
                nearest = (words[w] for w in (-(word_vectors @ centroid)).argsort()[:40])
                nouns += list(islice((word for word in nearest if word not in own_words), 2 if nouns else 6))
        sides.append(Side(question_word or "", nouns))
    return sides


def _value_kind(names: list[str]) -> str | None:
    for question_word, pattern in (("when", _DATE), ("number", _NUMBER)):
        if sum(bool(pattern.fullmatch(name)) for name in names) > 0.7 * len(names):
            return question_word
    return None


def _nouns_from_paths(knowledge: Knowledge, relation: int, objects: list[int]) -> list[str]:
    """In a label such as "library / book / author", the step before the last names the kind of its heads."""

    def head_kind(directed: int) -> list[str]:
        return knowledge.relation_names[directed // 2][0].split(" / ")[:2][1:] if directed % 2 == 0 else []

    own = head_kind(relation ^ 1)
    theirs = knowledge.pairs_of(np.array(objects[:8], np.int64)).relation.tolist()
    counts = Counter(noun for directed in theirs for noun in head_kind(directed))
    return own + [noun for noun, _ in counts.most_common(1 if own else 3)]
