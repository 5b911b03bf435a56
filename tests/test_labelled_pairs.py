import gzip
import json

import pytest

import verbalize
from verbalize import Columns
from verbalize.errors import DataError
from verbalize.records import files
from verbalize.records.reading import read_labelled

PAIRS = [
    ('A "dog" runs.', "An animal moves.", "entailment"),
    ('A "dog" runs.', "A cat sleeps.", "contradiction"),
    ("Men lift a sack.", "They are sailors.", "neutral"),
    ("Men lift a sack.", "People work.", "entailment"),
    ('A "dog" runs.', "A dog is running.", "entailment"),
    ("It rains.", "It is wet.", "-"),
]
ENTAILED = [
    ('A "dog" runs.', ("An animal moves.", "A dog is running.")),
    ("Men lift a sack.", ("People work.",)),
]
NUMBERS = {"entailment": 0, "neutral": 1, "contradiction": 2, "-": -1}


def lines(names, rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\r\n" for row in (names, *rows))


def json_lines(names, rows):
    return "\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows)


def entailed(data, **options):
    return [(e.facts[0].value, e.references) for e in verbalize.read(data, **options).examples]


SNLI = "sentence1", "sentence2", "gold_label"
FORMS = {
    "snli.jsonl": json_lines(SNLI, PAIRS),
    "snli.jsonl.gz": gzip.compress(json_lines(SNLI, PAIRS).encode()),
    "snli.txt": lines((*SNLI, "label1", "label2"), [(*p, "neutral", "") for p in PAIRS]),
    "sick.txt": lines(
        ("pair_ID", "sentence_A", "sentence_B", "entailment_judgment"),
        [(n, a, b, label.upper()) for n, (a, b, label) in enumerate(PAIRS)],
    ),
    "hub.jsonl": json_lines(
        ("premise", "hypothesis", "label"), [(a, b, NUMBERS[c]) for a, b, c in PAIRS]
    ),
    "titled.txt": "My pairs\t\t\n" + lines(("premise", "hypothesis", "Judgement"), PAIRS),
    "lists.jsonl": json_lines(("premise", "hypothesis"), ENTAILED),
    "own.csv": "My pairs\n\n" + lines(("Premise", "HYPOTHESIS", "Label"), PAIRS * 2, ";"),
    "bare.csv": lines(
        ("premise", "hypothesis"), [p[:2] for p in PAIRS if p[2] == "entailment"], ","
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_entailed_pairs(file, name):
    assert entailed(file(name, FORMS[name])) == ENTAILED


def test_naming_the_two_columns_keeps_the_filter_and_ignoring_the_label_lifts_it(file):
    path = file("snli.jsonl", FORMS["snli.jsonl"])
    assert entailed(path, columns=Columns("sentence2", "sentence1")) == ENTAILED
    assert len(entailed(path, columns=Columns(ignore=("gold_label",)))) == 3
    backwards = Columns("sentence1", "sentence2")
    assert entailed(path, trained=backwards) == entailed(path, columns=backwards) != ENTAILED
    assert len(read_labelled(path)) == 5


@pytest.mark.parametrize(
    ("labels", "message"),
    [("0101", "either could mean entailed"), (("entailment", "entialment"), "row 3: 'entialment'")],
)
def test_doubtful_labels_are_refused(file, labels, message):
    rows = [(f"P{n}", f"H{n}", label) for n, label in enumerate(labels)]
    with pytest.raises(DataError, match=message):
        verbalize.read(file("pairs.tsv", lines(("premise", "hypothesis", "label"), rows)))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.txt", "One, two.\n\nThree.\n"), ("a.tsv", "id\tSentence1\n1\tOne, two.\n2\tThree.")],
)
def test_a_trained_model_takes_bare_premises(file, name, content):
    trained = Columns("hypothesis", "premise")
    assert entailed(file(name, content), trained=trained) == [("One, two.", ()), ("Three.", ())]


def test_sentences_with_terse_labels_are_refused_and_other_labels_are_facts(file):
    names = "sentence1", "sentence2", "label"
    with pytest.raises(DataError, match="do not say what they mean"):
        verbalize.read(file("rte.tsv", lines(names, [("A.", "B.", 0), ("C.", "D.", 1)])))
    assert entailed(file("rows.tsv", lines(names, [("A.", "B.", "neutral")]))) == [
        ("neutral", ("A.", "B."))
    ]


def test_outputs_are_matched_by_their_premises(file):
    outputs = file("out.tsv", lines(("premise", "output"), [(p, r[0]) for p, r in ENTAILED[::-1]]))
    assert verbalize.score(outputs, file("a.jsonl", FORMS["snli.jsonl"]), metrics="ter").scores == {
        "ter": 0
    }


def test_a_packed_file_has_the_same_limit(file, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    with pytest.raises(DataError, match="unpacks to over"):
        verbalize.read(file("a.jsonl.gz", gzip.compress(b" " * 2000)))
    with pytest.raises(DataError, match="damaged"):
        verbalize.read(file("b.jsonl.gz", FORMS["snli.jsonl.gz"][:-9]))


def test_no_premise_is_on_two_sides_of_a_folder(file):
    file("data/README.txt", "About the data.")
    file("data/train.jsonl", json_lines(SNLI, PAIRS))
    file("data/train.txt", FORMS["snli.txt"])
    test = file("data/test.jsonl", json_lines(SNLI, [("men lift a sack.", "No.", "a typo")]))
    file("data/train.jsonl.gz", FORMS["snli.jsonl.gz"])
    assert entailed(test.parent, split="train") == ENTAILED[:1]


@pytest.mark.slow
def test_snli_has_its_published_counts_and_both_splits_keep_premises_whole(real_data):
    test = verbalize.read("snli").examples
    assert (len(test), sum(len(each.references) for each in test)) == (3089, 3368)
    pooled = [dict(entailed(f"snli-pooled:{split}")) for split in ("train", "dev", "test")]
    assert len(set().union(*pooled)) == sum(map(len, pooled))
    train, dev, test = (sum(map(len, split.values())) for split in pooled)
    assert (train / test, dev / test) == pytest.approx((7.5, 1), rel=0.01)
