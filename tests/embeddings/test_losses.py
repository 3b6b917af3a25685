"""Gradients written by hand equal autograd's on the textbook formulas."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from kbqa_embeddings import Recipe, ball
from kbqa_embeddings.backbones.base import drop
from kbqa_embeddings.batches import Batches
from kbqa_embeddings.directions import directed
from kbqa_embeddings.learner import Learner
from kbqa_embeddings.losses import loss_gradient
from kbqa_embeddings.optimizers import Table

CPU, ALL = torch.device("cpu"), slice(None)


def batches_of(families, **settings):
    facts, _, entities, relations = families
    recipe = Recipe("complex", dimension=8, batch_size=16).changed(settings)
    return Batches(facts, entities, relations, recipe, seed=0), recipe


def examples_of(batch):
    heads, tails = batch.entities[batch.ends[..., :2]].unbind(-1)
    relations = batch.relations[batch.group_relations][:, None].expand_as(heads)
    return torch.stack([heads, relations, tails], -1).view(-1, 3)


def textbook(scores, batch, recipe, families):
    tails = batch.ends[:, 0, 1]
    positive = scores.gather(1, tails[:, None])
    drawn = torch.repeat_interleave(batch.log_weights.exp().round().long().flatten())
    negative = scores[:, drawn]
    if recipe.loss == "softmax":
        penalties = functional.one_hot(batch.ends[:, 0, 0], 84) * recipe.head_penalty
        scores = scores + penalties
        return functional.cross_entropy(
            scores, tails, reduction="sum", label_smoothing=recipe.label_smoothing
        )
    if recipe.loss == "margin":
        return (recipe.margin - positive + negative).relu().mean(1).sum()
    if recipe.loss == "adversarial":
        weights = (0.5 * negative.detach()).masked_fill(drawn == tails[:, None], -torch.inf).softmax(1)
        gain = functional.logsigmoid(recipe.margin + positive).sum()
        return -gain - (weights * functional.logsigmoid(-recipe.margin - negative)).sum()
    known = set(map(tuple, directed(families[0]).tolist()))
    truth = torch.tensor([[(h, r, t) in known for t in range(84)] for h, r, _ in examples_of(batch).tolist()])
    targets = truth * (1 - recipe.label_smoothing) + recipe.label_smoothing / 84
    return functional.binary_cross_entropy_with_logits(
        recipe.margin + scores - np.log(84), targets, reduction="sum"
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "softmax"},
        {"loss": "softmax", "head_penalty": 2},
        {"loss": "softmax", "label_smoothing": 0.1},
        {"loss": "margin", "negatives": 25, "margin": 1},
        {"loss": "adversarial", "negatives": 25, "margin": 1, "adversarial_temperature": 0.5},
        {"loss": "binary", "label_smoothing": 0.1},
    ],
)
def test_loss_gradients(families, settings):
    batches, recipe = batches_of(families, **settings)
    batch = batches.at(0, ALL, CPU)
    scores = torch.randn(
        16, len(batch.entities), generator=torch.Generator().manual_seed(0), requires_grad=True
    )
    (expected,) = torch.autograd.grad(textbook(scores, batch, recipe, families), scores)
    torch.testing.assert_close(loss_gradient(scores.detach()[:, None], batch, recipe, True)[:, 0], expected)


def test_penalties(families):
    batches, recipe = batches_of(families, n3=0.3, dura=0.2, initial_scale=0.5, group_size=2)
    batch, torch_state = batches.at(0, ALL, CPU), torch.manual_seed(0).get_state()
    learner = Learner(84, 3, recipe, CPU)
    torch.set_rng_state(torch_state)
    plain = Learner(84, 3, recipe.changed({"n3": 0, "dura": 0}), CPU)
    entities, relations = (
        table.weights.clone().requires_grad_() for table in (plain.entities, plain.relations)
    )
    ids = examples_of(batch)
    h, r, t = (
        torch.complex(*x.chunk(2, -1))
        for x in (entities[ids[:, 0]], relations[ids[:, 1]], entities[ids[:, 2]])
    )
    cubes = sum((x.abs() ** 3).sum() for x in (h, r, t))
    (0.3 * cubes + 0.2 * ((h * r).abs() ** 2 + (h.abs() ** 2 + t.abs() ** 2) / 2).sum()).backward()
    added = [a - b for a, b in zip(learner.gradients(batch), plain.gradients(batch), strict=True)]
    torch.testing.assert_close(
        added, [entities.grad[batch.entities], relations.grad[batch.relations]], atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("group_size", [1, 4])
def test_an_epoch_holds_the_facts_in_both_directions(families, group_size):
    batches, _ = batches_of(families, group_size=group_size, negatives=4)
    seen = torch.cat([examples_of(batches.at(step, ALL, CPU)) for step in range(batches.steps_per_epoch)])
    assert set(map(tuple, seen.tolist())) == set(map(tuple, directed(families[0]).tolist()))


def test_candidate_weights_add_up_to_the_number_of_entities(families):
    batches, _ = batches_of(families, negatives=8)
    totals = [batches.at(step, ALL, CPU).log_weights.exp().sum() for step in range(200)]
    assert np.mean(totals) == pytest.approx(84, rel=0.05)


def test_symmetric_relations_get_their_own_head_penalty():
    facts = np.array([(0, 0, 1), (1, 0, 0), (0, 1, 2)], np.int32)
    recipe = Recipe("transe", batch_size=6, head_penalty=4, symmetric_head_penalty=-30)
    batch = Batches(facts, 3, 2, recipe, seed=0).at(0, ALL, CPU)
    offsets = zip(examples_of(batch)[:, 1].tolist(), batch.head_offsets.flatten().tolist(), strict=True)
    assert dict(offsets) == {0: -30, 1: -30, 2: 4, 3: 4}


def test_rival_neighbours_are_linked_to_the_head_by_another_relation(families):
    batch = batches_of(families, negatives=4, neighbours=3)[0].at(0, ALL, CPU)
    known, rivals = directed(families[0]).tolist(), batch.entities[batch.ends[:, 0, 2:]].tolist()
    found = 0
    for (head, relation, tail), drawn in zip(examples_of(batch).tolist(), rivals, strict=True):
        assert set(drawn) - {tail} <= {t for h, r, t in known if h == head and r // 2 != relation // 2}
        found += len(set(drawn) - {tail})
    assert found > 5


def test_bernoulli_sampling_mostly_replaces_the_one_side(families):
    batches, _ = batches_of(families, sampling="bernoulli")
    relations = torch.cat([examples_of(batches.at(step, ALL, CPU))[:, 1] for step in range(200)])
    # A home has four people in training and a person one home, so four times in five the home is replaced.
    assert (relations == 0).sum() / (relations < 2).sum() == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize(
    ("name", "reference"),
    [("adagrad", torch.optim.Adagrad), ("adam", torch.optim.Adam), ("riemannian", torch.optim.SGD)],
)
def test_row_updates_equal_torchs_and_leave_other_rows_alone(name, reference):
    torch.manual_seed(0)
    start, ids = torch.randn(5, 3), torch.tensor([3, 1])
    table, rows = Table(start.clone(), name, 0.1), start[ids].requires_grad_()
    optimizer = reference([rows], lr=0.1)
    for step in range(4):
        rows.grad = torch.randn(2, 3)
        table.update(ids, rows.grad.clone(), step, 1.0)
        optimizer.step()
    torch.testing.assert_close(table.weights, start.index_copy(0, ids, rows.detach()))


def test_a_riemannian_step_moves_along_the_geodesic_by_the_rate():
    def distance(a, b):
        return 2 * ball.mobius_add(-ball.exponential(a), ball.exponential(b)).norm().atanh()

    point = torch.tensor([[0.9, -0.4]], dtype=torch.float64, requires_grad=True)
    goal = torch.tensor([[-0.2, 0.7]], dtype=torch.float64)
    before = distance(point, goal)
    before.backward()
    table = Table(point.detach().clone(), "riemannian", 0.3, ball_width=2)
    table.update(torch.tensor([0]), point.grad, 0, 1.0)
    assert distance(table.weights, goal).item() == pytest.approx(before.item() - 0.3)


def test_a_riemannian_step_is_never_longer_than_one():
    table = Table(torch.zeros(1, 4), "riemannian", 1.0, ball_width=2)
    table.update(torch.tensor([0]), torch.tensor([[300.0, 400, 0, 50]]), 0, 1.0)
    torch.testing.assert_close(table.weights, torch.tensor([[-0.3, -0.4, 0, -1]]))


def test_dropout_keeps_the_mean():
    torch.manual_seed(0)
    dropped = drop(torch.ones(301, 77), 0.25)
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.max() == pytest.approx(4 / 3)
