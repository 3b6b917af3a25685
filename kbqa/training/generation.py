"""Questions generated from a graph, so that it can be asked with no labelled ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from random import Random

import numpy as np

from kbqa.encoder import Kind
from kbqa.store.knowledge import Knowledge
from kbqa.store.variants import variants
from kbqa.training.examples import Example, place_mention, with_typo
from kbqa.training.grammar import FUNCTION_WORDS, NAME, TEMPLATES, fill
from kbqa.training.lexicon import Lexicon
from kbqa.training.phrasing import Phrasing
from kbqa.words import fold, split_words
from kbqa_data.errors import KbqaError

_LONGEST_NAME = 70
_ALIAS_SHARE = 0.25
MANY_LABELLED = 5000
_OTHER_SHARES = {
    Kind.TWO_STEPS: 0.16,
    Kind.TWO_CONDITIONS: 0.06,
    Kind.YES_OR_NO: 0.04,
    Kind.NEGATION: 0.03,
    Kind.COMPARISON: 0.03,
    Kind.COUNT: 0.025,
    Kind.SMALL_TALK: 0.03,
}


class Generator:
    """With `labelled` examples, some harder questions are made from them, so that style gives no kind away."""

    def __init__(
        self, knowledge: Knowledge, lexicon: Lexicon, labelled: list[Example], random: Random
    ) -> None:
        self._knowledge, self._lexicon, self._random = knowledge, lexicon, random
        self._labelled = [example for example in labelled if example.mention]
        asked = Counter(
            word for example in self._labelled for word in fold(" ".join(example.around_mention())).split()
        )
        self._foreign_words = [
            word for word in lexicon.foreign_words if asked[word] < 3
        ] or lexicon.foreign_words
        self._phrasing = Phrasing(knowledge.schema, lexicon, self._foreign_words, random)
        self._chance = self._phrasing.chance
        cores = {wording.core for wordings in lexicon.wordings for wording in wordings}
        self._comparatives = [word for word in TEMPLATES["degrees"]["more"] if word not in cores] or ["more"]
        directions = Counter(relation % 2 for example in labelled for _, relation in example.pairs[:1])
        backwards = max(0.1, (directions[1] + 50) / (len(labelled) + 100))
        schema = knowledge.schema
        self._subjects = [self._named_subjects(relation) for relation in range(len(schema.fact_counts))]
        # Many labelled questions show for themselves how aliases are used.
        self._aliases = self._subject_aliases() if len(labelled) < MANY_LABELLED else {}
        weights = schema.fact_counts**0.4 * np.tile([1 - backwards, backwards], len(schema.fact_counts) // 2)
        # People seldom start from a value, or from one of a few objects that everything shares.
        weights *= np.where(schema.literal_share[np.arange(len(weights)) ^ 1] > 0.5, 0.25, 1)
        self._cumulative = (weights * [bool(subjects) for subjects in self._subjects]).cumsum().tolist()
        if not self._cumulative[-1]:
            raise KbqaError("No entity with a fact has a name, so nothing can be asked about. Give --names.")

    def __call__(self, count: int) -> list[Example]:
        makers: list[Callable[[], Example]] = [
            self._simple,
            self._foreign,
            *(partial(self._other, kind) for kind in _OTHER_SHARES),
        ]
        # The more labelled questions there are, the less there is to teach about simple ones.
        shares = [0.56 / (1 + min(2, len(self._labelled) / MANY_LABELLED)), 0.11, *_OTHER_SHARES.values()]
        examples = (make() for make in self._random.choices(makers, shares, k=count))
        return [example for example in examples if len(example.words)]

    def showcase(self, count: int) -> list[Example]:
        """Plainly worded questions, each about another relation."""
        examples = []
        for relation in (-self._knowledge.schema.fact_counts[::2]).argsort(kind="stable")[:count].tolist():
            wording = self._lexicon.wordings[relation][0]
            for subject in self._subjects[2 * relation][:1]:
                asks = "whom" if self._lexicon.sides[2 * relation].question_word == "who" else "what"
                slots = self._phrasing.slots(2 * relation, wording.core, wording.preposition) | {
                    "wh": partial(str, asks)
                }
                before, _, after = fill(
                    TEMPLATES["showcase"]["phrase" if wording.preposition else "noun"], slots, self._random
                ).partition(NAME)
                examples.append(
                    Example(
                        *place_mention(before, after, self._knowledge.name(subject)),
                        ((subject, 2 * relation),),
                        generated=True,
                    )
                )
        return examples

    def renamed(self, example: Example) -> Example:
        """The same question about another subject of its relation."""
        relation = example.pairs[0][1]
        if not (example.mention and self._subjects[relation]):
            return example
        subject = self._random.choice(self._subjects[relation])
        return replace(example.with_mention(self._knowledge.name(subject)), pairs=((subject, relation),))

    def _named_subjects(self, relation: int) -> list[int]:
        subjects = self._knowledge.schema.range_of(relation ^ 1)[0].tolist()
        wanted = max(20, 40_000 // len(self._knowledge.relation_ids))
        sample = self._random.sample(subjects, min(len(subjects), wanted))
        return [subject for subject in sample if 0 < len(self._knowledge.name(subject)) <= _LONGEST_NAME]

    def _subject_aliases(self) -> dict[int, list[str]]:
        graph, aliases = self._knowledge.built, defaultdict(list)
        rows = np.flatnonzero(np.isin(graph.alias_entities, list(chain(*self._subjects))))
        for entity, alias in zip(
            graph.alias_entities[rows].tolist(), graph.alias_names.take(rows).to_pylist(), strict=True
        ):
            if len(alias) <= _LONGEST_NAME:
                aliases[entity].append(alias)
        return aliases

    def _relation(self) -> int:
        return self._random.choices(range(len(self._subjects)), cum_weights=self._cumulative)[0]

    def _name_for(self, relation: int) -> str:
        return self._knowledge.name(
            self._random.choice(self._subjects[relation] or self._subjects[self._relation()])
        )

    def _simple(self) -> Example:
        relation = self._relation()
        subject = self._random.choice(self._subjects[relation])
        by_alias = subject in self._aliases and self._chance(_ALIAS_SHARE)
        name = self._random.choice(self._aliases[subject]) if by_alias else self._knowledge.name(subject)
        example = self._finish(self._phrasing.asked(relation), relation, self._as_typed(name))
        return replace(example, pairs=((subject, relation),))

    def _foreign(self) -> Example:
        """A question about a relation that the graph lacks."""
        relation = self._relation()
        words = re.split(r"(\w+)", (self._chance(0.4) and self._natural()) or "")
        content = [
            place
            for place, word in enumerate(words)
            if len(word) > 2 and word.isalpha() and word.lower() not in FUNCTION_WORDS
        ]
        for place in content:
            words[place] = self._random.choice(self._foreign_words)
        text = "".join(words) if content else self._phrasing.asked(relation, foreign=True)
        # A subject that labelled questions always ask one thing about must not settle the relation.
        usual = (
            self._random.choice(self._labelled) if self._chance(min(0.5, len(self._labelled) / 500)) else None
        )
        name = usual.words.quote(*usual.mention) if usual and usual.mention else self._name_for(relation)
        return replace(self._finish(text, relation, self._as_typed(name)), foreign=True)

    def _as_typed(self, name: str) -> str:
        shorter = [text for text, _ in variants(name, Counter())]
        if shorter and self._chance(0.6 if name.endswith(")") else 0.1):
            name = shorter[0]
        elif self._chance(0.02):
            name = name.split()[-1]
        name = with_typo(name, self._random) if self._chance(0.15) else name
        return name.lower() if self._chance(0.5) else name

    def _finish(self, text: str, relation: int, name: str) -> Example:
        decorations, slots = TEMPLATES["decorations"], self._phrasing.slots(relation, "")
        if self._chance(0.3):
            text = text.replace(NAME, fill(decorations["name"], slots, self._random))
        if self._chance(0.08):
            text = f"{fill(decorations['opening'], slots, self._random)} {text}"
        if self._chance(0.04):
            text = f"{text} {fill(decorations['closing'], slots, self._random)}"
        before, marked, after = text.partition(NAME)
        words, mention = (
            place_mention(before, after.replace(NAME, name), name) if marked else (split_words(text), None)
        )
        return Example(words, mention, generated=True)

    def _other(self, kind: Kind) -> Example:
        relation, random = self._relation(), self._random
        if kind is Kind.COUNT and self._lexicon.sides[relation].question_word == "number":
            return self._simple()
        second = self._following(relation)
        slots = self._phrasing.slots(relation, self._phrasing.word(relation)[1])
        slots |= {
            "asked": lambda: self._natural() or self._phrasing.asked(relation, explicit=True),
            "other": lambda: self._name_for(random.choice([relation, relation ^ 1])),
            "thing": lambda: self._phrasing.asked(second ^ 1, nested=True),
            "that": lambda: self._condition(self._following(relation ^ 1) ^ 1),
            "any": lambda: random.choice(self._foreign_words),
            "more": lambda: random.choice(self._comparatives),
            "most": lambda: random.choice(TEMPLATES["degrees"]["most"]),
        }
        if kind is not Kind.TWO_STEPS:
            text = fill(TEMPLATES["other_kinds"][kind.name.lower()], slots, random)
        elif self._chance(0.25):
            text = fill(TEMPLATES["two_steps"]["shared"], slots, random)
        else:
            text = slots["asked"]().replace(NAME, slots["thing"]())
        name = self._name_for(second ^ 1 if kind is Kind.TWO_STEPS else relation)
        example = (
            Example(split_words(text), generated=True)
            if kind is Kind.SMALL_TALK
            else self._finish(text, relation, name)
        )
        return replace(example, kind=kind)

    def _following(self, relation: int) -> int:
        """Some relation of a subject that has `relation`."""
        subjects = self._subjects[relation] or self._subjects[self._relation()]
        own = self._knowledge.pairs_of(np.array([self._random.choice(subjects)])).relation
        return self._random.choices(own.tolist(), (self._knowledge.schema.fact_counts[own] ** 0.5).tolist())[
            0
        ]

    def _condition(self, relation: int) -> str:
        wording, word = self._phrasing.word(relation)
        return f"{word} {wording.preposition or self._random.choice(['by', 'in', ''])} {self._name_for(relation)}"

    def _natural(self) -> str | None:
        if not self._chance(min(0.6, len(self._labelled) / 500)):
            return None
        return NAME.join(self._random.choice(self._labelled).around_mention())
