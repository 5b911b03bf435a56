"""A file as users save it gives what the clean one does, or a message that names the cause."""

import datetime
import gzip
import io
import json
import sys
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import verbalize
from verbalize import Columns, read
from verbalize.errors import DataError, SettingError
from verbalize.records import files, streaming, workbooks

CLEAN = (
    "name,price,opened,code,text\n"
    "Tromsø,19.90,1966-02-28,007,One.\n"
    "Győr,1234.5,2020-04-03,012,Two.\n"
)


def content_of(data, **options):
    return [(each.facts, each.references) for each in read(data, **options).examples]


def workbook(rows, formats=None, others=()):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for place, number_format in (formats or {}).items():
        book.active[place].number_format = number_format
    for name in others:
        book.create_sheet(name).append([name])
    book.save(saved)
    return saved.getvalue()


TYPED = [
    ["Cafes"],
    [],
    ["Name", " PRICE ", "opened", "code", "text"],
    ["Tromsø", 19.9, datetime.date(1966, 2, 28), 7, "One."],
    [],
    ["Győr", 1234.5, datetime.datetime(2020, 4, 3), "012", "Two."],
]
FORMATS = {"B4": '#,##0.00 "€"', "D4": "000"}
SEMICOLONS = (
    "name;price;opened;code;text\r\n"
    "Tromsø;19,90;28.02.1966;007;One.\r\n"
    "Győr;1.234,5;3.4.2020;012;Two.\r\n"
)
SAVED = {
    "semicolons.csv": "\ufeff" + SEMICOLONS,
    "declared.csv": "sep=;\r\n" + SEMICOLONS,
    "american.csv": CLEAN.replace("1966-02-28", "2/28/1966").replace("2020-04-03", "4/3/2020"),
    "british.csv": CLEAN.replace("1966-02-28", "28/02/1966").replace("2020-04-03", "03/04/2020"),
    "quoted.csv": CLEAN.replace("19.90", '"19,90"').replace("1234.5", '"1.234,5"'),
    "joined.csv": CLEAN.replace("Győr", f"\ufeff{CLEAN.partition(chr(10))[0]}\nGyőr"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "book.xlsx": workbook(TYPED, FORMATS),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_is_the_clean_one(file, name):
    clean, saved = file("clean.csv", CLEAN), file(name, SAVED[name])
    assert content_of(saved) == content_of(clean)
    values = ([c.value for c in verbalize.read_table(p).cells if c.row] for p in (saved, clean))
    assert next(values) == next(values)


@pytest.mark.parametrize(
    "values",
    [["1,2", "3"], ["1,2,3", "4,5"], ["1,200", "15"], ["1.200", "2.5"], ["555 123", "1/2/3"]],
)
def test_what_may_be_something_else_stays(values):
    assert [e.facts[0].value for e in read([{"a": each} for each in values]).examples] == values


def test_a_number_of_json_is_never_regrouped():
    (facts, _), _ = content_of([{"a": 1.125, "b": "0,50"}, {"a": 2.375, "b": "0,75"}])
    assert [fact.value for fact in facts] == ["1.125", "0.50"]


def test_years_are_no_row_numbers_and_a_lone_column_may_have_a_title(file):
    with pytest.raises(DataError, match="'1878' has no name"):
        read(file("a.csv", ",name\n1878,A\n1901,B"))
    rows = [[None, "Cafes"], [], [None, "name"], [None, "A"], [None, "B"]]
    assert content_of(file("a.xlsx", workbook(rows))) == content_of([{"name": "A"}, {"name": "B"}])


def test_addresses_and_lists_are_values(file):
    text = "<a> <p> <https://a.org/b_c.html>, <mailto:a_b@c.org>, (1 2 3 4 5 6 7 8 9) . # <<"
    ((facts, _),) = content_of(file("a.ttl", text))
    assert {f.value for f in facts} == {"https://a.org/b_c.html", "mailto:a_b@c.org", *"123456789"}


def test_a_doubtful_date_follows_other_columns_or_is_refused(file):
    assert content_of([{"a": "03/04/2020", "b": "1/31/2020"}])[0][0][0].value == "2020-03-04"
    path = file("a.csv", "name,seen\nA,01/01/2020\nB,03/04/2020\n")
    with pytest.raises(DataError, match=r"row 3: .* 2020-04-03 or 2020-03-04"):
        read(path)
    assert len(read(path, Columns(ignore=("seen",))).examples) == 2


@given(st.lists(st.tuples(st.dates(datetime.date(1000, 1, 1)), st.decimals(-1e6, 1e6, places=2))))
@settings(max_examples=30)
def test_a_locale_changes_no_value(rows):
    rows = [*rows, (datetime.date(2000, 1, 13), 0.5)]
    german = str.maketrans(",.", ".,")
    local = [{"a": f"{d:%d/%m/%Y}", "b": f"{n:,.2f}".translate(german)} for d, n in rows]
    assert content_of(local) == content_of([{"a": str(d), "b": f"{n:.2f}"} for d, n in rows])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1257"])
def test_another_encoding_is_named_and_never_guessed(file, run, tiny_base, encoding):
    text = CLEAN.replace("ő", "ö")
    path, options = file("a.csv", text.encode(encoding)), ("--model", tiny_base)
    status, _, message = run("inspect", path, *options)
    assert status == 1
    assert "--encoding" in message
    expected = run("inspect", file("b.csv", text), *options)[1]
    assert run("inspect", path, *options, "--encoding", encoding)[1] == expected
    with verbalize.opening(encoding):
        assert "".join(files.stream_lines(path)) == text
    with pytest.raises(SettingError, match="Unknown encoding"), verbalize.opening("zip"):
        pass


def test_sheets_and_formulas(file):
    book = file("a.xlsx", workbook(TYPED, FORMATS, ["Notes"]))
    with pytest.raises(DataError, match=r"Sheet, Notes\. Name one"):
        read(book)
    with verbalize.opening(sheet="sheet"):
        assert content_of(book) == content_of(file("clean.csv", CLEAN))
    for cell, message in ("=1+1", "B2 holds a formula that was never"), ("#N/A", "B2 holds #N/A"):
        with pytest.raises(DataError, match=message):
            read(file("b.xlsx", workbook([["a", "b"], ["x", cell]])))
    parts, calculated = zipfile.ZipFile(io.BytesIO(workbook([["a"], ["=1+1"]]))), io.BytesIO()
    with zipfile.ZipFile(calculated, "w") as changed:
        for name in parts.namelist():
            text = parts.read(name).replace(b"<v />", b"<v>2</v>")
            changed.writestr(name, text.replace(b"<v></v>", b"<v>2</v>"))
    assert content_of(file("c.xlsx", calculated.getvalue()))[0][0][0].value == "2"


TRIPLES = [["Ada Lovelace", "birthPlace", "London"], ["Ada Lovelace", "height", "1.650"]]
GRAPHS = {
    "a.nt": "<http://a.org/resource/Ada_Lovelace> <http://a.org/birthPlace> <http://a.org/Q84> .\n"
    '<http://a.org/Q84> <http://www.w3.org/2000/01/rdf-schema#label> "Londres"@fr .\n'
    '<http://a.org/Q84> <http://www.w3.org/2000/01/rdf-schema#label> "London"@en .\n'
    '<http://a.org/resource/Ada_Lovelace> <http://a.org/o#height> "1.650" .\n'
    '<http://a.org/resource/Ada_Lovelace> <http://a.org/text> "Ada." .\n',
    "a.ttl": "@prefix : <http://a.org/> .\n"
    ':Ada_Lovelace :birth [ :place :London ] ; :height 1.650 ; :text "Ada."@en .',
    "a.trig": '<g> { <Ada%20Lovelace> <birthPlace> <London> ; <height> 1.650 . <g> <text> "Ada." }',
    "dart.json": json.dumps(
        [
            {
                "tripleset": [["Ada_Lovelace", *each[1:]] for each in TRIPLES],
                "annotations": [{"source": "webnlg", "text": "Ada."}],
                "subtree_was_extended": False,
            }
        ]
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_is_the_same_in_each_format(file, name):
    expected = content_of([{"triples": TRIPLES, "text": "Ada."}])
    assert content_of(file(name, GRAPHS[name])) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<a> <b> <c> .\n<a> <b> .", "line 2: not valid RDF"),
        ("_:a <b> _:c . _:c <b> _:a .", "lead only to each other"),
        ("_:a <b> <c> .", "a subject is a blank node"),
        ("<a> <b> " + "[ <b> " * 5000 + "1" + "]" * 5000 + ".", "nested more than 8"),
        ("<a> <b> " + "<<( <a> <b> " * 50_000 + "1" + ")>>" * 50_000 + ".", "within a triple"),
    ],
    ids=range(5),
)
def test_a_faulty_graph_is_named(file, text, message):
    with pytest.raises(DataError, match=message):
        read(file("a.ttl", text))


@pytest.mark.parametrize(
    ("name", "twin"), [("-", "book.csv"), ("-", "dart.json"), ("stdin:xlsx", "book.xlsx")]
)
def test_standard_input_is_a_file(file, monkeypatch, name, twin):
    path = file(twin, (SAVED | GRAPHS).get(twin, SEMICOLONS))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert content_of(name) == content_of(name) == content_of(path)


def test_archives_and_sheets_past_their_limits_are_refused(file, monkeypatch):
    for module in files, workbooks:
        monkeypatch.setattr(module, "MAX_FILE_BYTES", 2**20)
    long = workbook([["a"], *([f"{n}{'x' * 30_000}"] for n in range(50))])
    for name, content in ("a.csv.gz", gzip.compress(b"a\n" * 2**22)), ("a.xlsx", long):
        with pytest.raises(DataError, match="unpacks to over"):
            read(file(name, content))
    monkeypatch.setattr(workbooks, "MAX_CELLS", 20_000)
    with pytest.raises(DataError, match="over 20,000 cells"):
        read(file("b.xlsx", workbook([{"XFD": 1}] * 2)))


@pytest.mark.parametrize(
    ("name", "saved", "is_streamed"),
    [
        ("a.csv", "Title\n\nname;Price\nA;1,200\nA;1,200\nB;4,5\n", True),
        ("a.jsonl", '{"a": "1/2/2020"}\n{"b": 1.50, "a": "13/2/2020"}\n', True),
        pytest.param("a.tsv", "a\tb\n" + '"x"\ty\n' * 300 + '"Weird" Al\tz', True, id="late"),
        ("a.jsonl", '{"data": [{"a": 1}, {"a": 2}]}', False),
        ("a.txt", "One.\n\nTwo.\n", True),
        ("a.csv", "a,text\nx,One.\ny,Two.\nx,Three.\n", False),
        ("a.csv", "id,subject,predicate,object\n1,a,b,c\n2,a,b,d\n1,a,e,f\n", False),
        ("a.jsonl", '[\n{"a": 1},\n{"a": 2}\n]', False),
    ],
)
def test_a_streamed_file_is_the_whole_one(file, monkeypatch, name, saved, is_streamed):
    path, trained = file(name, saved), Columns(input="text" if name == "a.txt" else None)
    monkeypatch.setattr(streaming, "_SMALL_FILE_BYTES", 0)
    if is_streamed:
        monkeypatch.delattr(streaming, "read")
    inputs = streaming.stream(path, Columns(), trained)
    assert list(inputs.examples) == (expected := read(path, trained=trained).examples)
    assert inputs.total == len(expected)


SEEDS = {
    **SAVED,
    **GRAPHS,
    "a.tsv": CLEAN.replace(",", "\t"),
    "a.csv": 'mr,triples,ref\n"name[A], b[c]","[[""a"",""b"",""c""]]","[\'One.\']"\n',
    "a.jsonl": '{"a": {"b": [1, null]}, "table": [["a"], [1]], "text": "x"}\n',
    "totto.jsonl": '{"table": [[{"value": "a", "is_header": true, "row_span": 2}]], '
    '"highlighted_cells": [[0, 0]], "sentence_annotations": [{"final_sentence": "A."}]}',
    "pairs.csv": "premise,hypothesis,label\nA.,B.,entailment\n",
    "a.xml": '<b><entry eid="1"><modifiedtripleset><mtriple>a | b | c</mtriple>'
    "</modifiedtripleset><lex>A.</lex></entry></b>",
}
PIECES = [*b"\"',;\t\n\r[]{}<>|:.0\\\0\xff", b"null", b"[]", b"1e999", b"text", b"_:a", b"\\ud800"]


@pytest.mark.parametrize("name", SEEDS)
@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from([b"", *PIECES])), max_size=4
    )
)
@settings(max_examples=40)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, name, changes):
    content = bytearray(SEEDS[name] if isinstance(SEEDS[name], bytes) else SEEDS[name].encode())
    for share, length, piece in changes:
        place = int(share * len(content))
        content[place : place + length] = piece if isinstance(piece, bytes) else [piece]
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(content)
    for reader in lambda: read(path).examples, lambda: verbalize.read_table(path).cells:
        try:
            outcome = bool(reader())
        except DataError as error:
            outcome = name in str(error)
        assert outcome
