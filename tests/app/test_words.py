import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.encoder import word_tokens
from kbqa.words import fold, name_key, split_words


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Run-D.M.C.", "run dmc"),
        ("Sasha Vujačić", "sasha vujacic"),
        ("Søren Łukasz Straße", "soren lukasz strasse"),
        ("İstanbul", "ISTANBUL"),
        ("20,000 Leagues", "20000 leagues"),
        ("Ame\u0301lie", "Amélie"),
    ],
)
def test_case_accents_and_punctuation_do_not_change_a_key(name, typed):
    assert name_key(fold(name)) == name_key(fold(typed))


def test_symbols_that_make_a_name_are_kept():
    assert [fold(name) for name in ("C", "C++", "C#", "!!!")] == ["c", "c++", "c#", "!!!"]
    assert split_words("who is in !!!?").folded == ["who", "is", "in", "!!!"]


def test_scripts_without_spaces_split_into_characters_and_others_keep_their_marks():
    assert split_words("東京のabc").folded == ["東", "京", "の", "abc"]
    assert len(split_words("भारत देश")) == 2


@settings(derandomize=True, max_examples=200)
@given(st.text(max_size=40))
def test_a_question_and_a_name_fold_alike_and_offsets_hold(text):
    words = split_words(text)
    assert " ".join(words.folded) == fold(text)
    for place in range(len(words)):
        spoken = words.spoken[words.starts[place] : words.ends[place]]
        assert len(spoken) == len(words.quote(place, place)) > 0


def test_words_map_to_their_first_and_last_tokens():
    offsets = [(0, 0), (0, 3), (4, 6), (6, 9), (10, 12), (0, 0)]
    assert word_tokens(split_words("who vujac is"), offsets) == ([1, 2, 4], [1, 3, 4])
    assert word_tokens(split_words("東京都"), [(0, 0), (0, 2), (2, 3), (0, 0)]) == ([1, 1, 2], [1, 1, 2])
