"""Put one directed relation into words, at random."""

from collections.abc import Callable
from random import Random

from kbqa.store.schema import Schema
from kbqa.training.grammar import FUNCTION_WORDS, NAME, TEMPLATES, WORDS, fill
from kbqa.training.lexicon import Lexicon, Wording


class Phrasing:
    """Its texts hold `NAME` where the subject goes. `foreign_words` say nothing about any relation."""

    def __init__(self, schema: Schema, lexicon: Lexicon, foreign_words: list[str], random: Random) -> None:
        self._schema, self._lexicon, self._random = schema, lexicon, random
        self._foreign_words = foreign_words

    def chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _noun(self, relation: int) -> str:
        nouns = self._lexicon.sides[relation].nouns
        if self.chance(0.06):
            return self._random.choice(self._foreign_words)
        noun = self._early(nouns) if nouns and self.chance(0.85) else self._random.choice(WORDS["vague"])
        # People describe what they want in words that the graph has no use for.
        qualities = self._random.choices(self._foreign_words, k=self.chance(0.12) + self.chance(0.04))
        return " ".join([*qualities, noun + "s" * (self.chance(0.35) and not noun.endswith("s"))])

    def _early(self, words: list[str]) -> str:
        """One of the words, the first ones more often."""
        return words[int(len(words) * self._random.random() ** 1.7)]

    def slots(self, relation: int, word: str, preposition: str = "") -> dict[str, Callable[[], str]]:
        random, question_words = self._random, TEMPLATES["question_words"]
        asks = self._lexicon.sides[relation].question_word
        if not asks or (asks in TEMPLATES["probes"] and self.chance(0.1)):
            asks = random.choice(list(TEMPLATES["probes"]))
        slots: dict[str, Callable[[], str]] = {
            "name": lambda: NAME,
            "word": lambda: word,
            "prep": lambda: preposition,
            "kind": lambda: self._noun(relation),
            "own": lambda: self._noun(relation ^ 1),
            "wh": lambda: fill(question_words[asks], slots, random),
        }
        return slots

    def word(self, relation: int, nearest: int | None = None) -> tuple[Wording, str]:
        """One of the relation's wordings, and what to say for it: its core, one word of that, or a near word."""
        wording = self._random.choice(self._lexicon.wordings[relation // 2])
        near = self._lexicon.near_words[relation // 2][:nearest]
        if near and self.chance(0.5):
            return wording, self._early(near)
        parts = [part for part in wording.core.split() if part not in FUNCTION_WORDS]
        return wording, self._random.choice(parts) if parts and self.chance(0.25) else wording.core

    def asked(
        self, relation: int, foreign: bool = False, nested: bool = False, explicit: bool = False
    ) -> str:
        """A question about the relation or, if `nested`, a noun phrase for its answer."""
        # Loose words in both halves of a longer question would make it nonsense.
        wording, word = self.word(relation, 5 if nested or explicit else None)
        if foreign:
            word = " ".join(self._random.choices(self._foreign_words, k=1 + self.chance(0.2)))
        slots, backwards = self.slots(relation, word, wording.preposition), relation % 2
        many = self._schema.fact_counts[relation] > 4 * self._schema.subject_counts[relation]
        if not (foreign or nested or explicit) and self.chance(0.3 if many else 0.1):
            return fill(TEMPLATES["unsaid"]["many" if many else "one"], slots, self._random)
        prefix = "nested_" * nested
        if wording.preposition not in ("", "by", "of") and self.chance(0.85):
            return fill(
                TEMPLATES["phrase"][prefix + ("backward" if backwards else "forward")], slots, self._random
            )
        # The tail is the agent in "made by" and "maker"; the head is in "made" and "maker of".
        verb_label = " " not in wording.core and wording.core.endswith("ed")
        tail_acts = wording.preposition == "by" or not (wording.preposition or verb_label)
        role = "agent" if tail_acts != bool(backwards) else "patient"
        form = "verb" if self.chance(_verb_odds(wording, word)) else "noun"
        asks = self._lexicon.sides[relation].question_word if role == "agent" and not nested else ""
        if asks in ("where", "when") and self.chance(0.8 if form == "verb" else 0.2):
            form = "setting"
        elif asks and wording.core in TEMPLATES["degrees"]["more"] and self.chance(0.6):
            form = "degree"
        elif asks == "number" and self.chance(0.9 if form == "verb" else 0.2):
            form = "amount"
        return fill(TEMPLATES[role][prefix + form], slots, self._random)


def _verb_odds(wording: Wording, word: str) -> float:
    if word.endswith(tuple(WORDS["agent_endings"])) or (" " in word and wording.preposition != "by"):
        return 0.1
    if word.endswith(tuple(WORDS["past_endings"])):
        return 0.9
    return 0.75 if wording.preposition == "by" else 0.25
