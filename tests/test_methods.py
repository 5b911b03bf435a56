import re
from collections import Counter

import pytest
from scipy.stats import chisquare

from verbalize import Example, Fact, read
from verbalize.errors import DataError
from verbalize.methods.features import Featurizer
from verbalize.methods.order import ORDERS, reorder
from verbalize.methods.pairs import Chance, Pair, pair_of, pairs_of
from verbalize.methods.renaming import Renaming
from verbalize.methods.substitution import Substitution

PAIR = Pair(tuple(Fact("s", "p", str(n)) for n in range(7)), "Text.", "here")


def orders_by_epoch(name):
    return [ORDERS[name](PAIR, Chance(0, "train", 3, epoch)).facts for epoch in range(5)]


def test_orders_differ_between_epochs_only_when_asked():
    assert set(orders_by_epoch("file")) == {PAIR.facts}
    assert len(set(orders_by_epoch("shuffled")) - {PAIR.facts}) == 1
    assert len(set(orders_by_epoch("shuffled_each_epoch"))) == 5
    assert all(sorted(each) == list(PAIR.facts) for each in orders_by_epoch("shuffled_each_epoch"))


def test_shuffles_are_uniform_over_examples():
    three = PAIR._replace(facts=PAIR.facts[:3])
    counts = Counter(ORDERS["shuffled"](three, Chance(0, "train", i)) for i in range(1200))
    assert len(counts) == 6
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_graphs_rows_and_texts_are_spelled_with_markers(t5_vocabulary):
    def spelled(fact):
        return t5_vocabulary.display(
            Featurizer(t5_vocabulary, 64, 64)(Pair((fact,), "", "")).source
        )

    assert spelled(Fact("Ada", "born in", "London")) == "<S> Ada <P> born in <O> London"
    assert spelled(Fact("", "city", "Győr")) == "<P> city <O> Győr"
    assert spelled(Fact("", "", "Some text.")) == "Some text."


def test_too_long_an_input_is_an_error_that_names_the_row(t5_vocabulary, file):
    header = ",".join(f"measurement number {n}" for n in range(60))
    path = file("wide.csv", f"{header}\n" + ",".join(["1234.5678 kg"] * 60))
    (example,) = read(path).examples
    with pytest.raises(DataError, match=r"wide\.csv, row 2: the input has \d+ tokens"):
        Featurizer(t5_vocabulary, 512, 512)(pair_of(example))


@pytest.fixture(scope="module")
def substitute(t5_vocabulary):
    substitution = Substitution.from_vocabulary(t5_vocabulary, share=1)
    return lambda pair, item=0: substitution(pair, Chance(0, "train", item))


def test_substitution_changes_facts_and_text_alike(substitute, cafes):
    for item, pair in enumerate(pairs_of(read(cafes).examples)):
        varied = substitute(pair, item)
        assert varied.facts != pair.facts
        restored = varied.text
        for new, old in zip(varied.facts, pair.facts, strict=True):
            assert new.value in varied.text
            restored = re.sub(rf"\b{re.escape(new.value)}(?!\w)", old.value, restored, count=1)
        assert restored == pair.text


def test_substitution_leaves_what_the_text_rewords(substitute):
    facts = (Fact("Pasta", "country", "Italy"), Fact("Pasta", "date", "1930-11-11"))
    text = "Pasta, from Italy, is Italian since November 11, 1930."
    for item in range(30):
        varied = substitute(Pair(facts, text, ""), item)
        year = varied.facts[1].value.removesuffix("-11-11")
        assert varied.facts[0].value == "Italy"
        assert varied.text.endswith(f", from Italy, is Italian since November 11, {year}.")


def test_substitution_keeps_the_winner(substitute):
    facts = (Fact("", "home", "102"), Fact("", "away", "101"))
    scores = [substitute(Pair(facts, "Won 102 to 101.", ""), item).facts for item in range(100)]
    assert all(int(home.value) > int(away.value) for home, away in scores)
    assert len(set(scores)) > 10


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (["1200", "200"], "It costs 1,200 with a deposit of 200."),
        (["100"], "She scored 100 out of 100."),
        (["112", "105"], "They won 112-105, by 7 points."),
        (["1998", "1999"], "It ran in 1998-99."),
    ],
)
def test_substitution_leaves_numbers_on_which_others_depend(substitute, values, text):
    pair = Pair(tuple(Fact("", "figure", value) for value in values), text, "")
    assert {substitute(pair, item) for item in range(20)} == {pair}


def test_renaming_changes_only_the_attributes_words_that_the_text_copies(t5_vocabulary):
    facts = (
        Fact("Emma", "author", "Austen"),
        Fact("Emma", "language", "English language"),
        Fact("Emma", "main editor", "Kim"),
    )
    pair = Pair(facts, "An author and one of its editors wrote Emma in the English language.", "")
    rename = Renaming.from_vocabulary(t5_vocabulary, share=1)
    varied = [rename(pair, Chance(0, "train", item)) for item in range(30)]
    for each in varied:
        word = each.facts[0].attribute
        assert (each.facts[1:], each.text) == (facts[1:], pair.text.replace("author", word))
        assert word[0] in "aeiou"
    assert 15 < len(set(varied)) < 30
    row = Pair((Fact("", "author", "Austen"),), "Its author is Austen.", "")
    assert {rename(row, Chance(0, "train", item)) for item in range(9)} == {row}


def test_a_shuffled_input_does_not_depend_on_its_place():
    examples = [Example(PAIR.facts), Example(PAIR.facts[:5])]
    shuffled = reorder(examples, "shuffled", 0, "test")
    assert examples != shuffled == reorder(examples[::-1], "shuffled", 0, "test")[::-1]
