import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verbalize import Columns, Example, Fact, read
from verbalize.errors import DataError
from verbalize.records import files

CLEAN = 'name,eatType,text\nAromi,pub,"Aromi, a pub."\nZizzi,cafe,Zizzi is a cafe.\n'
GRAPH = (Fact("Ada", "birth place", "London"), Fact("London", "country", "UK"))


def content(data, *args, **kwargs):
    return [(each.facts, each.references) for each in read(data, *args, **kwargs).examples]


def test_cells_stay_strings_and_blanks_are_left_out(file):
    path = file("a.csv", "a,b,c,d,e,text\n007,NA,19.90,null,,Hi.\n")
    assert [fact.value for fact in read(path).examples[0].facts] == ["007", "NA", "19.90", "null"]
    path = file("a.json", '[{"a": 19.90, "b": 1e3, "c": null, "d": true, "e": 10, "f": NaN}]')
    assert [fact.value for fact in read(path).examples[0].facts] == ["19.90", "1e3", "true", "10"]


@pytest.mark.parametrize(
    "saved",
    [
        "name;eatType;text\nAromi;pub;Aromi, a pub.\nZizzi;cafe;Zizzi is a cafe.\n",
        "name\teatType\ttext\nAromi\tpub\tAromi, a pub.\nZizzi\tcafe\tZizzi is a cafe.",
        "name | eatType | text\nAromi | pub | Aromi, a pub.\nZizzi | cafe | Zizzi is a cafe.",
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("name,eatType,text", " NAME , Eat Type ,Text"),
        CLEAN.replace("eatType", "EAT_TYPE"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        "Our cafes\n" + CLEAN,
        "Our cafes,,\n,,\n" + CLEAN,
        "Exported in May, by Ann\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        "Cafes of Norway, 2024\n" + CLEAN,
        "Exported:,2024-01-01,by Ann\n\n" + CLEAN,
        CLEAN.replace("Zizzi,", "name,eatType,text\nZizzi,"),
        ',name,eatType,text\n0,Aromi,pub,"Aromi, a pub."\n1,Zizzi,cafe,Zizzi is a cafe.\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(file, saved):
    assert content(file("saved.CSV", saved)) == content(file("clean.csv", CLEAN))


cell = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r"), min_size=1)
cell = cell.map(str.strip).filter(bool)


@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator).writerows([("a", "b"), *rows])
    path = tmp_path_factory.getbasetemp() / "round.csv"
    path.write_bytes(written.getvalue().encode())
    assert [tuple(fact.value for fact in facts) for facts, _ in content(path)] == rows


def test_tsv_without_quoting_keeps_its_quotation_marks(file):
    path = file("a.tsv", 'name\ttext\n"Big" Al\t"Big" Al sings.\n')
    assert content(path) == [((Fact("", "name", '"Big" Al'),), ('"Big" Al sings.',))]


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("rows.csv", "a,ref\nx,One.\ny,Other.\nx,Two.\n"),
        ("columns.csv", "a,ref1,Ref 2\nx,One.,Two.\ny,Other.,\n"),
        ("list.jsonl", '{"a": "x", "refs": ["One.", "Two."]}\n\n{"a": "y", "refs": "Other."}'),
        (
            "in.json",
            '{"data": [{"a": "x", "text": ["One.", "Two."]}, {"a": "y", "text": "Other."}]}',
        ),
    ],
)
def test_references_of_one_input_stay_together(file, name, saved):
    assert [references for _, references in content(file(name, saved))] == [
        ("One.", "Two."),
        ("Other.",),
    ]


def test_rows_without_references_each_stay_an_input(file):
    assert len(content(file("a.csv", "a,b\nx,y\nx,y\n"))) == 2


@pytest.mark.parametrize(
    "triples",
    [
        [["Ada", "birthPlace", "London"], ["London", "country", "UK"]],
        ["Ada | birthPlace | London", "London|country|UK"],
        "Ada | birth_place | London\nLondon | country | UK",
        [dict(zip(("subject", "predicate", "object"), fact, strict=True)) for fact in GRAPH],
    ],
)
def test_triples_in_any_spelling(file, triples):
    path = file("a.json", json.dumps({"id": 7, "triples": triples, "text": "T."}, indent=1))
    assert content(path) == [(GRAPH, ("T.",))]


def test_triple_rows_with_one_id_make_a_graph(file):
    rows = "id,subject,predicate,object,text\n1,Ada,birthPlace,London,T.\n1,London,country,UK,T.\n"
    assert content(file("a.csv", rows)) == [(GRAPH, ("T.",))]


def test_text_pairs_nested_objects_and_ignored_columns():
    pair = [{"Article": "Long.", "id": 1, "summary": "Short."}]
    assert content(pair, Columns("summary", "article")) == [((Fact("", "", "Long."),), ("Short.",))]
    nested = [{"id": 1, "home": {"city": "Győr"}, "tags": ["a", "b"]}]
    ((facts, _),) = content(nested, Columns(ignore=("ID",)))
    assert [fact[1:] for fact in facts] == [("home city", "Győr"), ("tags", "a"), ("tags", "b")]


def test_a_trained_model_never_reads_the_sentences_and_fixes_the_column_order(caplog):
    trained = read([{"a": "1", "text": "2", "blurb": "3"}], Columns("blurb")).columns
    for target in "blurb", "reference":
        ((facts, references),) = content([{target: "3", "text": "2", "a": "1"}], trained=trained)
        assert ([fact.value for fact in facts], references) == (["1", "2"], ("3",))
    assert not caplog.messages
    read([{"a": "1", "notes": "x"}], trained=trained)
    assert "not trained on: notes" in caplog.text


@pytest.mark.parametrize(
    ("name", "saved", "message"),
    [
        ("a.csv", "a,text\nx,y\nx,one, two\nz,w\n", "row 3: 3 cells, but the header has 2"),
        ("a.csv", "a,text\nx,one, two\nz,one, two\n", "row 2: 3 cells, but the header has 2"),
        ("a.csv", "a,b,text\nx,y,z\nx,y\nq,r,s\n", "row 3: 2 cells"),
        ("a.csv", 'a,text\nx,y\nz,"open\nq,r\n', "row 3: .*quotation"),
        ("a.csv", "a,text\n\nx,one, two\nz,one, two\n", "row 3: 3 cells"),
        ("a.tsv", 'a\tb\ttext\nA\t"\tone\nB\t"\ttwo\n', "row 2: a quotation mark may open"),
        ("a.json", '{"a": ["x", "y"], "text": ["X.", "Y."]}', "a whole table in one object"),
        ("a.xml", '<?xml version="1.0" encoding="ansi"?><b/>', "not valid XML"),
        ("a.csv", "a,,text\nx,y,z\n", "has no name"),
        ("a.csv", "a,text\nTromsø,x\n".encode("cp1252"), "line 2: the text is not UTF-8"),
        ("a.csv", "a,text\n", "holds no records"),
        ("a.csv", "", "holds no records"),
        ("a.csv", "a,text\n,Hello.\n", "row 2: there is nothing to write from"),
        ("a.csv", "text,target\nx,y\n", "could each hold the sentences"),
        ("a.jsonl", '{"a": 1}\n{"a": }\n', "line 2: not valid JSON"),
        ("a.jsonl", '{"a": 1}\n{"a": 1, "a": 2}\n', "line 2: an object repeats a key"),
        ("a.json", '[{"a": [{"b": 1}], "c": 2}]', "record 1: a list holds lists or objects"),
        ("a.json", '[{"triples": [["a", "b"]]}]', "is not a triple"),
        ("a.json", '[{"a": "\\ud800"}]', "surrogate"),
        ("a.json", '[["a", "b"]]', "a record is an object"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.json", '{"a":' * 20 + "1" + "}" * 20, "nested more than 8"),
        ("a.xml", "<benchmark><entry", "not valid XML"),
        ("a.xml", '<!DOCTYPE b [<!ENTITY a "x">]><b>&a;</b>', "declares XML entities"),
        ("a.xml", '<b><entry eid="Id4"/></b>', "entry Id4: no <mtriple>"),
        ("a.xlsx", "PK", "no Excel workbook"),
        ("a.xls", "PK", "save the data as one of"),
    ],
)
def test_bad_input_is_named(file, name, saved, message):
    with pytest.raises(DataError, match=message):
        read(file(name, saved))


def test_missing_sentences_and_columns_are_named(file):
    with pytest.raises(DataError, match=r"--target.*a, blurb"):
        read(file("a.csv", "a,blurb\nx,y\n")).require_references()
    with pytest.raises(DataError, match="row 3: the sentence is missing"):
        read(file("a.csv", "a,text\nx,y\nz,\n")).require_references()
    with pytest.raises(DataError, match=r"no column 'txet'\. It has: a, text"):
        read(file("a.csv", "a,text\nx,y\n"), Columns("txet"))


def test_too_large_a_file_is_refused(file, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    with pytest.raises(DataError, match="larger than"):
        read(file("a.csv", CLEAN))


def test_a_folder_with_splits_never_mixes_them(file, tmp_path):
    for name in "cafes-train.csv", "valid.csv", "test/a.csv", "test/b.csv":
        file(name, f"file,text\n{name},T.\n")

    def names(data, **options):
        return [facts[0].value for facts, _ in content(data, **options)]

    assert names(tmp_path, split="train") == ["cafes-train.csv"]
    assert names(f"{tmp_path}:dev", split="train") == ["valid.csv"]
    assert names(tmp_path) == names(tmp_path / "test") == ["test/a.csv", "test/b.csv"]


@pytest.mark.parametrize(
    "names",
    [
        ("data/train.csv", "data/test.csv"),
        ("cafesTrain.csv", "cafesTest.csv"),
        ("blood_test_train.csv", "blood_test_test.csv"),
        ("train_stations_train.csv", "train_stations_test.csv"),
    ],
)
def test_the_test_split_stays_out_of_training_however_it_is_named(file, tmp_path, names):
    for name in names:
        file(name, f"file,text\n{name},T.\n")
    assert [facts[0].value for facts, _ in content(tmp_path, split="train")] == [names[0]]


@pytest.mark.parametrize(
    ("stray", "saved", "message"),
    [
        ("train_and_test.csv", "a,text\nx,T.\n", "named for both train and test"),
        ("test2.jsonl", '{"text": "T.", "truncated": false, "score": 0}', "has other columns"),
    ],
)
def test_a_stray_file_in_a_folder_is_refused(file, tmp_path, stray, saved, message):
    file("train.csv", "a,text\nx,T.\n"), file("test.csv", "a,text\nx,T.\n"), file(stray, saved)
    with pytest.raises(DataError, match=message):
        read(tmp_path)


@pytest.mark.parametrize(("target", "other"), [("ref-1", "ref-2"), ("text", "reference")])
def test_a_second_column_of_sentences_does_not_become_a_fact(target, other):
    rows = [{"name": "A", target: "A is a pub.", other: "A is one pub."}]
    with pytest.raises(DataError, match=f"'{other}' seems to hold sentences"):
        read(rows, Columns(target))
    assert content(rows, Columns(target, ignore=other)) == [
        ((("", "name", "A"),), ("A is a pub.",))
    ]


def test_columns_that_only_resemble_a_target_are_facts():
    ((facts, _),) = content([{"output 2019": "5 MW", "ref": "A7", "text": "T."}], Columns("text"))
    assert len(facts) == 2


def test_ignore_takes_one_reference_or_a_whole_nested_object():
    rows = [{"a": "x", "meta": {"id": 1, "by": "me"}, "ref1": "One.", "ref2": "Two."}]
    assert content(rows, Columns(ignore=("meta", "ref2"))) == [((("", "a", "x"),), ("One.",))]


def test_a_trained_column_is_known_in_capitals(file):
    clean = read(file("clean.csv", CLEAN))
    shouted = file("b.csv", CLEAN.replace("name,eatType,text", "NAME,EATTYPE,TEXT"))
    assert content(shouted, trained=clean.columns) == content(clean.examples)


def test_graph_ids_belong_to_their_file(file, tmp_path):
    for name in "ab":
        file(f"{name}.csv", f"id,subject,predicate,object,text\n1,{name},p,o,T.\n2,{name},p,o,U.\n")
    assert [references for _, references in content(tmp_path)] == [("T.", "U.")] * 2


def test_single_columns_and_lists_written_by_pandas(file):
    assert len(content(file("a.csv", ",source\n0,A is\n1,B is\n"))) == 2
    assert len(content(file("b.csv", "triples\nA | b | C\nD | e | F\n"))) == 2
    listed = "triples,references\n\"['A | b | C']\",\"['One.', 'Two.']\"\n"
    assert content(file("c.csv", listed)) == [((("A", "b", "C"),), ("One.", "Two."))]


def test_examples_made_in_python_lose_their_padding():
    facts = (Fact("", "a", "x"),)
    examples = [Example(facts, ("One.", "")), Example(facts, "One.")]
    assert content(examples) == [(facts, ("One.",))] * 2
