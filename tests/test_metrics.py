"""Each metric that needs no model, against its official implementation or its published value."""

import csv
import random
import re
import shutil
from statistics import fmean

import numpy as np
import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer
from rouge_score.rouge_scorer import RougeScorer

from verbalize import read, score
from verbalize.metrics.protocols import METRICS
from verbalize.metrics.treebank import as_coco

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed.")

PLAIN = [name for name in METRICS if not re.match("meteor|bertscore|sbert|bleurt|entail", name)]
OUTPUTS = ["The cat sat on the mat.", "A dog runs in the park.", "Ada was born in London in 1815."]
REFERENCES = [
    ["The cat is on the mat.", "A cat sat on the mat."],
    ["A dog is running in the park.", "The dog runs through a park."],
    ["Ada was born in 1815 in London.", "Born in London in 1815, Ada was a writer."],
]
WORDS = st.sampled_from(["the", "cat", "cats", "sat", "on", "Running", "runs", "42"])
TEXTS = st.lists(WORDS, max_size=12).map(" ".join)
CORPORA = st.lists(
    st.tuples(TEXTS, st.lists(TEXTS.filter(bool), min_size=1, max_size=3)), min_size=1, max_size=5
)


def scores(outputs, references, metrics, **options):
    data = [{"row": row, "references": list(texts)} for row, texts in enumerate(references)]
    return score(outputs, data, metrics=metrics, **options).scores


def test_a_small_corpus_has_the_official_scorers_values():
    expected = {"bleu": 71.276409, "nist": 4.971153, "rouge_l": 76.8775, "cider": 5.114195}
    expected["ter"] = 24.390244
    assert scores(OUTPUTS, REFERENCES, expected) == pytest.approx(expected, rel=1e-6)
    lowered = scores(OUTPUTS, REFERENCES, "bleu", options={"bleu.case": "lower"})
    assert lowered["bleu"] == pytest.approx(75.863116)


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.sampled_from([3, 8, 40]), st.sampled_from([6, 25, 70]))
def test_ter_equals_sacrebleu(seed, words, longest):
    rng = random.Random(seed)
    output, *references = (
        [f"w{rng.randrange(words)}" for _ in range(rng.randint(least, longest))]
        for least in (0, 1, 1)
    )
    cut = rng.randint(0, len(output))
    if seed % 3 == 0:  # Far from the diagonal, where sacreBLEU does not search.
        references = [["x"] * rng.randint(20, 40) + output[cut:] + output[:cut]]
    output, references = " ".join(output), [" ".join(each) for each in references]
    expected = sacrebleu.sentence_ter(output, references).score
    assert scores([output], [references], "ter")["ter"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_ter_equals_sacrebleu_where_its_band_decides(seed):
    rng = random.Random(seed)
    reference = [f"w{rng.randrange(400)}" for _ in range(110)]
    kept = [word if rng.random() < 0.5 else "other" for word in reference]
    output, reference = " ".join(kept[27 + seed :] + kept[:9]), " ".join(reference)
    expected = sacrebleu.sentence_ter(output, [reference]).score
    assert scores([output], [[reference]], "ter")["ter"] == pytest.approx(expected)


@given(CORPORA)
def test_rouge_l_and_cider_equal_cocos(corpus):
    outputs, references = zip(*corpus, strict=True)
    theirs = {n: [text.lower() for text in texts] for n, texts in enumerate(references)}
    own = {n: [output.lower()] for n, output in enumerate(outputs)}
    expected = {
        "rouge_l": 100 * Rouge().compute_score(theirs, own)[0],
        "cider": Cider().compute_score(theirs, own)[0],
    }
    assert scores(outputs, references, expected) == pytest.approx(expected)


@given(CORPORA)
def test_the_rouge_family_equals_rouge_score(corpus):
    outputs = [output.replace(" on ", "\n") for output, _ in corpus]
    references = [[text.replace(" sat ", "\n") for text in texts] for _, texts in corpus]
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=True)
    each = list(map(scorer.score_multi, references, outputs))
    expected = {name: 100 * fmean(row[name].fmeasure for row in each) for name in each[0]}
    assert scores(outputs, references, expected) == pytest.approx(expected)


@given(CORPORA, st.randoms())
def test_the_order_of_the_inputs_does_not_matter(corpus, rng):
    shuffled = rng.sample(corpus, len(corpus))
    # The rows' numbers are its facts, so these metrics would see other inputs.
    names = [name for name in PLAIN if not re.match("parent|unsupported|missing", name)]
    first, second = (scores(*zip(*each, strict=True), names) for each in (corpus, shuffled))
    assert first == pytest.approx(second)


@needs_java
def test_our_tokens_are_stanfords_on_real_references(real_data):
    examples = read("webnlg-2017").examples + read(real_data / "e2e/devset.csv").examples
    captions = {n: [{"caption": t} for t in each.references] for n, each in enumerate(examples)}
    _, ours = as_coco([], examples)
    assert [list(each.references) for each in ours] == [*PTBTokenizer().tokenize(captions).values()]


def test_parent_has_the_values_of_tottos_scorer():
    facts = {"name": "Ada Lovelace", "born": "1815", "city": "London"}
    data = [facts | {"text": "Ada Lovelace was born in 1815 in London"}]
    output, names = (
        ["Ada Lovelace was born in Paris in 1815"],
        "parent_precision,parent_recall,parent",
    )
    found = score(output, data, metrics=names).scores
    assert list(found.values()) == pytest.approx([62.8717, 60.5803, 61.7047], abs=1e-4)
    adaptive = score(output, data, metrics="parent", options={"parent.table_weight": "None"})
    assert adaptive.scores["parent"] == pytest.approx(58.7012, abs=1e-4)


@needs_java
def test_meteor_is_version_1_5_and_survives_bars_and_line_breaks():
    awkward = ["one ||| two\nthree", "", "東京 Привет", "word " * 300]
    references = [["one two three"], ["nothing"], ["東京 Привет"], ["a word"]]
    data = [{"row": n, "text": texts} for n, texts in enumerate(REFERENCES + references)]
    (system,) = score(OUTPUTS + awkward, data, metrics="meteor").systems
    each = system.measured.scores_per_input("meteor")
    assert each[:3] == pytest.approx([51.8038, 39.3376, 49.3527], abs=1e-4)
    assert system.measured.of(range(3)).scores["meteor"] == pytest.approx(46.5300, abs=1e-4)
    assert (each[3] > 30, each[4], each[5], 0 < each[6] < 5) == (True, 0, 100, True)


def test_without_java_or_a_checkpoint_the_other_scores_are_given(run, file, monkeypatch):
    monkeypatch.setenv("PATH", "")
    arguments = "score", file("out", "a b c d\n"), file("references.txt", "a b c d\n"), "--json"
    status, printed, messages = run(*arguments, "--metrics=bleu,meteor,bleurt,parent")
    assert status == 0
    assert printed.startswith('{"scores": {"bleu": 100.00000000000004}')
    for reason in "It needs Java", "bleurt.checkpoint=DIR", "PARENT is not available":
        assert reason in messages
    assert run(*arguments, "--metrics=meteor")[0] == 1


@needs_java
def test_meteor_has_a_time_limit():
    data = [{"a": 1, "text": "b"}]
    result = score(["b"], data, metrics="chrf,meteor", options={"meteor.seconds": 0.01})
    assert "did not finish" in result.unavailable["meteor"]


@pytest.mark.parametrize("protocol", ["default", "webnlg-2017", "e2e", "totto"])
@pytest.mark.parametrize("output", ["", " ", "…", "a", "東京は晴れ", "the cat " * 5000, "\ud800"])
def test_odd_outputs_give_finite_scores(output, protocol):
    found = scores([output, output], [["The cat sat."], ["東京", "…"]], PLAIN, protocol=protocol)
    assert np.isfinite(list(found.values())).all()
    assert found["bleu"] < 1
    assert output.strip() or (found["chrf"], found["rouge1"]) == (0, 0)


def test_a_perfect_text_in_another_script_scores_perfectly():
    texts = ["Кошка сидела на старом ковре.", "बिल्ली चटाई पर बैठी थी"]
    names = "bleu,chrf,rouge_l,rouge1,rouge2,rougeL,rougeLsum"
    found = scores(texts, [[text] for text in texts], f"{names},ter")
    assert found == pytest.approx(dict.fromkeys(names.split(","), 100) | {"ter": 0})
    assert scores(["Кошка спала"], [["Кошка сидела"]], "rouge1") == {"rouge1": 50}
    assert scores(["বাংলা ভাষা"], [["কালা মাথা"]], "rouge_l,rougeL") == {"rouge_l": 0, "rougeL": 0}


@needs_java
def test_the_e2e_protocol_gives_the_published_scores_of_each_sentence(real_data):
    published = real_data / "e2e/Sys2-Model1.segscores.tsv"
    result = score(published, real_data / "e2e/testset_w_refs.csv", protocol="e2e")
    with published.open() as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    measured = result.systems[0].measured
    for name, scale in ("meteor", 100), ("rouge_l", 100), ("cider", 1):
        expected = [float(row["CIDEr" if name == "cider" else name.upper()]) for row in rows]
        ours = np.divide(measured.scores_per_input(name), scale)
        np.testing.assert_allclose(ours, expected, atol=5.1e-5)
    alone = [measured.of([place]).scores["nist"] for place in range(50)]
    np.testing.assert_allclose(alone, [float(row["NIST"]) for row in rows[:50]], atol=5.1e-5)
    # As e2e-metrics prints them with mteval-v13a.pl.
    assert (round(result.scores["bleu"], 2), round(result.scores["nist"], 4)) == (66.06, 8.6223)


def test_the_totto_protocol_gives_the_published_scores(real_data):
    sample = real_data / "totto/sample"
    result = score(sample / "output_sample.txt", sample / "dev_sample.jsonl", protocol="totto")
    for found, (bleu, *parent) in [
        (result.scores, (45.5, 53.34, 76.11, 43.83)),
        (result.subsets["overlap"], (37.2, 41.34, 71.40, 31.35)),
        (result.subsets["non-overlap"], (58.3, 71.35, 83.17, 62.56)),
    ]:
        assert found.pop("bleu") == pytest.approx(bleu, abs=0.05)
        assert list(found.values())[:3] == pytest.approx(parent, abs=0.005)


def test_the_webnlg_protocol_gives_what_the_organisers_scripts_give(real_data):
    examples = read("webnlg-2017").examples
    outputs = [f"{each.facts[0].subject}: {each.facts[0].value}." for each in examples]
    outputs[::2] = [" ".join(map(" ".join, each.facts)) for each in examples[::2]]
    result = score(outputs, "webnlg-2017", metrics="bleu", protocol="webnlg-2017")
    found = result.scores, result.subsets["seen"], result.subsets["unseen"]
    assert [round(each["bleu"], 2) for each in found] == [22.07, 25.68, 18.08]
    nist = score(outputs, "webnlg-2017", metrics="nist").scores["nist"]
    assert round(nist, 4) == 3.0777  # As mteval-v13a.pl prints it.
