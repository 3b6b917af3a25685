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
_NAMES_STUDIED = 6000
"""In all, shared among those relations."""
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
        sides = _sides(knowledge, pretrained, random, words, word_vectors, centre, nearness)
        near_words = []
        for relation, row in enumerate(nearness):
            near = [
                words[w]
                for w in (-row).argsort()[:_NEAR_WORDS]
                if row[w] > max(0.3, nearest_relation[w] - 0.12)
            ]
            # A word for the subjects themselves turns up in questions about any of their relations.
            subject_nouns = {
                noun + ending for noun in sides[2 * relation + 1].nouns[:3] for ending in ("", "s")
            }
            subject_nouns -= {word for wording in wordings[relation] for word in wording.core.split()}
            # And "red" is near to "colour", but is an answer and not a way to ask.
            answers = {
                knowledge.name(entity).lower()
                for entity in knowledge.schema.range_of(2 * relation)[0][:50].tolist()
            }
            near_words.append([word for word in near if word not in subject_nouns and word not in answers])
        in_use = {noun for side in sides for noun in side.nouns} | set(WORDS["vague"])
        in_use |= {
            word for labels in knowledge.relation_names for label in labels for word in label.lower().split()
        }
        far = nearest_relation < max(0.25, np.quantile(nearest_relation, 0.6))
        return cls(
            _means(
                pretrained, [[*labels, labels[0].split(" / ")[-1]] for labels in knowledge.relation_names]
            ),
            wordings,
            near_words,
            sides,
            [word for word, is_far in zip(words, far, strict=True) if is_far and word not in in_use] or words,
        )

    def associations(self) -> list[list[str]]:
        """For each relation, the words besides its label that a question about it may hold."""
        nouns = [[word for noun in side.nouns for word in noun.split()] for side in self.sides]
        return [
            near + nouns[2 * relation] + nouns[2 * relation + 1]
            for relation, near in enumerate(self.near_words)
        ]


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
    nearness: Floats,
) -> list[Side]:
    """A noun for some entities is near both to their names and to the labels of their relations."""
    schema = knowledge.schema
    size = min(96, _NAMES_STUDIED // min(len(schema.fact_counts), 2 * _STUDIED_RELATIONS))
    ranges = (schema.range_of(relation)[0].tolist() for relation in range(len(schema.fact_counts)))
    samples = [random.sample(objects, min(len(objects), size)) for objects in ranges]
    names = [[name for name in map(knowledge.name, sample) if name] for sample in samples]
    largest = (-schema.fact_counts).argsort(kind="stable")[: 2 * _STUDIED_RELATIONS].tolist()
    studied = [relation for relation in largest if names[relation]]
    probes = TEMPLATES["probes"]
    centroids = _unit(
        _means(pretrained, [*probes.values(), *(names[relation] for relation in studied)]) - centre
    )
    centroid_of = dict(zip(studied, centroids[len(probes) :], strict=True))
    places = {word: place for place, word in enumerate(words)}
    # A word with a plural is most likely a noun.
    forms = np.array(
        [(place, places[word + "s"]) for word, place in places.items() if word + "s" in places], int
    ).reshape(-1, 2)

    sides = []
    for relation, sample in enumerate(samples):
        theirs = knowledge.pairs_of(np.array(sample[:12], np.int64)).relation
        nouns = _nouns_from_paths(knowledge, relation, theirs.tolist())
        question_word = _value_kind(names[relation])
        if question_word is None and (centroid := centroid_of.get(relation)) is not None:
            question_word = list(probes)[int((centroids[: len(probes)] @ centroid).argmax())]
            fit = word_vectors @ centroid + nearness[theirs[:200] // 2].mean(axis=0)
            attributes = {
                knowledge.relation_names[own // 2][0].split()[-1] for own in theirs.tolist() if own % 2 == 0
            }
            fitting = (words[place] for place in forms[(-fit[forms].sum(axis=1)).argsort()[:12], 0])
            nouns += islice((word for word in fitting if word not in attributes), 2 if nouns else 3)
        sides.append(Side(question_word or "", nouns))
    return sides


def _value_kind(names: list[str]) -> str | None:
    for question_word, pattern in (("when", _DATE), ("number", _NUMBER)):
        if sum(bool(pattern.fullmatch(name)) for name in names) > 0.7 * len(names):
            return question_word
    return None


def _nouns_from_paths(knowledge: Knowledge, relation: int, theirs: list[int]) -> list[str]:
    """In a label such as "library / book / author", the step before the last names the kind of its heads."""

    def head_kind(directed: int) -> list[str]:
        return knowledge.relation_names[directed // 2][0].split(" / ")[:2][1:] if directed % 2 == 0 else []

    own = head_kind(relation ^ 1)
    counts = Counter(noun for directed in theirs for noun in head_kind(directed))
    return own + [noun for noun, _ in counts.most_common(1 if own else 3)]
