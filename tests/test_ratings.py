"""Rating sheets and their statistics. The ratings here are made up by a rule."""

import csv
import io
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, roc_auc_score

import verbalize
from verbalize.errors import DataError
from verbalize.metrics import agreement
from verbalize.studies.sheets import read_key, read_ratings

PREMISES = [f"Zoë lifts {thing}." for thing in ("a sack", "a box", "a cat", "a cup", "a log", "it")]
DATA = [
    {"premise": premise, "hypothesis": text, "label": label}
    for n, premise in enumerate(PREMISES)
    for text, label in [(f"She lifts {n}.", "entailment"), ("All sleep.", "contradiction")][
        : 1 + (n < 5)
    ]
]
SYSTEMS = {"alpha": PREMISES, "beta": ["=SUM(A1) Is here."] * 6}
RATINGS = {"reference": 4, "alpha": 5, "beta": 2, "contradiction": 1}


@pytest.fixture
def made(tmp_path):
    path = verbalize.sheet(DATA, SYSTEMS, tmp_path / "sheet")
    key = read_key(path.parent)
    header, *rows = csv.reader(io.StringIO(path.read_text("utf-8-sig")))
    kinds = {item.id: item.kind for item in key.items}
    return path, key, [header, *([*row[:3], RATINGS[kinds[row[0]]], 3] for row in rows)]


def saved(rows, delimiter=","):
    csv.writer(written := io.StringIO(), delimiter=delimiter).writerows(rows)
    return written.getvalue()


def test_the_sheet_has_four_rows_a_premise_and_tells_no_origin(made):
    path, key, (_, *rows) = made
    assert sorted(row[1] for row in rows) == sorted(PREMISES[:5] * 4)
    assert [row[0] for row in rows] == [item.id for item in key.items]
    assert [item.kind for item in key.items[:4]] != key.kinds == list(RATINGS)
    assert not any(kind in path.read_text() for kind in RATINGS)
    assert not any(row[2].startswith("=") for row in rows)
    with pytest.raises(DataError, match="may hold a key"):
        verbalize.sheet(DATA, SYSTEMS, path.parent)


def test_a_system_in_lower_case_does_not_stand_out(tmp_path):
    path = verbalize.sheet(DATA, {"gpt": ["she lifts."] * 6}, tmp_path / "sheet")
    sentences = [
        row["sentence"] for row in csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))
    ]
    assert all(map(str.islower, sentences))


def test_a_sheet_reads_back_as_a_spreadsheet_saves_it(made, file):
    _, key, (header, *rows) = made
    clean = read_ratings(file("clean.csv", saved([header, *rows])), key)
    assert clean["entailment"] == {item.id: RATINGS[item.kind] for item in key.items}
    worked = [[g, f"{e},0", name.upper(), text, 1, "hm"] for name, _, text, e, g in sorted(rows)]
    header = ["Grammar", "ENTAILMENT (1-5)", "ID", "Sentence", "entailment 2", ""]
    text = saved([["Rated by B"], [], header, *worked, [""] * 5, ["", "3,1", "", "mean"]], ";")
    assert read_ratings(file("excel.csv", text.encode("cp1252")), key) == clean


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [[*rows[0][:3], 6, 3]], "row 2: entailment is '6'"),
        (lambda rows: [[*rows[0][:3], 3, "2.5"]], "row 2: grammar is '2.5'"),
        (lambda rows: rows + rows[:1], "comes twice"),
        (lambda rows: [["other", *rows[0][1:]]], "not in the key"),
        (lambda rows: [[a[0], *b[1:]] for a, b in zip(rows, sorted(rows), strict=True)], "sorted"),
        (lambda rows: [[*row[:3], "", ""] for row in rows], "no ratings"),
    ],
)
def test_a_spoilt_sheet_is_refused(made, file, change, message):
    _, key, (header, *rows) = made
    with pytest.raises(DataError, match=message):
        read_ratings(file("rater.csv", saved([header, *change(rows)])), key)


def test_the_command_reports_distributions_profiles_correlations_and_kappa(
    made, file, run, tmp_path
):
    path, _, (header, *rows) = made
    sheets = file("a.csv", saved([header, *rows])), file("b.csv", saved([header, *rows[2:]]))
    options = "--out", tmp_path / "out", "--metrics=ter_vs_premise,rouge1_vs_premise"
    assert run("ratings", path.with_name("key.json"), *sheets, *options)[0] == 0
    tables = {each.stem: each.read_text() for each in tmp_path.glob("out/*.csv")}
    assert "a,beta,0,5,0,0,0,2.000" in tables["entailment"]
    assert "entailment,a and b,18,1.000" in tables["agreement"]
    assert "grammar,a and b,18,undefined" in tables["agreement"]
    assert "human,0.750,1.000,0.250,0.000,0.000" in tables["rouge-profiles"]
    assert 'Pearson,"TER vs premise, negated",0.' in tables["correlations"]


def test_a_key_of_version_1_opens(file):
    item = {"id": "bcd", "kind": "reference", "premise": "P.", "sentence": "S."}
    stored = file(
        "key.json", json.dumps({"format_version": 1, "kinds": ["reference"], "items": [item]})
    )
    assert read_ratings(file("a.csv", "id,entailment\nbcd,4"), read_key(stored))["entailment"] == {
        "bcd": 4
    }


def test_the_worked_correlations_survive_normalising():
    human, metric = np.array([5, 4, 4, 2, 1]), np.array([0.9, 0.6, 0.7, 0.65, 0.1])
    np.testing.assert_allclose(agreement.min_max(metric), [1, 0.625, 0.75, 0.6875, 0])
    for x, y in (human, metric), map(agreement.min_max, (human, metric)):
        found = [each(x, y) for each in (agreement.pearson, agreement.spearman, agreement.kendall)]
        assert found == pytest.approx([0.851383, 0.820783, 0.737865], abs=1e-6)
    assert math.isnan(agreement.pearson(human, 0 * metric))


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), max_size=20))
def test_kappa_and_auc_are_scikit_learns(pairs):
    x, y = np.array([(1, 2), (5, 4), *pairs]).T
    kappa = cohen_kappa_score(x, y, labels=range(1, 6), weights="quadratic")
    assert agreement.weighted_kappa(x, y) == pytest.approx(kappa, abs=1e-9)
    assert agreement.auc(x, y > 3) == pytest.approx(roc_auc_score(y > 3, x))


def test_repeating_each_premises_pairs_does_not_narrow_the_interval():
    x, noise = np.random.default_rng(0).normal(size=(2, 30))
    once, often = (
        agreement.estimated(
            agreement.pearson, x.repeat(n), (x + noise).repeat(n), np.arange(30).repeat(n)
        )
        for n in (1, 4)
    )
    assert often[1] == pytest.approx(once[1])
    assert once[1][0] < once[0] < once[1][1]
