import pytest

from kbqa_data import KbqaError, read_dataset

PREFIXES = """@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""


def test_labels_languages_and_literals(read, facts, names):
    turtle = f"""{PREFIXES}
    :c1 skos:prefLabel "Wien"@de, "Vienna"@en-GB ; skos:altLabel "Vindobona"@la ; :p7 :c2 ; :motto "" .
    :c2 :name "1984" ; :releaseYear 1984 .
    :p7 rdfs:label "shown in" ."""
    dataset = read(turtle, "g.ttl")
    assert facts(dataset) == {("Vienna", "shown in", "1984"), ("1984", "release year", "<1984>")}
    assert names(dataset)["http://example.org/c1"] == ["Vienna", "Wien", "Vindobona"]
    assert dataset.graph.entity_count == 3
    assert dataset.report["files"][0]["skipped"] == [{"reason": "empty literal", "count": 1, "lines": []}]
    assert names(read(turtle, "g.ttl", language="de"))["http://example.org/c1"][0] == "Wien"


def test_label_and_title_name_a_thing_only_where_they_are_its_own(read, facts):
    albums = f'{PREFIXES} :Help :label "EMI" ; :title "Yesterday", "Wait" . :Abbey_Road :label "EMI" .'
    assert facts(read(albums, "g.ttl")) >= {("Help", "label", "<EMI>"), ("Help", "title", "<Wait>")}
    assert facts(read(f'{PREFIXES} :b1 :title "Emma" ; :by :Austen .', "g.ttl")) == {("Emma", "by", "Austen")}


@pytest.mark.parametrize("name", ["g.nt", "g.ttl"])
def test_relative_iris(read, facts, name):
    assert facts(read("<New_York> <#partOf> <places/USA> .\n", name)) == {("New York", "part of", "USA")}


def test_blank_nodes_are_repeatable_and_belong_to_their_file(write):
    paths = [write(f"{name}.ttl", f"{PREFIXES} :{name} :has _:x, [ :size 3 ] .") for name in "ab"]
    assert read_dataset(paths).graph.entity_count == 7
    assert read_dataset(paths).checksum == read_dataset(paths[::-1]).checksum


def test_a_syntax_error_gives_file_and_line(read):
    with pytest.raises(KbqaError, match=r"g\.ttl, line 5: .*prefix"):
        read(f"{PREFIXES}:a :b :c .\n:a other:b :c .\n", "g.ttl")


def test_real_files(shared_data, facts, names):
    folder = shared_data / "user-graphs"
    thesaurus = names(read_dataset(folder / "unesco-thesaurus.ttl"))
    shown, *aliases = thesaurus["http://vocabularies.unesco.org/thesaurus/concept10"]
    assert shown == "Right to education"
    assert "Право на образование" in aliases
    assert ("Charmeleon", "catch rate", "<45>") in facts(read_dataset(folder / "pokemon.ttl"))
    assert ("!!!", "associated acts", "Out Hud") in facts(read_dataset(folder / "dbpedia-fragment.nt"))
    characters = read_dataset(sorted(folder.glob("asoiaf-*"))).graph
    assert (characters.entity_count, len(characters.facts)) == (796, 2 * 2823)
    with pytest.raises(KbqaError, match=r"starwars\.ttl, line 1"):
        read_dataset(folder / "starwars.ttl")
