import pytest

from kbqa_data.texts import texts
from kbqa_data.wording import names_from_ids, relation_wording


@pytest.mark.parametrize(
    ("identifier", "wording"),
    [
        ("birthPlace", "birth place"),
        ("ACTED_IN", "acted in"),
        ("_verb_group", "verb group"),
        ("dbo:hasISBNCode", "has ISBN code"),
        ("<http://www.w3.org/2004/02/skos/core#topConceptOf>", "top concept of"),
        ("www.freebase.com/people/person/place_of_birth", "people / person / place of birth"),
        ("/film/actor/film./film/performance/film", "film / actor / performance / film"),
        ("首都", "首都"),
        ("-", "-"),
    ],
)
def test_relations(identifier, wording):
    assert relation_wording(identifier) == wording


@pytest.mark.parametrize(
    "expected",
    [
        {"Jon-Snow": "Jon Snow", "Aegon-(son-of-Rhaegar)": "Aegon (son of Rhaegar)", "1-2": "1-2"},
        {"Spider-Man": "Spider-Man", "Iron Man": "Iron Man", "Mission: Impossible": "Mission: Impossible"},
        {"dbr:New_York": "New York", "dbr:Jay-Z": "Jay-Z", "dbr:Caf%C3%A9_Noir": "Café Noir"},
        {"http://dbpedia.org/resource/AC/DC": "AC/DC", "http://example.org/": "http://example.org/"},
        {":NewHope": "New Hope", ":luke": "luke"},
        {"NA": "NA", "00260881": "00260881", "_": "_", "3:10": "3:10"},
    ],
)
def test_entities(expected):
    assert names_from_ids(texts(expected)).to_pylist() == list(expected.values())
