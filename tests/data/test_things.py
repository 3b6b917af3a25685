import datetime
import json

import pandas as pd
import pytest

from kbqa_data import KbqaError, ReadOptions, read_dataset


def test_plain_table(read, facts):
    dataset = read(
        "Title,Year,Colour,Sequel\n1984,1956,grey,\nRan,1984,grey,1984\nUp,2009,red,Ran\n", subject="title"
    )
    assert facts(dataset) == {
        ("1984", "year", "<1956>"),
        ("Ran", "year", "<1984>"),
        ("Up", "year", "<2009>"),
        ("1984", "colour", "grey"),
        ("Ran", "colour", "grey"),
        ("Up", "colour", "red"),
        ("Ran", "sequel", "1984"),
        ("Up", "sequel", "Ran"),
    }
    assert dataset.graph.entity_count == 8
    assert dataset.report["files"][0]["columns"]["Year"] == "relation to values"


def test_names_aliases_lists_and_wordings(read, facts, names):
    dataset = read(
        "code,given,family,nick,skills,motto\nE7,Ada,King,Countess,maths/poetry,a/b\n",
        subject="code",
        name_columns=("given", "family"),
        alias_columns=("nick",),
        list_columns=("skills",),
        list_separator="/",
        wordings=("Skills=is good at",),
    )
    assert names(dataset)["E7"] == ["Ada King", "E7", "Countess"]
    tails = {tail for *_, tail in facts(dataset)}
    assert tails == {"<Ada>", "<King>", "<Countess>", "maths", "poetry", "a/b"}
    assert dataset.graph.relation_names[-1] == ["skills", "is good at"]


def test_rows_point_to_rows_but_an_age_does_not(read, facts):
    table = "id,name,age,manager,mentor,buddy\n1,Ann,2,,Bob,2\n2,Bob,1,1.0,,1\n"
    found = facts(read(table))
    assert found >= {("Ann", "age", "<2>"), ("Bob", "manager", "Ann"), ("Ann", "buddy", "<2>")}
    linked = read(table, link_columns=("buddy",))
    assert facts(linked) >= {("Ann", "buddy", "Bob"), ("Ann", "mentor", "Bob")}
    assert "Bob" not in linked.graph.entity_ids.to_pylist()


def test_namesakes_stay_apart_and_totals_go(read, names, skipped):
    dataset = read("film,year\nDune,1984\nDune,2021\nDune,1984\n,1900\nTotal,5989\n", subject="film")
    assert {key: name for key, (name,) in names(dataset).items() if name == "Dune"}.keys() == {
        "Dune",
        "Dune (2)",
    }
    assert skipped(dataset) == {
        "film is empty": [5],
        "a row of totals": [6],
        "kept apart: another thing of the same name": [3],
        "merged: repeats a fact": [4],
    }


def test_rows_without_names_answer_to_their_number(read, facts):
    assert facts(read("id,city,paid\n1042,Oslo,yes\n")) == {
        ("1042", "city", "Oslo"),
        ("1042", "paid", "<yes>"),
    }


def test_typed_cells_of_a_dataframe(facts):
    columns = {"name": ["A", "B"], "year": [1984, None], "day": [datetime.datetime(2001, 2, 3), None]}
    frame = pd.DataFrame(columns | {"tags": [["x", "y"], []]}).set_index("name")
    assert facts(read_dataset(frame, ReadOptions(subject="name"))) == {
        ("A", "year", "<1984>"),
        ("A", "day", "<2001-02-03>"),
        ("A", "tags", "x"),
        ("A", "tags", "y"),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subject": "nmae"}, "--subject"),
        ({"subject": "name", "alias_columns": ("nik",)}, "--alias-columns 'nik'.*name, nick"),
        ({"subject": "name", "wordings": ("age=years",)}, "one of these relations: nick"),
    ],
)
def test_options_that_fit_no_column(read, options, message):
    with pytest.raises(KbqaError, match=message):
        read("name,nick\nAda,Countess\n", **options)


def test_two_tables_numbered_from_one_are_not_merged(write):
    tables = [write("a.csv", "id,name,age\n1,Ann,30\n"), write("b.csv", "id,name,floor\n1,Sales,3\n")]
    with pytest.raises(KbqaError, match=r"Id 1 is Sales .* but Ann"):
        read_dataset(tables)


MATRIX = {
    ("Keanu", "acted in", "Matrix"),
    ("Keanu", "born", "<1964>"),
    ("Keanu", "type", "Person"),
    ("Keanu", "type", "Actor"),
    ("Matrix", "genres", "action"),
    ("Matrix", "genres", "sci-fi"),
}
APOC_JSON = [
    {"type": "node", "id": "0", "labels": ["Person", "Actor"], "properties": {"name": "Keanu", "born": 1964}},
    {"type": "node", "id": "1", "properties": {"name": "Matrix", "genres": ["action", "sci-fi"]}},
    {"type": "relationship", "id": "0", "label": "ACTED_IN", "start": {"id": "0"}, "end": {"id": "1"}},
]
EXPORTS = {
    "neo4j-admin": {
        "people.csv": "personId:ID(Person),name,born:int,:LABEL,x:IGNORE\n1,Keanu,1964,Person;Actor,x\n",
        "films.csv": ":ID(Film),title,genres:string[]\n1,Matrix,action;sci-fi\n",
        "roles.csv": ":START_ID(Person),role,:END_ID(Film),:TYPE\n1,Neo,1,ACTED_IN\n",
    },
    "apoc": {
        "all.csv": '"_id","_labels","born","name","genres","_start","_end","_type"\n'
        '"0",":Person:Actor","1964","Keanu","",,,\n'
        '"1","","","Matrix","[""action"",""sci-fi""]",,,\n,,,,,"0","1","ACTED_IN"\n'
    },
    "apoc-json": {"all.json": "\n".join(map(json.dumps, APOC_JSON))},
    "neptune": {
        "nodes.csv": "~id,~label,name:String,born:Int(single),genres:String[]\n"
        "v1,Person;Actor,Keanu,1964,\nv2,,Matrix,,action;sci-fi\n",
        "edges.csv": "~id,~from,~to,~label,weight:Double\ne1,v1,v2,actedIn,0.5\n",
    },
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_exports(write, facts, tmp_path, tool):
    for name, content in EXPORTS[tool].items():
        write(name, content)
    assert facts(read_dataset(tmp_path)) == MATRIX


def test_gephi(write, facts):
    nodes = write("nodes.csv", "Id,Label\n1,Jon\n2,Arya\n3,Sam\n4,Alone\n")
    edges = write(
        "edges.csv", "Source,Target,Type,Id,Label,Weight\n1,2,Undirected,0,,3\n3,1,Directed,1,helps,1\n"
    )
    dataset = read_dataset([nodes, edges])
    assert facts(dataset) == {
        ("Jon", "linked to", "Arya"),
        ("Arya", "linked to", "Jon"),
        ("Sam", "helps", "Jon"),
    }
    assert dataset.graph.entity_count == 4
    assert dataset.report["files"][1]["columns"]["Weight"] == "not used"


def test_an_edge_type_is_a_relation_and_a_weight_is_not(read, facts):
    assert facts(read("from,to,type\nA,B,directed\nC,B,wrote\n")) == {
        ("A", "directed", "B"),
        ("C", "wrote", "B"),
    }
    assert facts(read("source,target,weight\nA,B,3\n")) == {("A", "linked to", "B")}
