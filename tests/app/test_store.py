from collections import Counter

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kbqa.ragged import best_of_each
from kbqa.retriever import near_names
from kbqa.store.draft import Draft
from kbqa.store.knowledge import Knowledge
from kbqa.store.names import CROWD, crowd_keys
from kbqa.store.variants import variants
from kbqa.words import fold, name_key
from kbqa_data import read_dataset

NODES = st.sampled_from(["ann", "bob", "cat", "dan", "eve"])
FACTS = st.lists(st.tuples(NODES, st.sampled_from(["likes", "knows", "pays"]), NODES), min_size=1, max_size=8)
quick = settings(
    derandomize=True,
    max_examples=20,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def keys(*names):
    return np.array([name_key(fold(name)) for name in names], np.uint64)


def looked_up(knowledge):
    """Every fact, as read forwards and as read backwards."""
    pairs, sides = knowledge.pairs_of(np.arange(knowledge.entity_count)), (set(), set())
    for subject, relation, size in zip(
        pairs.owner.tolist(), pairs.relation.tolist(), pairs.size, strict=True
    ):
        objects = knowledge.objects_of(subject, relation).tolist()
        assert len(objects) == size > 0
        for entity in objects:
            fact = (
                knowledge.entity_id(subject),
                knowledge.relation_ids[relation // 2],
                knowledge.entity_id(entity),
            )
            sides[relation % 2].add(fact[::-1] if relation % 2 else fact)
    return sides


@quick
@given(FACTS, st.lists(st.tuples(st.booleans(), FACTS), max_size=3))
def test_any_edits_leave_the_facts_that_a_set_would_hold(knowledge_of, built, edits):
    knowledge, expected = knowledge_of(built), set(built)
    first = knowledge
    for adding, facts in edits:
        draft = Draft(knowledge)
        rows = [dict(zip(("head", "relation", "tail"), fact, strict=True)) for fact in facts]
        located = draft.locate(read_dataset(rows), create=adding)
        after = expected | set(facts) if adding else expected - set(facts)
        assert draft.set_facts(located[(located >= 0).all(axis=1)], adding) == len(after ^ expected)
        degrees = first.degrees.whole()
        knowledge, expected = (
            Knowledge(first.built, degrees, first.schema, first.indexes, draft.segment()),
            after,
        )
    assert looked_up(knowledge) == (expected, expected)
    ids, graph = knowledge.graph.entity_ids.to_pylist(), knowledge.graph
    assert sorted((ids[h], graph.relation_ids[r], ids[t]) for h, r, t in graph.facts) == sorted(expected)


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-3, 3))), st.integers(1, 3))
def test_best_of_each_agrees_with_sorting(rows, limit):
    groups, scores = np.array(rows, int).reshape(-1, 2).T
    ranked = sorted(range(len(rows)), key=lambda row: -scores[row])
    expected = [row for group in range(4) for row in [r for r in ranked if groups[r] == group][:limit]]
    assert best_of_each(groups, scores, limit).tolist() == expected


def test_best_connected_objects_come_first(knowledge_of):
    knowledge = knowledge_of([("a b", "likes", "rare"), ("a b", "likes", "famous"), ("c", "likes", "famous")])
    objects = knowledge.objects_of(int(knowledge.entities_with_ids(["a b"])[0]), 0)
    assert [knowledge.name(entity) for entity in objects] == ["famous", "rare"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("World Health Organization (WHO)", ["World Health Organization", "WHO", "World Organization"]),
        ("Heat (film)", ["Heat"]),
        ("John Ronald Reuel Tolkien", ["John Tolkien"]),
        ("The Old Man", ["Old Man"]),
        ("Ulm", []),
    ],
)
def test_shorter_forms(name, expected):
    assert [text for text, _ in variants(name, Counter())] == expected


@pytest.mark.parametrize(
    ("typed", "name"),
    [("haet", "heat"), ("albret einstein", "albert einstein"), ("einstein", "albert einstein")],
)
def test_misspelt_and_partial_names_are_found(knowledge_of, typed, name):
    knowledge = knowledge_of([("Heat", "near", "Albert Einstein"), ("Hat Trick", "near", "Alberta")])
    assert next(near_names(knowledge, typed, 3))[0] == name


def test_another_number_is_no_misspelling(knowledge_of):
    assert list(near_names(knowledge_of([("Apollo 13", "near", "the Moon")]), "apollo 12", 3)) == []


def test_a_crowded_name_is_bounded_yet_its_rare_bearer_is_reachable(knowledge_of):
    facts = [
        (f"Smith (no {n})", relation, "a town") for n in range(200) for relation in ("born in", "died in")
    ]
    knowledge = knowledge_of([*facts, ("Smith (pilot)", "flies", "a plane")])
    _, bearers = knowledge.named(keys("smith"))
    assert (len(bearers.entity), bearers.namesakes[0]) == (CROWD, 201)
    _, pilots = knowledge.named(
        crowd_keys(keys("smith"), np.array([2 * knowledge.relation_ids.index("flies")]))
    )
    assert [knowledge.name(entity) for entity in pilots.entity] == ["Smith (pilot)"]
