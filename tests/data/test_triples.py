import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa_data import KbqaError, ReadOptions, files, read_dataset

HEADER = ["subject", "relation", "object"]
ROWS = [["Gödel", "born_in", "Brno"], ["US", "capital", "Washington, D.C."], ["Brno", "founded", "1243"]]
FACTS = {("Gödel", "born in", "Brno"), ("US", "capital", "Washington, D.C."), ("Brno", "founded", "<1243>")}


def text(rows, separator="\t", **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("graph.tsv", content)
    return out.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize("header", [[], [HEADER], [["Head", "Relation", "Tail"]], [["s", "p", "o"]]])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_separators_headers_and_quoting(read, facts, separator, header, quoting):
    assert facts(read(text(header + ROWS, separator, quoting=quoting))) == FACTS


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + text([HEADER, *ROWS], ",", lineterminator="\r\n"),
        text(ROWS, lineterminator="\r").rstrip(),
        text([["My graph"], [], HEADER, ROWS[0], ["", "", ""], HEADER, ["# a note"], *ROWS[1:]], ";"),
        text([[f" {cell} " for cell in row] + [""] for row in ROWS]),
        text([["n", *row[::-1]] for row in [HEADER, *ROWS]], ","),
        text(ROWS, ",").replace('"\n', '" \n').replace(',"', ', "'),
        text(ROWS).replace("ö", "o\u0308").replace(", ", ",\xa0"),
        text([["person", "predicate", "thing"], *ROWS]),
        text([["entity", "attribute", "value"], *ROWS]),
    ],
)
def test_files_as_people_save_them(read, facts, content):
    assert facts(read(content)) == FACTS


@pytest.mark.parametrize(
    ("ending", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zip", zipped),
        ("zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
    ],
)
def test_compression(read, facts, ending, compress):
    packed = compress(text(ROWS).encode())
    assert facts(read(packed, f"graph.tsv.{ending}")) == FACTS
    with pytest.raises(KbqaError, match="cannot be read"):
        read(packed[:30], f"graph.tsv.{ending}")


def test_typed_formats_agree_with_text(tmp_path, write, read):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.to_parquet(tmp_path / "graph.parquet")
    typed = [*ROWS[:2], ["Brno", "founded", 1243]]
    records = [dict(zip(HEADER, row, strict=True)) for row in typed]
    sources = [
        frame,
        pd.DataFrame(typed),
        pa.Table.from_pandas(frame),
        records,
        tmp_path / "graph.parquet",
        write("graph.jsonl", "\n".join(map(json.dumps, records))),
        write("graph.json", json.dumps(records, indent=1)),
        workbook(
            tmp_path / "graph.xlsx", notes=[["Made by me"]], one=[["Title"], HEADER, typed[2]], two=typed[:2]
        ),
    ]
    assert {read_dataset(source).checksum for source in sources} == {read(text(ROWS)).checksum}


def test_text_stays_text(read):
    rows = [
        ["NA", "is", "nan"],
        ["null", "is", "00260881"],
        ['"Weird Al" Y.', "is", '"Heroes"'],
        ['12"', "is", '"a'],
    ]
    graph = read("".join("\t".join(row) + "\n" for row in rows)).graph
    cells = sorted(cell for row in rows for cell in row[::2])
    assert graph.entity_ids.to_pylist() == graph.entity_names.to_pylist() == cells
    assert not graph.is_literal.any()


cells = st.text("ab1é,;|\"' .#\t\n", min_size=1, max_size=6).filter(lambda cell: cell == cell.strip())


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=5), st.sampled_from(",;"))
def test_any_csv_comes_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text([HEADER, *rows], separator), encoding="utf-8")
    graph = read_dataset(path, ReadOptions(separator=separator)).graph
    ids = graph.entity_ids.to_pylist()
    assert [(ids[h], graph.relation_ids[r], ids[t]) for h, r, t in graph.facts] == sorted(set(rows))


def test_lines_count_on_across_blocks(read, facts, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 23)
    assert facts(read(text(ROWS))) == FACTS
    with pytest.raises(KbqaError, match="line 7"):
        read(text([*ROWS, *ROWS, ["a", "b"]]))


def test_what_is_left_out_is_reported(read, skipped):
    dataset = read(text([["Title"], HEADER, ROWS[0], [], ["a", "b", ""], ROWS[0], HEADER]))
    assert skipped(dataset) == {
        "title or comment": [1],
        "empty row": [4],
        "a cell is empty": [5],
        "merged: repeats a fact": [6],
        "repeats the header": [7],
    }


def test_values_are_literals_unless_something_is_said_of_them(read, facts):
    long = "word " * 30 + "end"
    rows = [
        ["1984", "year", "1949"],
        ["Ran", "year", "1984"],
        ["Ran", "out", "1 Jun 1985"],
        ["Ran", "plot", long],
    ]
    assert {tail for *_, tail in facts(read(text(rows)))} == {"<1949>", "1984", "<1 Jun 1985>", f"<{long}>"}
    assert not read("1\tr\t2\n2\tr\t3\n").graph.is_literal.any()


def test_rows_that_give_names(read, facts):
    found = facts(read("e1,name,Ada\ne2,name,Bob\ne1,knows,e2\n"))
    assert found == {("Ada", "knows", "Bob"), ("Ada", "name", "<Ada>"), ("Bob", "name", "<Bob>")}


@pytest.mark.parametrize(
    ("content", "cure", "options", "expected"),
    [
        ("a,b;c,d;e\n", "--separator", {"separator": ";"}, ("a,b", "c,d", "e")),
        ("a::b::c\n", "--separator", {"separator": "::"}, ("a", "b", "c")),
        ("a b c\n", "--separator", {"separator": "space"}, ("a", "b", "c")),
        ("name,verb,thing\na,b,c\n", "--header", {"header": True}, ("a", "b", "c")),
        ("who,when,what,whom\na,1,b,c\n", "--columns", {"columns": "Who,what,whom"}, ("a", "b", "c")),
        ("c,b,a,9\n", "--columns", {"columns": "3,2,1"}, ("a", "b", "c")),
        ("a,c\n", "--columns", {"columns": "1,2"}, ("a", "linked to", "c")),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, facts, content, cure, options, expected):
    with pytest.raises(KbqaError, match=cure):
        read(content)
    assert facts(read(content, **options)) == {expected}


@pytest.mark.parametrize(
    "content",
    [
        "country,capital,currency\nFrance,Paris,euro\nJapan,Tokyo,yen\n",
        "Film,Director,Year\nRan,Kurosawa,1985\nJaws,Spielberg,1975\n",
        "flight,from,to\nSK1,Oslo,Rome\nSK2,Rome,Nice\n",
        "Pet,Age,Food\nRex,3,meat\nTom,5,fish\n",
    ],
)
def test_a_plain_table_of_three_columns_is_not_taken_for_triples(read, content):
    with pytest.raises(KbqaError, match="--subject"):
        read(content)
    assert len(read(content, header=False).graph.facts) == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.tsv", "", "is empty"),
        ("g.tsv", "\t\t\n \n", "is empty"),
        ("g.tsv", "head\trelation\ttail\n", "no facts"),
        ("g.tsv", "a\tr\tb\n\nc\tr\nd\tr\te\n", r"g.tsv, line 3: expected 3 cells but found 2"),
        ("g.csv", 'a,r,"b\nc"\nd,r,e,f\ng,r,h\n', "line 3: expected 3 cells but found 4"),
        ("g.csv", 'a,r,b\nc,r,"d\ne,r,f\n', "line 2: a quoted cell"),
        ("g.csv", "é,r,b\n".encode("latin-1"), "not UTF-8"),
        ("g.csv", "a,r,b\n".encode("utf-16-le"), "not UTF-8"),
        ("g.jsonl", '{"head": "a"}\n{"head": \n', "line 2: not valid JSON"),
        ("g.jsonl", '{"a":' * 100_000, "nested too deeply"),
        ("g.jsonl", "3\n", "line 1: expected an object"),
        ("g.parquet", "not parquet", "not a readable Parquet"),
        ("g.xlsx", "not a workbook", "not a readable workbook"),
        ("g.owl", "<rdf/>", "convert it to Turtle"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files(read, name, content, message):
    with pytest.raises(KbqaError, match=message):
        read(content, name)


def test_expansion_is_limited(read, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "EXPANSION_ALLOWANCE", 1 << 20)
    with pytest.raises(KbqaError, match="expands past the limit of 1 MB"):
        read(gzip.compress(b"a\tr\tb\n" * 400_000), "graph.tsv.gz")
    pq.write_table(
        pa.table({title: ["x" * 1000] * 2000 for title in HEADER}),
        tmp_path / "g.parquet",
        compression="zstd",
        write_statistics=False,
    )
    with pytest.raises(KbqaError, match="expands past the limit"):
        read_dataset(tmp_path / "g.parquet")


def test_workbook_sheets_and_extent(tmp_path):
    path = workbook(tmp_path / "graph.xlsx", one=ROWS, two=[["a", "r", "b"]])
    assert len(read_dataset(path, ReadOptions(sheet="Two")).graph.facts) == 1
    with pytest.raises(KbqaError, match=r"--sheet one of: .*one, two"):
        read_dataset(path, ReadOptions(sheet="three"))
    book = openpyxl.load_workbook(path)
    book["one"]["ZZ900000"] = "stray"
    book.save(path)
    with pytest.raises(KbqaError, match="900,000 rows by 702 columns"):
        read_dataset(path)
