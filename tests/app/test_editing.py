import numpy as np
import pytest

import kbqa
from kbqa import KbqaError, ReadOptions
from kbqa.newcomers import starting_rows
from kbqa.store.facts import FactIndex


@pytest.fixture
def born(model):
    return model.ask("Where was Albert Einstein born?").relation.id


def table(*facts):
    return [dict(zip(("head", "relation", "tail"), fact, strict=True)) for fact in facts]


def answers(path, question):
    answer = kbqa.load(path).ask(question)
    return {entity.name for entity in answer.answers} if answer.status == "found" else set()


def test_a_new_entity_is_answerable_both_ways_and_starts_from_its_peer(model_copy, born):
    counts = kbqa.add(model_copy, table(("Hildegard Knef", born, "Ulm")))
    assert counts == {"facts": 1, "entities": 1, "relations": 0, "names": 0}
    assert answers(model_copy, "where was hildegard knef born") == {"Ulm"}
    assert answers(model_copy, "who was born in Ulm?") == {"Albert Einstein", "Hildegard Knef"}
    opened = kbqa.load(model_copy)
    rows = opened.vectors.entity_rows[
        opened.knowledge.entities_with_ids(["Hildegard Knef", "Albert Einstein"])
    ]
    np.testing.assert_allclose(rows[0], rows[1], rtol=1e-6)
    assert opened.links().predict(head="Hildegard Knef", relation=born)


def test_starting_rows_by_hand():
    # Entities 0 to 3 share a fact about 5, and 4 alone has it about 6.
    trained = FactIndex.build(np.array([*([peer, 0, 5] for peer in range(4)), [4, 0, 6]]), np.ones(7, int))
    rows = np.array([[1], [2], [3], [6], [9], [50], [60]], np.float32)
    facts = np.array([[0, 0, 5], [0, 0, 6], [1, 2, 6]]).T
    # Four peers with a mean of 3 count half as much as one; a new relation has none; the last has no fact.
    expected = [(0.5 * 3 + 9) / 1.5, 60, -1]
    assert starting_rows(rows, trained, facts, 3, np.float32([-1]))[:, 0] == pytest.approx(expected)


def test_a_new_relation_is_answerable_by_its_label(model_copy):
    kbqa.add(model_copy, table(("Albert Einstein", "musical instrument", "violin")))
    assert answers(model_copy, "what is the musical instrument of Albert Einstein?") == {"violin"}
    assert answers(model_copy, "where was Albert Einstein born?") == {"Ulm"}
    assert answers(model_copy, "what is the shoe size of Albert Einstein?") == set()


def test_a_removed_fact_is_not_replaced_by_another_of_the_subject(model_copy, born):
    assert (
        kbqa.remove(model_copy, table(("Albert Einstein", born, "Ulm"), ("Nobody", born, "Ulm")))[
            "facts_not_found"
        ]
        == 1
    )
    answer = kbqa.load(model_copy).ask("Where was Albert Einstein born?")
    assert (answer.status != "found", answer.relation.id, answer.facts) == (True, born, [])


def test_a_removed_entity_is_gone_until_it_is_added_again(model_copy, born):
    kbqa.remove(model_copy, entities=["Albert Einstein"])
    assert (
        answers(model_copy, "where was Albert Einstein born?")
        == answers(model_copy, "who was born in Ulm?")
        == set()
    )
    kbqa.add(model_copy, table(("Albert Einstein", born, "Ulm")))
    assert answers(model_copy, "where was Albert Einstein born?") == {"Ulm"}


@pytest.mark.parametrize("title", ["Born Yesterday", "Children Shouldn't Play with Dead Things"])
def test_a_name_that_reads_like_part_of_a_question_is_still_a_name(model_copy, title):
    kbqa.add(model_copy, table((title, "director", "Ada Example")))
    answer = kbqa.load(model_copy).ask(f"Who directed {title}?")
    assert ([entity.name for entity in answer.answers], answer.mention.text) == (["Ada Example"], title)
    assert answers(model_copy, f"Who did not direct {title}?") == set()


def test_names_come_and_go(model_copy, tmp_path):
    names = tmp_path / "names.csv"
    names.write_text("id,name\nAlbert Einstein,Professor Zweistein\n")
    assert kbqa.add(model_copy, options=ReadOptions(names=names))["names"] == 1
    assert kbqa.load(model_copy).ask("where was Professor Zweistein born?").subject.name == "Albert Einstein"
    assert kbqa.remove(model_copy, options=ReadOptions(names=names))["names"] == 1
    assert answers(model_copy, "where was Professor Zweistein born?") == set()
    assert answers(model_copy, "where was Albert Einstein born?") == {"Ulm"}


def test_a_failed_edit_changes_nothing(model_copy, born):
    before = sorted(model_copy.rglob("*"))
    with pytest.raises(KbqaError, match="no entity 'Nobody'"):
        kbqa.remove(model_copy, table(("Albert Einstein", born, "Ulm")), entities=["Nobody"])
    assert sorted(model_copy.rglob("*")) == before
    assert answers(model_copy, "where was Albert Einstein born?") == {"Ulm"}


def test_a_value_is_the_same_in_a_plain_table_as_in_triples(model_copy):
    row = [{"person": "Albert Einstein", "year of birth": "1879"}]
    assert kbqa.remove(model_copy, row, options=ReadOptions(subject="person"))["facts"] == 1
    answer = kbqa.load(model_copy).ask("In what year was Albert Einstein born?")
    assert (answer.status, [other for other in answer.alternatives if other.status == "inferred"]) == (
        "unanswered",
        [],
    )
