"""Reading tables, aligning and cutting sentences, and the scores of a continuation."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import verbalize
from verbalize import Table, read, read_table
from verbalize.errors import DataError
from verbalize.methods.alignment import aligned
from verbalize.methods.cuts import inferred_numbers, prefix_of, random_cuts, rule_cuts
from verbalize.methods.techniques import visible_in
from verbalize.methods.twt_data import cut_examples, divided
from verbalize.records.examples import table_example
from verbalize.records.tables import StoredCell, on_grid
from verbalize.records.twt import stored_table, twt_table

SENTENCE = "bo chen was the second mayor , serving 4 years from 1878 ."


def test_the_worked_example_is_aligned_and_cut(leaders):
    facts = aligned(leaders, SENTENCE)
    assert [(f.keys, [c[:2] for c in f.cells]) for f in facts] == [
        (("bo", "chen"), [(2, 1)]),
        (("1878",), [(2, 2)]),
    ]
    example = table_example(leaders)
    assert [term.key for term in inferred_numbers(example, SENTENCE)] == ["2", "4"]
    assert rule_cuts(example, leaders, SENTENCE) == [5, 8, 11]
    assert prefix_of(SENTENCE, 5) == "bo chen was the second "


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [("bo chen was the second", "1100111100"), ("the green", "1111001111"), ("in", "1111111111")],
)
def test_the_prefix_decides_what_is_visible(leaders, prefix, expected):
    cells = [*leaders.titles, *(cell for row in leaders.rows.values() for cell in row)]
    assert "".join(str(int(visible_in(leaders, prefix, cells)(c))) for c in cells) == expected


def test_alignment_bears_rewording_but_not_function_words():
    table = Table.of_rows([["club", "seats", "place"], ["Tromsø of the North", "1,200", "3rd"]])
    found = aligned(table, "Of the clubs, TROMSO came third, with 1200.")
    assert [fact.keys for fact in found] == [("tromso",), ("3",), ("1200",)]


@given(st.lists(st.sampled_from(SENTENCE.split()), min_size=1), st.integers(0, 99))
def test_a_cut_leaves_words_on_both_sides(leaders, words, seed):
    sentence = " ".join(words)
    at_random = random_cuts(sentence, np.random.default_rng(seed))
    assert len(set(at_random)) == (2 if len(words) > 3 else 0)
    for cut in *at_random, *rule_cuts(table_example(leaders), leaders, sentence):
        assert 0 < cut < len(words)
        assert prefix_of(sentence, cut).split() == words[:cut]


def test_spans_are_expanded_onto_a_grid():
    rows = [
        [StoredCell("Year", True, row_span=2), StoredCell("Goals", True, column_span=2)],
        [StoredCell("Home", True), StoredCell("Away", True)],
        [StoredCell("2020", True, row_span=2), StoredCell("1"), StoredCell("2")],
        [StoredCell("3"), StoredCell("4")],
    ]
    table = Table.of_cells(cell for _, cell in on_grid(rows))
    assert [cell[:5] for cell in table.rows[3]] == [
        (3, 1, "2020", "Year", ""),
        (3, 2, "3", "Goals", "2020"),
        (3, 3, "4", "Goals", "2020"),
    ]
    with pytest.raises(DataError, match="1,000,000 cells"):
        list(on_grid([[StoredCell("x", False, 1000, 1000)] * 2] + [[]] * 1000))


def test_real_tables_survive_twts_format(real_data):
    for example in read(real_data / "totto/tiny_raw_totto_dev.jsonl").examples:
        assert twt_table(stored_table(example.table), "") == example.table


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Leaders\n\nname;year\r\nada;1874\r\n\r\nbo;\r\n"),
        ("a.tsv", "\ufeffLeaders\t\nname\tyear\nada\t1874\nbo\t\n"),
        ("a.json", '[{"name": "ada", "year": 1874}, {"name": "bo"}]'),
        ("a.jsonl", '["name", "year"]\n["ada", 1874]\n["bo", null]'),
    ],
)
def test_a_table_is_the_same_however_it_is_saved(file, name, content):
    title = "Leaders" if "json" in name else None
    expected = Table.of_rows([["name", "year"], ["ada", "1874"], ["bo", ""]], "Leaders")
    assert read_table(file(name, content), title) == expected


def test_a_nameless_first_column_stays_unless_it_counts_the_rows(file):
    years, counted = (
        read_table(file("t.csv", f",sales\n{a},5\n{b},7")) for a, b in ((2019, 2020), (0, 1))
    )
    assert [[cell.value for cell in each.rows[1]] for each in (years, counted)] == [
        ["2019", "5"],
        ["5"],
    ]
    with pytest.raises(DataError, match="orient='records'"):
        read_table(file("t.json", '{"name": ["Bo", "Ada"], "year": [1878, 1874]}'))


@pytest.mark.parametrize(
    ("reference", "output"), [("on june 5 , 2008", "on june 30"), ("2 - 1", "1 - 2")]
)
def test_other_numbers_cover_no_fact(reference, output):
    table = Table.of_rows([["date", "score"], ["june 5 , 2008", "2 - 1"], ["may 9", "1 - 2"]])
    scores = verbalize.score([output], [table_example(table, [reference])], metrics="fact_coverage")
    assert scores.scores == {"fact_coverage": 0}


def test_sentences_may_name_the_files_of_their_tables(file):
    table = read_table(file("tables/a.csv", "name,year\nada,1874\n"))
    path = file("train.csv", "Table,Prefix,Text\ntables/a.csv,ada,ada led in 1874.\n")
    (example,) = read(path).examples
    assert read(path.parent, split="train").examples == [example]
    assert len(read([{"table": "orders.csv", "rows": 40}]).examples[0].facts) == 2
    with pytest.raises(DataError, match="No table is left"):
        divided(path)
    assert (example.table, example.prefix, example.facts) == (table, "ada ", ())
    with pytest.raises(DataError, match="no row below its header"):
        read_table([["name"]])


def test_the_data_set_keeps_tables_apart_and_has_one_style(real_data):
    (splits,) = divided("tabfact")
    train, dev, test = ({each.table for each in own} for own in splits.values())
    assert min(len(dev), len(test)) > 100
    assert len(train | dev | test) == len(train) + len(dev) + len(test)
    for split in splits.values():
        words = " ".join(each.references[0] for each in split).split()
        assert words.count("is") + words.count("was") > 10 * words.count("be")


def test_what_cut_writes_is_read_back(run, table_sentences, tmp_path):
    status, printed, _ = run("cut", table_sentences, "--out", tmp_path / "twt")
    assert (status, printed.count("cuts")) == (0, 6)
    for split, examples in divided(table_sentences)[0].items():
        found = read(tmp_path / "twt", split=split).examples
        expected = cut_examples(examples, split, 0)
        assert [replace(e, origin="", tags={}) for e in found] == [
            replace(e, origin="") for e in expected
        ]
    record = json.loads((tmp_path / "twt/cafes_test.jsonl").read_text().partition("\n")[0])
    data = json.loads((tmp_path / f"twt/tables/{record['table_id']}.json").read_text())["data"]
    text, ((row, column), *_) = record["matched_facts"]["0"]
    assert data[row][column]["value"] == text
    assert run("cut", table_sentences, "--out", tmp_path / "twt")[0] == 1


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("4 years since 1878 .", [100, 100, 0, 100, 11, 6]),
        ("Bo Chen was the second mayor, serving 4 years from 1874 .", [100, 100, 100, 0, 11, 10]),
    ],
)
def test_only_the_continuation_is_scored(leaders, output, expected):
    metrics = "em1,em2,em3,fact_coverage,characters_saved,leading_characters_saved"
    example = table_example(leaders, [SENTENCE], prefix=prefix_of(SENTENCE, 8))
    assert list(verbalize.score([output], [example], metrics=metrics).scores.values()) == expected


def test_twts_protocol_agrees_with_sacrebleu_and_with_highlighted_cells(leaders):
    import sacrebleu

    pairs = [("ada king won in 1874 .", "ada king led from 1874 ."), ("it is over", "it was over")]
    examples = [table_example(leaders, [reference]) for _, reference in pairs]
    scores = verbalize.score([output for output, _ in pairs], examples, protocol="twt").scores
    theirs = [sacrebleu.corpus_bleu([o], [[r]], "add-k", lowercase=True).score for o, r in pairs]
    assert scores["sentence_bleu"] == pytest.approx(np.mean(theirs))
    assert (scores["fact_coverage"], scores["fact_coverage_with_facts"]) == (50, 100)
    due = tuple(f for f in examples[0].background if f.value != "blue" and f.attribute != "header")
    parents = (
        verbalize.score([pairs[0][0]], [each], metrics="parent").scores
        for each in (examples[0], replace(examples[0], facts=due[:-1]))
    )
    assert next(parents) == next(parents)
