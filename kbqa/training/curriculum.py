"""Which questions teach which stage."""

import logging
from dataclasses import dataclass
from random import Random

from kbqa.encoder import Kind
from kbqa.settings import Settings
from kbqa.store.knowledge import Knowledge
from kbqa.training.examples import Example, with_typo
from kbqa.training.generation import MANY_LABELLED, Generator
from kbqa.training.lexicon import Lexicon

_ENOUGH_TO_HOLD_OUT = 100
_ENOUGH_NAMES = 20_000
_RENAMED_SHARE = 0.25
"""Among few questions the encoder would learn the names by heart, and not where a name stands."""
_LEAST_CALIBRATION = 30
_RANKER_QUESTIONS = 3000


@dataclass(frozen=True)
class Curriculum:
    encoder: list[Example]
    """With repeats, one for each epoch."""
    alignment: list[Example]
    ranker: list[Example]
    calibration: list[Example]
    """Answerable questions that nothing was fitted on."""


def usable(examples: list[Example]) -> list[Example]:
    kept = [example for example in examples if example.pairs]
    if left_out := [example.words.text for example in examples if not example.pairs]:
        logging.getLogger(__name__).warning(
            "%d of %d questions teach nothing, because no fact in the graph matches their labels. The first: %r",
            *(len(left_out), len(examples), left_out[0]),
        )
    return kept


def plan(
    knowledge: Knowledge, lexicon: Lexicon, train: list[Example], valid: list[Example], settings: Settings
) -> Curriculum:
    random = Random(settings.seed)
    train, valid = random.sample(train, len(train)), random.sample(valid, len(valid))
    if not valid and len(train) >= _ENOUGH_TO_HOLD_OUT:
        held = min(len(train) // 4, 10_000)
        train, valid = train[held:], train[:held]
    calibrating = (
        max(_LEAST_CALIBRATION, min(len(valid) * 2 // 5, 3000)) if len(valid) >= _LEAST_CALIBRATION else 0
    )
    fitting, calibration = valid[calibrating:], valid[:calibrating]

    def with_typos(examples: list[Example], share: float) -> list[Example]:
        return [
            example.with_mention(with_typo(example.words.quote(*example.mention), random))
            if example.mention and random.random() < share
            else example
            for example in examples
        ]

    generate = Generator(knowledge, lexicon, train, random)
    count = settings.generated or min(
        max(7000, len(knowledge.built.facts) // 8), 12_000 if len(train) > MANY_LABELLED else 30_000
    )
    generated = generate(count)
    epochs = settings.epochs or min(8, max(3, 20_000 // (len(train) + 1)))
    spare = generate(min(count, _RANKER_QUESTIONS + 1000))
    lessons = train * epochs
    if is_few := len(train) < _ENOUGH_NAMES:
        lessons = [
            generate.renamed(example) if random.random() < _RENAMED_SHARE else example for example in lessons
        ]
    lessons = with_typos(lessons, 0.15 if is_few else 0.08)
    return Curriculum(
        encoder=generated + lessons,
        alignment=(train + [example for example in generated if example.pairs])[
            : min(count + len(train), 20_000)
        ],
        ranker=with_typos(fitting * (1 + (len(fitting) < _RANKER_QUESTIONS)), 0.2)
        + _thinned(spare, len(fitting)),
        calibration=calibration
        or generate.showcase(12) + [example for example in generate(min(count, 1500)) if example.pairs],
    )


def _thinned(generated: list[Example], labelled: int) -> list[Example]:
    """Generated questions stand in for labelled ones; only they can show a foreign relation, or two steps."""
    answerable = [example for example in generated if example.pairs]
    return answerable[: max(300, _RANKER_QUESTIONS - 3 * labelled)] + [
        example for example in generated if example.foreign or example.kind is Kind.TWO_STEPS
    ]
