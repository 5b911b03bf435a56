import json
import subprocess
import sys

import pytest
import sacrebleu

from verbalize import read, score
from verbalize.errors import DataError, SettingError


def data_of(*references):
    return [{"row": row, "references": list(texts)} for row, texts in enumerate(references)]


def test_scores_and_subsets_equal_sacrebleu_on_webnlg(real_data):
    examples = read("webnlg-2017").examples
    outputs = [" ".join(f"{s} {p} is {o}." for s, p, o in each.facts) for each in examples]
    result = score(outputs, "webnlg-2017")
    for ours, rows in [(result.scores, slice(None)), (result.subsets["unseen"], slice(971, None))]:
        streams = [
            [(*each.references, *[None] * 8)[n] for each in examples[rows]] for n in range(8)
        ]
        assert ours["bleu"] == pytest.approx(sacrebleu.corpus_bleu(outputs[rows], streams).score)
        assert ours["chrf"] == pytest.approx(sacrebleu.corpus_chrf(outputs[rows], streams).score)


def test_a_missing_reference_is_not_a_short_one():
    long, other = "the cat sat on the mat by the old door", "one two three four five six"
    result = score(["the cat sat on", other], data_of([long], [other, other + " seven"]))
    assert result.scores["bleu"] == pytest.approx(100 * 2.718281828 ** (1 - 16 / 10))
    assert score(["the cat sat on"], data_of([long])).scores["bleu"] == pytest.approx(
        22.3, abs=0.05
    )


def test_the_protocol_moves_the_score_and_is_in_the_signature():
    output = ["Aarhus Airport serves the city of Aarhus, Denmark."]
    data = data_of(["Aarhus airport serves the city of Aarhus , Denmark ."])
    assert score(output, data).scores["bleu"] == pytest.approx(78.3, abs=0.05)
    lowered = score(output, data, protocol="lower-split")
    assert lowered.scores["bleu"] == pytest.approx(100)
    assert lowered.signatures["bleu"].startswith("protocol:lower-split|nrefs:1|")


def test_one_output_per_reference_is_explained():
    with pytest.raises(DataError, match=r"3 outputs for 2 inputs\. That is one per reference"):
        score(["a", "b", "c"], data_of(["a", "b"], ["c"]))


def test_an_unknown_metric_is_answered_with_the_known_ones():
    with pytest.raises(SettingError, match="bleu, chrf"):
        score(["a"], data_of(["a"]), metrics=["blue"])


def test_outputs_are_read_as_lines_or_as_json(file):
    outputs = ["{one} two three four", "", "five\u2028six seven eight"]
    data = data_of(["one two three four"], ["none"], ["five six seven nine"])
    as_json = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in outputs)
    expected = score(outputs, data)
    assert score(file("out.txt", "\r\n".join(outputs) + "\r\n"), data) == expected
    assert score(file("out", as_json), data) == expected


def test_scoring_does_not_import_jax():
    program = (
        "import sys, verbalize; verbalize.score(['a'], [{'a': 1, 'text': 'a'}]);"
        "print('jax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
