import errno
import json

import numpy as np
import pytest

import kbqa
from kbqa import KbqaError
from kbqa.training import fine_tuning
from kbqa_data import folders

ODD_NAMES = ["NA", "nan", "null", "00260881", 'The "Quoted" One', "St. John"]
FACTS = [{"head": f"Part {name}", "relation": "made by", "tail": name} for name in ODD_NAMES]


@pytest.fixture
def quickly(small_encoder):
    return {"questions": False, "encoder": small_encoder, "generated": 200, "backbone": "none"}


def test_an_interrupted_build_spares_the_old_model_and_resumes_to_the_same_result(
    model_copy, tmp_path, quickly, monkeypatch
):
    quickly |= {"backbone": "TransE", "align_encoder": True}
    unbroken = kbqa.build(FACTS, tmp_path / "unbroken", **quickly)
    steps, store = [], fine_tuning._store

    def interrupt_once(path, parameters, optimiser, step):
        steps.append(step)
        if steps == [1, 2, 3]:
            store(path, parameters, optimiser, step)
            raise KeyboardInterrupt

    monkeypatch.setattr(fine_tuning, "_CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(fine_tuning, "_store", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        kbqa.build(FACTS, model_copy, **quickly)
    assert kbqa.load(model_copy).ask("Where was Albert Einstein born?").answers[0].name == "Ulm"

    resumed = kbqa.build(FACTS, model_copy, **quickly)
    assert steps[:5] == [1, 2, 3, 4, 5]
    words = [kbqa.model.checked_words("who made Part NA")]
    np.testing.assert_array_equal(
        resumed.analyse(resumed.encoder(words)).verdicts.ranking.scores,
        unbroken.analyse(unbroken.encoder(words)).verdicts.ranking.scores,
    )
    assert [resumed.facts(f"Part {name}")[0].answers[0].id for name in ODD_NAMES] == ODD_NAMES
    assert not (model_copy / "unfinished").exists()


def test_a_full_disk_spares_the_old_model(model_copy, quickly, monkeypatch):
    def no_space(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(folders, "_sync", no_space)
    with pytest.raises(OSError, match="No space"):
        kbqa.build(FACTS, model_copy, **quickly)
    assert kbqa.load(model_copy).ask("Where was Albert Einstein born?").answers[0].name == "Ulm"


def test_a_folder_of_other_files_is_never_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(KbqaError, match="not a kbqa model"):
        kbqa.build(FACTS, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backbone": "rotate"}, "transe.*poincare.*none"),
        ({"encoder": "/no/such/folder"}, "could not be loaded"),
        (
            {"questions": [{"question": "who made Part NA", "answers": "a stranger"}]},
            "No labelled question matches",
        ),
    ],
)
def test_mistakes_are_named(tmp_path, settings, message):
    with pytest.raises(KbqaError, match=message):
        kbqa.build(FACTS, tmp_path / "model", **settings)


def test_a_newer_model_is_refused(model_copy):
    manifest = model_copy / "kbqa.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(KbqaError, match="Upgrade kbqa"):
        kbqa.load(model_copy)


@pytest.mark.parametrize("file", ["encoder.onnx", "objects.npy", "entity_ids.arrow", "kbqa.json"])
@pytest.mark.parametrize(
    "damage", [lambda content: content[: len(content) // 2], lambda content: bytes(len(content))]
)
def test_a_damaged_model_is_refused(model_copy, file, damage):
    path = next(model_copy.rglob(file))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(KbqaError, match="damaged"):
        kbqa.load(model_copy)
