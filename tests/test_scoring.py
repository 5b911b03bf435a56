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


def test_an_e2e_submission_is_matched_by_its_inputs(file):
    inputs = "name[Aromi], eatType[pub]", "name[Zizzi], priceRange[£20-25]"
    data = file("data.csv", "mr,ref\n" + "".join(f'"{mr}",Text of {mr[5:10]}.\n' for mr in inputs))
    assert read(data).examples[1].facts[1] == ("", "price range", "£20-25")
    rows = "".join(f"{mr}\tText of {mr[5:10]}.\n" for mr in inputs[::-1])
    assert score(file("out.tsv", f"MR\toutput\n{rows}"), data).scores["chrf"] == 100
    with pytest.raises(DataError, match=r"no output for the input at .*data\.csv, row 2"):
        score(file("out.tsv", f"MR\toutput\n{rows.replace('pub', 'bar')}"), data)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('name,output\nC,Text three.\nA,"One, two."\nB,Two.\n', None),
        ("output\nOne, two.\nTwo.\nText three.\n", None),
        (
            "meaning_representation\toutput\nname[B]\tTwo.\n"
            "name[A]\tOne, two.\nname[C]\tText three.\n",
            None,
        ),
        ("mr,output\nname[B],a\nname[A,b\nname[C],c\n", "row 3: 'name.A' is not of the form"),
        ("city,output\nRome,a\nOslo,b\nOslo,c\n", "do not tell all inputs apart"),
        ("output,prediction\na,b\nc,d\ne,f\n", "could each hold the outputs"),
    ],
)
def test_a_table_of_outputs_is_aligned_or_refused(file, table, message):
    data = file("d.csv", 'name,city,text\nA,Oslo,"One, two."\nB,Oslo,Two.\nC,Rome,Text three.\n')
    if message:
        with pytest.raises(DataError, match=message):
            score(file("out.csv", table), data)
    else:
        assert score(file("out.csv", table), data).scores["chrf"] == 100


def test_references_alone_are_one_a_line_or_a_block_for_each_input(file):
    outputs = ["a b c d", "e f g h"]
    for text, references in [
        ("a b c x\r\ne f g h\r\n\r\n", [["a b c x"], ["e f g h"]]),
        ("a b\na b c x\n\n\ne f g h\n", [["a b", "a b c x"], ["e f g h"]]),
    ]:
        assert score(outputs, file("refs.txt", text)) == score(
            outputs, data_of(*references), metrics="bleu,chrf"
        )


def test_totto_tables_are_read_with_their_spans(file):
    def cell(value, is_header=False, row_span=1, column_span=1):
        return locals()

    table = [
        [cell("Year", True), cell("Club", True, column_span=2), cell("Goals", True)],
        [cell("2019", row_span=2), cell("Ajax"), cell("A"), cell("7")],
        [cell("PSV", column_span=2), cell("9")],
    ]
    record = {"table": table, "highlighted_cells": [[2, 1]], "table_page_title": "Kim"}
    (example,) = read(file("one.jsonl", json.dumps(record))).examples
    assert example.facts == (("", "page title", "Kim"), ("", "Goals", "9"))
    assert example.background[-1] == ("", "Club", "PSV")
    with pytest.raises(DataError, match="not in the format of ToTTo"):
        read(file("one.jsonl", json.dumps(record | {"highlighted_cells": [[5, 0]]})))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bleu.casing": "lower"}, r"Those of bleu are: bleu\.tokenize, bleu\.case"),
        ({"bleu.case": "upper"}, "An option of bleu is wrong"),
        ({"blue.case": "lower"}, "Unknown metric 'blue'"),
    ],
)
def test_a_wrong_option_is_explained(options, message):
    with pytest.raises(SettingError, match=message):
        score(["a"], data_of(["a"]), options=options)


def test_scoring_and_reporting_do_not_import_jax(tmp_path):
    program = (
        "import sys, verbalize; metrics = 'bleu,chrf,ter,nist,rouge_l,cider,rouge1,parent';"
        "result = verbalize.score(['cats'], [{'a': 1, 'text': 'a'}], metrics=metrics);"
        f"verbalize.report(result, '{tmp_path}/page.html'); print('jax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
