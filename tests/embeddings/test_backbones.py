"""The contract that every registered backbone keeps."""

import io

import numpy as np
import onnxruntime
import pytest
import torch
from numpy.linalg import norm
from scipy.signal import correlate2d

from kbqa_data.errors import KbqaError
from kbqa_embeddings import BACKBONE_NAMES, Embeddings, check_backbone, default_recipe, evaluate, train
from kbqa_embeddings.backbones.transr import MATRIX_SCALE

D, K = 12, 5
every_backbone = pytest.mark.parametrize("backbone", BACKBONE_NAMES)
every_variant = pytest.mark.parametrize(
    ("backbone", "settings"), [*((name, {}) for name in BACKBONE_NAMES), ("transe", {"norm": 1})]
)


def transh(h, r, t, _):
    w = r[D:] / norm(r[D:])
    return -norm((h - w @ h * w) + r[:D] - (t - w @ t * w))


def transr(h, r, t, _):
    m = MATRIX_SCALE * r[K:].reshape(K, D).T + np.eye(D, K)
    return -(norm(h @ m + r[:K] - t @ m) ** 2)


def transd(h, r, t, _):
    mh, mt = (np.outer(r[D:], e[D:]) + np.eye(D) for e in (h, t))
    return -(norm(mh @ h[:D] + r[:D] - mt @ t[:D]) ** 2)


def as_complex(row):
    return row[..., : D // 2] + 1j * row[..., D // 2 :]


def hidden_layer(features, t, w):
    def normalised(x, layer):
        standard = (x - w[f"{layer}.running_mean"]) / np.sqrt(w[f"{layer}.running_var"] + 1e-5)
        return standard * w[f"{layer}.weight"] + w[f"{layer}.bias"]

    hidden = np.maximum(normalised(w["projection"] @ features, "normalisation"), 0)
    return normalised(hidden, "centring") @ t[:D] + t[D]


def conve(h, r, t, w):
    image = np.vstack([h[:D].reshape(3, 4), r.reshape(3, 4)])
    maps = np.stack([correlate2d(image, kernel, "valid") for kernel in w["kernels"]], -1)
    return hidden_layer(np.maximum(maps + w["biases"], 0).ravel(), t, w)


def hyper(h, r, t, w):
    filters = (w["filters.weight"] @ r + w["filters.bias"]).reshape(3, -1)
    return hidden_layer(np.concatenate([np.correlate(h[:D], each) for each in filters]), t, w)


def mobius(x, y):
    return ((1 + 2 * x @ y + y @ y) * x + (1 - x @ x) * y) / (1 + 2 * x @ y + (x @ x) * (y @ y))


def extended_ball(h, r, t, w):
    size = len(r) - D
    head, shift, tail = (np.tanh(norm(v)) * v / norm(v) for v in (h[:size] * (1 + r[D:]), r[:size], t[:size]))
    radius = 2 * np.arctanh(norm(mobius(head, -mobius(shift, tail))))
    angle = (1 - np.cos(np.pi * (h + r[:D] - t)[size:])).sum()
    return -(np.exp(w["log_alpha"][0]) * radius + np.exp(w["log_beta"][0]) * angle)


BY_HAND = {
    "transe": lambda h, r, t, _, order=2: -norm(h + r - t, order),
    "transh": transh,
    "transr": transr,
    "transd": transd,
    "distmult": lambda h, r, t, _: (h * r * t).sum(),
    "complex": lambda h, r, t, _: (as_complex(h) * as_complex(r) * as_complex(t).conj()).sum().real,
    "conve": conve,
    "hyper": hyper,
    "tucker": lambda h, r, t, w: np.einsum("rht,r,h,t", w["core"], r, h, t),
    "poincare": extended_ball,
}


def rows_of(embeddings):
    entities, relations = torch.tensor(embeddings.entity_rows), torch.tensor(embeddings.relation_rows)
    return entities[:4], relations[:4], entities


def scores_of(embeddings):
    return embeddings.scorer()(*rows_of(embeddings))


@every_variant
def test_scores_equal_the_formula(scrambled, backbone, settings):
    embeddings = scrambled(backbone, **settings)
    heads, relations, tails = (rows.double().numpy() for rows in rows_of(embeddings))
    expected = [
        [BY_HAND[backbone](h, r, t, embeddings.shared_weights, *settings.values()) for t in tails]
        for h, r in zip(heads, relations, strict=True)
    ]
    np.testing.assert_allclose(scores_of(embeddings), expected, rtol=2e-4, atol=2e-5)


@every_variant
def test_grouping_by_relation_changes_no_score(scrambled, backbone, settings):
    embeddings = scrambled(backbone, **settings)
    scorer, (heads, relations, tails) = embeddings.scorer(), rows_of(embeddings)
    shared = relations[:2, None]
    grouped = scorer.score(scorer.query(heads.view(2, 2, -1), shared), shared, scorer.keys(tails))
    torch.testing.assert_close(grouped.flatten(0, 1), scorer(heads, relations[[0, 0, 1, 1]], tails))


@every_variant
def test_gradients_equal_finite_differences(scrambled, backbone, settings):
    embeddings = scrambled(backbone, **settings)
    rows = [each.double().requires_grad_() for each in rows_of(embeddings)]
    assert torch.autograd.gradcheck(embeddings.scorer().double(), rows, fast_mode=True)


@every_variant
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_onnx_runtime_gives_the_same_scores_for_any_number_of_tails(scrambled, backbone, settings):
    embeddings = scrambled(backbone, **settings)
    heads, relations, tails = rows_of(embeddings)
    file, names = io.BytesIO(), ["head", "relation", "tails"]
    example = (heads[:1], relations[:1], tails[:2])
    torch.onnx.export(
        embeddings.scorer(), example, file, input_names=names, dynamic_axes={"tails": {0: "n"}}, dynamo=False
    )
    inputs = {name: rows.numpy() for name, rows in zip(names, (heads[3:], relations[3:], tails), strict=True)}
    (scores,) = onnxruntime.InferenceSession(file.getvalue()).run(None, inputs)
    np.testing.assert_allclose(scores, scores_of(embeddings)[3:], rtol=1e-4, atol=1e-4)


@every_backbone
def test_the_default_recipe_learns_a_small_graph(families, backbone):
    facts, hidden, entities, relations = families
    embeddings = train(facts, entities, relations, default_recipe(backbone, entities, len(facts)))
    tail_ranks = evaluate(embeddings, hidden, np.concatenate([facts, hidden])).ranks[:, 0]
    assert (1 / tail_ranks).mean() > 0.8


@every_backbone
def test_a_single_fact_can_be_trained(backbone):
    fact = np.array([[0, 0, 1]], np.int32)
    embeddings = train(fact, 2, 1, default_recipe(backbone, 2, 1).changed({"dimension": 2, "epochs": 3}))
    assert np.isfinite(embeddings.entity_rows).all()
    assert embeddings.training["steps"] == 3


@every_backbone
def test_saving_and_loading_keeps_the_scores(scrambled, backbone, tmp_path):
    embeddings = scrambled(backbone)
    embeddings.save(tmp_path)
    loaded = Embeddings.load(tmp_path)
    assert torch.equal(scores_of(loaded), scores_of(embeddings))
    assert (loaded.recipe, loaded.entity_alignment) == (embeddings.recipe, slice(0, D))


def test_queries_are_the_composed_tails(scrambled):
    embeddings = scrambled("transe")
    heads, relations = embeddings.entity_rows[:6], embeddings.relation_rows
    np.testing.assert_allclose(embeddings.queries(heads, relations), heads + relations)


def test_damaged_files_are_named(scrambled, tmp_path):
    scrambled("tucker").save(tmp_path)
    (tmp_path / "shared.safetensors").write_bytes(b"nonsense")
    with pytest.raises(KbqaError, match="damaged"):
        Embeddings.load(tmp_path)


def test_backbone_names_ignore_case_and_typos_get_a_suggestion():
    assert check_backbone("ComplEx") == "complex"
    with pytest.raises(KbqaError, match=r"Did you mean tucker\? Choose from: transe, .*poincare"):
        check_backbone("tuker")
