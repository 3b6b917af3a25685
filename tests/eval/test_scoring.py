import numpy as np
import pytest

from kbqa_eval import score
from kbqa_eval.scoring import accuracy_by_coverage, calibration_error


def test_calibration_error_by_hand():
    # Two at 0.95 with one right, and two at 0.25 with none: (2 * 0.45 + 2 * 0.25) / 4.
    assert calibration_error(np.array([0.95, 0.95, 0.25, 0.25]), np.array([1, 0, 0, 0])) == pytest.approx(
        0.35
    )


def test_coverage_stops_at_what_was_answered():
    curve = accuracy_by_coverage(np.array([0.2, 0.9]), np.array([0.0, 1.0]), questions=4)
    assert [(point["coverage"], point["accuracy"]) for point in curve] == [(0.25, 1.0), (0.5, 0.5)]


def test_wrong_labels_count_as_wrong_and_empty_answers_as_unanswerable(model):
    born = model.ask("Where was Albert Einstein born?").relation.id
    rows = [
        {
            "question": "Where was Albert Einstein born?",
            "answers": answer,
            "subject": subject,
            "relation": born,
        }
        for subject, answer in [("Albert Einstein", "Ulm"), ("Marie Curie", "Warsaw"), ("Nobody", "Nowhere")]
    ]
    report = score(model, [*rows, {"question": "hello there", "answers": "", "subject": "", "relation": ""}])
    assert [report[key] for key in ("accuracy", "subject_accuracy", "answer_accuracy")] == pytest.approx(
        [1 / 3] * 3
    )
    assert (report["questions"], report["unanswerable_declined"]) == (4, 1)


def test_the_sample_is_answered_and_probes_are_declined(model):
    report = score(model, "sample")
    assert report["answer_accuracy"] > 0.85
    assert report["candidate_recall"] >= report["subject_accuracy"] >= report["accuracy"] > 0.85
    assert min(report["declines"][kind] for kind in ("small_talk", "yes_or_no")) > 0.8
    # This one ranges from 0.8 to 0.95 with the seed and the processor.
    assert report["declines"]["unknown_relation"] > 0.7
