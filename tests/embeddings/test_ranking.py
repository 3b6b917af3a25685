import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa_embeddings import BACKBONE_NAMES, Evaluation, evaluate, ranking
from kbqa_embeddings.directions import KnownTails, are_among, directed
from kbqa_embeddings.relation_kinds import mrr_by_kind, relation_kinds

fact_lists = st.lists(
    st.tuples(st.integers(0, 6), st.integers(0, 2), st.integers(0, 6)), min_size=1, max_size=30
)
quick = settings(max_examples=25, derandomize=True, deadline=None)
NOTHING = (np.empty(0, np.int64),) * 2


@pytest.mark.parametrize("backbone", BACKBONE_NAMES)
def test_a_constant_model_ranks_at_chance(scrambled, backbone):
    embeddings = scrambled(backbone, dimension=50)
    constant = embeddings.with_rows(embeddings.entity_rows[[0] * 101], embeddings.relation_rows)
    facts = np.array([[0, 0, 100], [50, 1, 3], [99, 2, 64]], np.int32)
    assert (evaluate(constant, facts, facts).ranks == 51).all()


def test_scores_one_rounding_step_apart_are_tied():
    scores = torch.tensor(
        [[3.0, np.nextafter(np.float32(3), 4), np.nextafter(np.float32(3), 2), 3.001, 2.999]]
    )
    assert ranking.filtered_ranks(scores, np.array([0]), NOTHING).tolist() == [3]


def test_a_score_that_is_no_number_ranks_last():
    assert ranking.filtered_ranks(torch.tensor([[torch.nan, 1, 2]]), np.array([0]), NOTHING).tolist() == [3]


@quick
@given(fact_lists, st.sampled_from(["complex", "transr"]))
def test_ranks_equal_a_count_by_hand(scrambled, listed, backbone):
    embeddings, facts = scrambled(backbone), np.array(listed, np.int32)
    entities, relations = torch.tensor(embeddings.entity_rows), torch.tensor(embeddings.relation_rows)
    known, scorer = set(map(tuple, directed(facts).tolist())), embeddings.scorer()
    expected = []
    for head, relation, tail in directed(facts).tolist():
        scores = scorer(entities[[head]], relations[[relation]], entities)[0]
        expected.append(
            1 + sum(scores[e] > scores[tail] for e in range(7) if (head, relation, e) not in known)
        )
    assert evaluate(embeddings, facts, facts).ranks.ravel().tolist() == expected


def test_small_blocks_give_the_same_ranks(scrambled, families, monkeypatch):
    facts, _, entities, relations = families
    embeddings = scrambled("transh", entities, relations)
    whole = evaluate(embeddings, facts, facts).ranks
    monkeypatch.setattr(ranking, "BLOCK_SCORES", 1)
    assert np.array_equal(evaluate(embeddings, facts, facts).ranks, whole)


@quick
@given(fact_lists, fact_lists)
def test_known_facts_are_found(listed, others):
    facts, known = np.array(listed, np.int32), np.array(others, np.int32)
    assert are_among(facts, known).tolist() == [fact in others for fact in listed]
    pairs, heads = KnownTails(known).of(facts[:, 2], 2 * facts[:, 1] + 1)
    expected = [(i, h) for i, fact in enumerate(listed) for h, r, t in others if (r, t) == fact[1:]]
    assert sorted(zip(pairs, heads, strict=True)) == sorted(expected)


def test_metrics_by_hand():
    metrics = Evaluation(np.array([[1, 2], [4, 20.0]])).metrics
    assert metrics == {
        "mrr": 0.45,
        "mean_rank": 6.75,
        "hits_at_1": 0.25,
        "hits_at_3": 0.5,
        "hits_at_10": 0.75,
    }


def test_kinds_of_relation():
    married, parent, born = [(0, 0, 1), (1, 0, 0)], [(0, 1, 2), (0, 1, 3)], [(0, 2, 4), (1, 2, 4)]
    likes = [(0, 3, 5), (0, 3, 6), (1, 3, 5), (1, 3, 6)]
    facts = np.array(married + parent + born + likes, np.int32)
    kinds = {kind: np.flatnonzero(mask).tolist() for kind, mask in relation_kinds(facts, 4).items()}
    assert kinds == {
        "one-to-one": [0],
        "one-to-many": [1],
        "many-to-one": [2],
        "many-to-many": [3],
        "symmetric": [0],
    }
    summary = mrr_by_kind(np.array([[1, 2.0], [4, 4]]), facts[[0, 2]], facts)
    assert [result["mrr"] for result in summary.values()] == [0.75, 0.25, None, None, 0.75]
