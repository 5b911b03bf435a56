"""The judge, the measures of triviality, reranking, and the study."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

import verbalize
from verbalize import Output, machine
from verbalize.models.judge import ANSWERS, QUESTION, Judge
from verbalize.studies import entailment, pair_scores, running
from verbalize.studies.study import Section

JUDGE = "google/flan-t5-small"
PREMISE = "A dog runs across a wet field."


def examples(*references, premise=PREMISE):
    data = [{"premise": premise, "hypothesis": text} for text in references]
    return [verbalize.read([record]).examples[0] for record in data]


def test_packed_verdicts_are_those_of_transformers(monkeypatch):
    monkeypatch.setattr(machine, "_multiplies_bfloat16", lambda: False)
    pairs = [(PREMISE, text) for text in ("An animal is outside.", "A cat sleeps.", "Rex plays.")]
    pairs += [("Two men lift a sack. " * 30, "People work."), pairs[0]]
    tokenizer = transformers.AutoTokenizer.from_pretrained(JUDGE)
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(JUDGE)
    asked = tokenizer([QUESTION.format(*pair) for pair in pairs], padding=True, return_tensors="pt")
    with torch.no_grad():
        logits = theirs(**asked, decoder_input_ids=torch.zeros(len(pairs), 1, dtype=int)).logits
    answers = [tokenizer(answer).input_ids[0] for answer in ANSWERS]
    np.testing.assert_allclose(Judge(JUDGE)(pairs), logits[:, 0, answers].softmax(1), atol=1e-4)


@pytest.mark.parametrize(
    ("text", "figures"),
    [("A dog is running.", (12.70, 25, 75)), ("An animal is inside.", (42.73, 75, 25))],
)
def test_overlap_prefers_the_wrong_answer(text, figures):
    data = examples("An animal is outside.")
    scores = verbalize.score([text], data, metrics="bleu,rouge1,ter", protocol="entailment").scores
    assert tuple(scores.values()) == pytest.approx(figures, abs=0.005)


def test_triviality_and_the_premise_as_reference():
    texts = ["a dog runs across a wet field", "A dog moves.", "A dog moves!", "Animals"]
    metrics, options = "copies,novel_words,words,distinct,chrf_vs_premise", {"chrf.word_order": 2}
    found = verbalize.score(texts, examples(*"abcd"), metrics=metrics, options=options)
    against = verbalize.score(texts, examples(*[PREMISE] * 4), metrics="chrf", options=options)
    expected = 25, 100 * 3 / 14, 14 / 4, 75, against.scores["chrf"]
    assert tuple(found.scores.values()) == pytest.approx(expected)


def test_records_have_no_premise(cafes):
    texts = [each.references[0] for each in verbalize.read(cafes).examples]
    found = verbalize.score(texts, cafes, metrics="bleu,copies,bleu_vs_premise")
    assert list(found.unavailable) == ["copies", "bleu_vs_premise"]


def test_reranking_prefers_what_follows_and_says_more_and_a_score_says_so(file, caplog):
    texts = [PREMISE, "A cat sleeps indoors.", "There is a dog.", "A dog is in a field."]
    data = examples("An animal is outside.")
    (ranked,) = verbalize.Entailing(JUDGE)(data, [[Output(text, False, 0) for text in texts]])
    assert [each.text for each in ranked] == texts[::-1]

    line = json.dumps({"text": ranked[0].text, "reranked_by": ranked[0].reranked_by})
    options = {"metrics": "entailed", "options": {"entailed.model": JUDGE}}
    for outputs in ranked[:1], file("outputs.jsonl", line):
        found = verbalize.score(outputs, data, **options)
        assert found.scores == {"entailed": 100}
        assert "reranked-by-this-judge" in found.signatures["entailed"]
    assert "flatters" in caplog.text
    empty = verbalize.score([" ."], data, **options)
    assert (empty.scores["entailed"], "reranked" in empty.signatures["entailed"]) == (0, False)


def test_the_study_has_baselines_samples_labels_and_a_sheet(run, file, tmp_path, monkeypatch):
    for split, animals in ("train", ["dog", "cat", "cow", "pig"]), ("test", ["fox", "hen"]):
        rows = [
            f"A {animal} runs across a field.,{text},{label}"
            for animal in animals
            for text, label in [
                ("An animal runs.", "entailment"),
                ("Nothing moves.", "contradiction"),
            ]
        ]
        file(f"data/{split}.csv", "\n".join(["premise,hypothesis,label", *rows]))
    whole = entailment.ENTAILMENT
    small = replace(
        whole,
        runs={"gru": {}},
        conditions={n: whole.conditions[n] for n in ("references", "gru", "copy", "constant")},
        sections={
            "scores": Section(("copies", "bleu")),
            "more": Section(("ter",), without=("references",)),
        },
    )
    monkeypatch.setitem(running.STUDIES, "entailment", small)
    monkeypatch.setattr(entailment, "_RATED", ["gru"])
    monkeypatch.setattr(entailment, "_OPTIONS", {"entailed.model": JUDGE})
    monkeypatch.setattr(pair_scores, "PAIR_METRICS", ["ter_vs_premise", "entailment_probability"])
    out = tmp_path / "out"
    status, _, messages = run(
        "study", "entailment", "--out", out, "--steps=1", "--data", tmp_path / "data"
    )
    assert status == 0, messages
    scores = (out / "scores.csv").read_text()
    assert "all,copies %,copy,100.00" in scores
    assert "all,BLEU,constant,100.00" in scores
    assert "copy minus gru" in (out / "more-tests.csv").read_text()
    assert (
        "AUC against contradiction,entailment probability,1.000"
        in (out / "separation.csv").read_text()
    )
    assert len((out / "sheet/sheet.csv").read_text().splitlines()) == 1 + 2 * 3
