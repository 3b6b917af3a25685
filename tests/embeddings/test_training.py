import subprocess
import sys

import numpy as np
import pytest
import torch

from kbqa_data.errors import KbqaError
from kbqa_embeddings import (
    BACKBONE_NAMES,
    RECIPE_NAMES,
    Diverged,
    Recipe,
    checkpoints,
    choose_device,
    default_recipe,
    evaluate,
    mixed_precision,
    named_recipe,
    train,
)
from kbqa_embeddings.batches import Batches
from kbqa_embeddings.holding_out import hold_out
from kbqa_embeddings.learner import Learner

SMALL = {
    "dimension": 16,
    "relation_dimension": 8,
    "channels": 2,
    "batch_size": 64,
    "negatives": 16,
    "hold_out": 0,
}


def trained(families, backbone="complex", settings=None, **arguments):
    facts, _, entities, relations = families
    recipe = default_recipe(backbone, entities, len(facts)).changed(SMALL | (settings or {}))
    return train(facts, entities, relations, recipe, **arguments)


@pytest.mark.parametrize("backbone", ["transe", "complex", "poincare"])
@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "margin", "sampling": "bernoulli"},
        {"loss": "adversarial"},
        {"loss": "binary", "label_smoothing": 0.1, "epochs": 40},
        {"optimizer": "adam", "learning_rate": 0.05, "relation_rate": 0.05, "dropout": 0.1},
        {"optimizer": "riemannian", "learning_rate": 0.1, "relation_rate": 0.02, "initial_scale": 0.2},
    ],
    ids=lambda settings: next(iter(settings.values())),
)
def test_options_work_whatever_the_backbone(families, backbone, settings):
    facts, hidden, *_ = families
    embeddings = trained(families, backbone, {"epochs": 20, "n3": 0.01, "dura": 0} | settings)
    assert evaluate(embeddings, hidden, np.concatenate([facts, hidden])).mrr > 0.35  # Chance is 0.06.


def test_the_seed_alone_decides_the_result(families):
    state = torch.get_rng_state()
    first, again, other = (trained(families, "conve", {"epochs": 3}, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.entity_rows, again.entity_rows)
    assert not np.array_equal(first.entity_rows, other.entity_rows)
    assert torch.equal(torch.get_rng_state(), state)


def test_an_interrupted_run_resumes_to_the_same_result(families, tmp_path, monkeypatch):
    def run(**arguments):
        return trained(families, "hyper", {"epochs": 9}, valid=families[1], **arguments)

    whole, steps, at = run(), [], Batches.at

    def interrupting(self, step, *rest):
        steps.append(step)
        if len(steps) == 20:
            raise KeyboardInterrupt
        return at(self, step, *rest)

    monkeypatch.setattr(checkpoints, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr(Batches, "at", interrupting)
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=tmp_path)
    assert np.array_equal(run(checkpoint=tmp_path).entity_rows, whole.entity_rows)
    assert steps[20] == 16
    steps[:] = range(100)
    run(checkpoint=tmp_path, seed=1)
    assert steps[100] == 0, "the checkpoint of another job is not resumed"


def test_early_stopping_returns_the_best_state(families, monkeypatch):
    mrrs, seen = iter([0.1, 0.5, 0.4, 0.3]), []

    def scripted(_, embeddings):
        seen.append(embeddings.entity_rows.copy())
        return next(mrrs)

    monkeypatch.setattr("kbqa_embeddings.training.Validation.mrr", scripted)
    embeddings = trained(families, settings={"epochs": 30, "patience": 2}, valid=families[1])
    assert embeddings.training["stopped"] == "early"
    assert np.array_equal(embeddings.entity_rows, seen[1])


def test_minutes_end_a_run(families):
    embeddings = trained(families, settings={"epochs": 1e9}, minutes=0.001)
    assert embeddings.training["stopped"] == "minutes"
    assert np.abs(embeddings.entity_rows).max() > 0.05


def test_a_diverging_run_stops_with_its_last_good_state(families):
    with pytest.raises(Diverged, match="Lower learning_rate") as caught:
        trained(families, settings={"learning_rate": 1e30})
    assert np.abs(caught.value.last_good.entity_rows).max() < 1


def test_held_out_facts_leave_every_entity_a_fact(families):
    facts = np.concatenate([families[0], [[90, 0, 91], [0, 3, 1]]])
    kept, held = hold_out(facts, 0.6, seed=0)
    assert len(held) == int(0.6 * len(facts))
    assert sorted([*kept.tolist(), *held.tolist()]) == sorted(facts.tolist())
    assert (set(kept[:, ::2].ravel()), set(kept[:, 1])) == (set(facts[:, ::2].ravel()), set(facts[:, 1]))


@pytest.mark.parametrize("backbone", BACKBONE_NAMES)
def test_a_step_keeps_every_tensor_on_its_device(families, backbone, monkeypatch):
    """The meta device, like CUDA, refuses to mix with the CPU."""
    meta, recipe = torch.device("meta"), default_recipe(backbone, 84, 200).changed(SMALL)
    monkeypatch.setattr(
        "kbqa_embeddings.learner.mixed_precision", lambda *_: mixed_precision(torch.device("cpu"), False)
    )
    batch = Batches(families[0], 84, 3, recipe, 0).at(0, slice(None), meta)
    assert {gradient.device for gradient in Learner(84, 3, recipe, meta).gradients(batch)} == {meta}


def test_auto_prefers_cuda_and_each_process_takes_its_own_card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert (choose_device("auto"), choose_device("CPU")) == (torch.device("cuda:1"), torch.device("cpu"))
    with pytest.raises(KbqaError, match="no CUDA device 2"):
        choose_device("cuda:2")


@pytest.mark.parametrize("name", RECIPE_NAMES)
def test_named_recipes_cover_every_backbone(name):
    assert [named_recipe(name, backbone).backbone for backbone in BACKBONE_NAMES] == list(BACKBONE_NAMES)


def test_a_recipe_file_overrides_by_backbone(tmp_path):
    (tmp_path / "mine.toml").write_text('epochs = 3\nloss = "Margin"\n[TransE]\nepochs = 7\n')
    recipes = [named_recipe(str(tmp_path / "mine.toml"), backbone) for backbone in ("transe", "conve")]
    assert [(recipe.epochs, recipe.loss) for recipe in recipes] == [(7, "margin"), (3, "margin")]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dropuot": 0.1}, "Did you mean dropout"),
        ({"dropout": 1}, "from 0 to 0.99"),
        ({"epochs": "many"}, "must be a number"),
        ({"epochs": "nan"}, "must be a number"),
        ({"negatives": 2.5}, "whole number"),
        ({"dimension": 7}, "even dimension"),
        ({"loss": "hinge"}, "softmax, margin, adversarial, binary"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(KbqaError, match=message):
        Recipe("complex").changed(settings)


def test_loading_embeddings_needs_no_torch(scrambled, tmp_path):
    scrambled("conve").save(tmp_path)
    code = (
        "import sys, pathlib, kbqa_embeddings as e;"
        "print(e.Embeddings.load(pathlib.Path(sys.argv[1])).entity_rows.shape, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "(7, 13) False\n"
