"""Dictionaries, bigrams, pivoting, and the lattices that are built from them."""

import gzip
import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate import AlignedSent, IBMModel1

from verbalize.errors import DataError
from verbalize.methods.features import Featurizer, Method
from verbalize.methods.lattice.alignment import word_links
from verbalize.methods.lattice.graph import MOST_EDGES, Graph
from verbalize.methods.lattice.paraphraser import Paraphraser, best_rules
from verbalize.methods.lattice.pivoting import pivoted_rules
from verbalize.methods.lattice.words import words_in
from verbalize.methods.pairs import Pair
from verbalize.records.examples import Fact
from verbalize.records.paraphrases import Rule, read_rules
from verbalize.text.bigrams import Bigrams
from verbalize.text.sentence_pieces import SentencePieces

RULES = [Rule("take", "sit for", 2), Rule("exams", "tests", 1)]


def by_word(text):
    return [2] * len(text.split())


def graph_of(text, rules=RULES, most_tokens=512, **options):
    return Graph.of(text, Paraphraser.fit(rules, [text], **options), by_word, most_tokens)


def paths_of(graph):
    found = defaultdict(float)

    def walk(edges, words, chance):
        for place, share in edges.items():
            if graph.edges[place]:
                walk(graph.edges[place], [*words, *graph.routes[place].words], chance * share)
            else:
                found[" ".join(words)] += chance * share

    walk(graph.entries, [], 1)
    return found


def ppdb(phrase, paraphrase, score, label="Equivalence"):
    features = f"-logp(e1|e2)=1.5 PPDB2.0Score={score} MVLSASim=NA"
    return f"[X] ||| {phrase} ||| {paraphrase} ||| {features} ||| 0-0 ||| {label}\n"


def test_the_worked_example_has_its_paths_and_its_drawing(file):
    chances = {"we take": 0.06, "we sit": 0.02, "take exams": 0.01, "take tests": 0.02}
    words = [f"{math.log10(0.005)}\t{w}" for w in "we take sit for exams tests".split()]
    pairs = [f"{math.log10(chance)}\t{pair}" for pair, chance in chances.items()]
    arpa = file(
        "lm", "\n".join(["\\data\\", "\\1-grams:", *words, "\\2-grams:", *pairs, "\\end\\"])
    )
    graph = graph_of("we take exams", arpa=arpa)
    expected = {"take exams": 2, "take tests": 4, "sit for exams": 1, "sit for tests": 1}
    assert paths_of(graph) == pytest.approx({f"we {path}": n / 8 for path, n in expected.items()})
    assert graph.drawn().splitlines()[1:4] == [
        "we         → take 0.75, sit for 0.25",
        "take       → exams 0.33, tests 0.67",
        "└ sit for  → exams 0.50, tests 0.50",
    ]


@pytest.mark.parametrize(
    ("text", "rule", "reworded"),
    [
        ('"Exams," she said.', ("exams", "tests"), '"Tests," she said.'),
        ("So I don’t go", ("i do n't", "never"), "So never go"),
        ("i can 't go", ("can't", "cannot"), "i cannot go"),
        ("in the U.S. now", ("u.s.", "states"), "in the States now"),
        ("take, off", ("take off", "leave"), None),
        ("the overtake", ("take", "grab"), None),
    ],
)
def test_raw_text_meets_a_tokenised_dictionary(text, rule, reworded):
    assert set(paths_of(graph_of(text, [Rule(*rule)]))) == {text, reworded or text}


PHRASES = st.lists(st.sampled_from("abc"), min_size=1, max_size=2).map(" ".join)
RANDOM_RULES = st.lists(st.builds(Rule, PHRASES, PHRASES, st.integers(0, 5)), max_size=30)


@given(st.text("abc", min_size=1, max_size=4).map(" ".join), RANDOM_RULES, st.integers(1, 40))
def test_caps_keep_the_original_and_paths_sum_to_one(text, rules, most_tokens):
    graph = graph_of(text, rules, most_tokens, per_span=7)
    assert text in (paths := paths_of(graph))
    assert sum(paths.values()) == pytest.approx(1)
    assert len(graph.ids) <= max(most_tokens, len(text.split()) + 1)
    assert max(map(len, [graph.entries, *graph.edges])) <= MOST_EDGES
    fewer = [rule for rule in rules if rule.score > 2]
    assert set(paths_of(graph_of(text, fewer))) <= set(paths_of(graph_of(text, rules)))


def test_the_lowest_scores_give_way_first():
    assert set(paths_of(graph_of("we take exams", most_tokens=6))) == {
        "we take exams",
        "we sit for exams",
    }
    rules = [Rule("A", "b", 1), Rule("a", "a", 9), Rule("a", "c", 2), Rule("a", "d", 0)]
    assert best_rules([*rules, Rule("a", "b", 3)], 2) == {"a": {"b": 3, "c": 2}}


@given(st.text("ab é'.\n東", min_size=1).filter(str.strip))
def test_a_text_without_paraphrases_has_its_plain_tokens(t5_vocabulary, text):
    assert " ".join(words_in(text)) == text
    graph = Graph.of(text, Paraphraser.fit(RULES, []), t5_vocabulary.encode, 512)
    assert graph.ids == [*t5_vocabulary.encode(text), 1]


def test_a_word_vocabulary_has_a_token_a_word_and_spells_the_rest():
    vocabulary = SentencePieces.trained(["we take exams", "we sit"], 100, "word")
    assert len(vocabulary.encode("we sit exams")) == 3
    assert vocabulary.decode(vocabulary.encode("we  takes Tromsø")) == "we  takes Tromsø"


def test_multi_source_gives_the_best_rewordings_that_fit(t5_vocabulary):
    def spelled(limit):
        method, paraphraser = Method("multi_source"), Paraphraser.fit(RULES, [])
        features = Featurizer(t5_vocabulary, limit, 9, method, paraphraser)
        return t5_vocabulary.display(features(Pair((Fact("", "", "we take exams"),), "", ""))[0])

    assert spelled(99) == "we take exams <S> we sit for exams <S> we take tests"
    assert spelled(10) == "we take exams <S> we sit for exams"


def test_ppdb_is_read_as_it_is_distributed(file):
    lines = [ppdb("exams", "tests", 5.41), ppdb("big", "huge", 5.3, "ForwardEntailment"), "\n"]
    lines += [ppdb("low", "poor", 5.29), ppdb("[NP,1] 's", "of [NP,1]", 6), ppdb("a", "b", "NA")]
    lines += [ppdb("do not", "do n't", 5.5)]
    path = file("ppdb-2.0-s-all.gz", gzip.compress("".join(lines).encode()))
    kept = [("exams", "tests", 5.41), ("big", "huge", 5.3), ("do not", "don't", 5.5)]
    assert list(read_rules(path)) == kept
    assert list(read_rules(path, 5.4, ["equivalence"])) == kept[::2]


def test_the_real_sample_has_no_rule_at_the_papers_threshold(real_data):
    path = real_data / "ppdb/ppdb-2.0-s.sample"
    assert next(read_rules(path, 4)) == ("audits", "auditing", 4.69265)
    with pytest.raises(DataError, match=r"5\.3 or more, and its best has 4\.69"):
        list(read_rules(path))


@pytest.mark.parametrize(
    "content",
    [
        "big\tlarge\t0.5\nexams\tfinal tests\t2\n",
        "\ufeffPhrase;Paraphrase;Score\r\nbig;large;0,5\r\n\r\nexams;final tests;2\r\n",
        "My synonyms\n\nbig,large,0.5\nexams,final tests,2",
        "big ||| large ||| 0.5\nexams ||| final tests ||| 2\n",
    ],
)
def test_a_users_dictionary_is_read_however_it_was_saved(file, content):
    expected = [("big", "large", 0.5), ("exams", "final tests", 2)]
    assert list(read_rules(file("rules.txt", content))) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("big large\n", "row 1: write a phrase"),
        ("a,b,1\nc,d,high\n", "row 2: the score 'high'"),
        ("[X] ||| a ||| b ||| p(e|f)=1 ||| 0-0\n", "PPDB 1.0"),
        ("", "no rule"),
    ],
)
def test_a_bad_dictionary_is_explained(file, content, message):
    with pytest.raises(DataError, match=message):
        list(read_rules(file("rules", content)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kenlm/test.arpa", {"a little": -0.091325, "little a": -1.984911, "bar foo": -0.141592}),
        ("kenlm/test.arpa", {"a zz": -2.694605, "zz a": -21.28594, "zz zz": -15}),
        ("kenlm/test_nounk.arpa", {"a zz": -100.69897, "zz a": -1.285941}),
        (
            "joshua/lm.gz",
            {"anniversary of": -0.975522, "zzzz the": -1.92055, "the zzzz": -5.626061},
        ),
    ],
)
def test_bigrams_are_those_that_kenlm_prints(real_data, name, expected):
    model = Bigrams.read(real_data / "arpa" / name, {pair.split()[1] for pair in expected})
    found = {pair: model.log_probability(*pair.split()) for pair in expected}
    assert found == pytest.approx(expected, abs=1e-5)


def test_a_text_or_half_a_file_is_no_arpa_model(file):
    for content in "We take exams.\n", "\\data\\\n\\1-grams:\n-1 a\n":
        with pytest.raises(DataError, match="no whole ARPA"):
            Bigrams.read(file("lm", content), ())


@given(st.lists(st.text("abc", min_size=1), min_size=1), st.sampled_from(["<s>", *"abcd"]))
def test_estimated_bigrams_sum_to_one(sentences, before):
    model = Bigrams.estimated(sentences, "abc")
    total = sum(10 ** model.log_probability(before, word) for word in model.unigrams)
    assert total == pytest.approx(1, abs=1e-4)


def test_words_are_linked_as_by_nltks_model_1():
    rng = np.random.default_rng(0)
    sources = [[f"s{n}" for n in rng.permutation(12)[: rng.integers(2, 7)]] for _ in range(60)]
    targets = [[f"t{word}" for word in rng.permutation([*words, "x"])[1:]] for words in sources]
    there, back = (
        [AlignedSent(*pair) for pair in zip(*sides, strict=True)]
        for sides in ((sources, targets), (targets, sources))
    )
    IBMModel1(there, 5), IBMModel1(back, 5)
    expected = [
        {i: j for i, j in one.alignment if (j, i) in other.alignment}
        for one, other in zip(there, back, strict=True)
    ]
    assert word_links(sources, targets) == expected


def test_pivoting_finds_synonyms_and_not_inflections():
    nouns = {"film": "eiga", "movie": "eiga", "cat": "neko", "cats": "neko", "tea": "cha"}
    verbs = {"see": "miru", "like": "suki", "buy": "kau"}
    pairs = [(f"{v} {n}", f"{nouns[n]} {verbs[v]}") for n in nouns for v in verbs]
    rules = [rule for rule in pivoted_rules(pairs) if " " not in rule.phrase]
    # Half of the round trips change the word, and the neighbours are the same.
    score = round(5.3 + math.log10(10 * 0.5), 2)
    assert rules == [("film", "movie", score), ("movie", "film", score)]


@pytest.mark.parametrize(
    ("text", "rule", "reworded"),
    [
        ("I think I will", ("i will", "i shall"), "I think I shall"),
        ("we take exams", ("Exams", "Tests"), "we take tests"),
        ("We go to America.", ("america", "the u.s."), "We go to the u.s."),
        ("WE TAKE EXAMS", ("exams", "tests"), "WE TAKE TESTS"),
    ],
)
def test_a_paraphrase_has_the_case_of_its_place(text, rule, reworded):
    assert set(paths_of(graph_of(text, [Rule(*rule)]))) == {text, reworded}
