"""Breakdowns, intervals, paired tests, tables and the report page."""

import csv
import io
import json
import random
from html.parser import HTMLParser
from itertools import product

import numpy as np
import pytest
import scipy.stats

import verbalize
from verbalize import Columns, compare, score
from verbalize.errors import SettingError

METRICS = "bleu,chrf,ter,nist,rouge_l,cider,rouge2,parent"


def corpus(size, *noises, seed=0):
    """Rows, and for each noise a system that replaces that share of the words."""
    rng = random.Random(seed)
    words = [f"word{n}" for n in range(40)]
    texts = [rng.choices(words, k=rng.randint(5, 12)) for _ in range(size)]
    rows = [
        {
            "name": f"{text[0]} {n}",
            "floor": n % 3 * 5,
            "Sales Region": "NS"[n % 2],
            "text": " ".join(text),
        }
        for n, text in enumerate(texts)
    ]
    return rows, *(
        [" ".join(rng.choice(words) if rng.random() < noise else w for w in text) for text in texts]
        for noise in noises
    )


def test_a_group_scores_as_it_would_alone():
    rows, outputs = corpus(30, 0.3)
    columns = Columns(ignore=("sales region",))
    result = score(outputs, rows, metrics=METRICS, by=["SALES_REGION", "floor"], columns=columns)
    alone = score(outputs[1::2], rows[1::2], metrics=METRICS, columns=columns)
    assert result.breakdowns["SALES_REGION"]["S"].scores == pytest.approx(alone.scores)
    assert list(result.breakdowns["floor"]) == ["0", "5", "10"]
    with pytest.raises(SettingError, match="Choose from: size, name, floor, sales region"):
        score(outputs, rows, by="city")


def test_webnlg_breaks_down_by_size_and_category(real_data):
    result = score([""] * 1862, "webnlg-2017", metrics="rouge_l", by=["size", "category"])
    sizes = [group.inputs for group in result.breakdowns["size"].values()]
    assert (len(sizes), sum(sizes), len(result.breakdowns["category"])) == (7, 1862, 15)


def test_an_interval_is_scipys_percentile_bootstrap():
    rows, outputs = corpus(60, 0.3)
    result = score(outputs, rows, metrics="rouge1", resamples=5000)
    each = result.systems[0].measured.scores_per_input("rouge1")
    theirs = scipy.stats.bootstrap([each], np.mean, method="percentile", rng=0)
    assert result.intervals["rouge1"] == pytest.approx(theirs.confidence_interval, abs=0.25)
    assert result == score(outputs, rows, metrics="rouge1", resamples=5000)


def test_p_values_are_those_of_trying_every_swap():
    rows, a, b = corpus(6, 0.4, 0.2)
    result = compare(a, b, rows, metrics=METRICS, resamples=4000)
    mixed = [
        score(
            [pair[side] for pair, side in zip(zip(a, b, strict=True), sides, strict=True)],
            rows,
            metrics=METRICS,
        ).scores
        for sides in product((0, 1), repeat=6)
    ]
    for name, found in result.differences.items():
        gaps = [abs(one[name] - other[name]) for one, other in zip(mixed, mixed[::-1], strict=True)]
        assert found.p_value == pytest.approx(np.mean(np.array(gaps) >= gaps[0] - 1e-9), abs=0.03)
        assert (found.a, found.b) == pytest.approx((mixed[0][name], mixed[-1][name]))


def test_a_real_difference_is_found_and_none_is_invented():
    rows, worse, better = corpus(200, 0.35, 0.2)
    for name, found in compare(worse, better, rows, metrics=METRICS).differences.items():
        assert found.p_value < 0.01
        assert (np.sign(found.interval) == (-1 if name == "ter" else 1)).all()
    for found in compare(worse, worse, rows, metrics=METRICS).differences.values():
        assert (found.p_value, found.interval) == (1, (0, 0))
    chances = []
    for seed in range(100):
        rows, a, b = corpus(20, 0.3, 0.3, seed=seed)
        chances.append(
            compare(a, b, rows, metrics="bleu", resamples=200).differences["bleu"].p_value
        )
    assert np.mean(np.array(chances) < 0.05) <= 0.1


@pytest.fixture
def hostile():
    names = ["=1+1", "<script>alert(1)</script>", "a|b_c & 5% $x$ \\y", "東京"]
    rows = [{"kind": name, "text": f"{name} is here today"} for name in names]
    return rows, ["", f"{names[1]} is here", "is here today", "東京 is here today"]


def test_tables_keep_users_text_as_text(hostile):
    rows, outputs = hostile
    rows = [{"=cmd" if name == "kind" else name: v for name, v in row.items()} for row in rows]
    result = score(outputs, rows, by="=cmd", resamples=10)
    header, *lines = csv.reader(io.StringIO(verbalize.table(result, "csv")))
    assert header[:5] == ["group", "inputs", "BLEU", "BLEU low", "BLEU high"]
    assert float(lines[0][2]) == round(result.scores["bleu"], 2)
    assert all(line[0].startswith("'=cmd") for line in lines[1:])
    assert r"a\|b\_c \& 5% \$x\$ \\y" in verbalize.table(result, "markdown")
    assert r"a\textbar{}b\_c \& 5\% \$x\$ \textbackslash{}y &" in verbalize.table(result, "latex")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def test_the_report_stands_alone_and_shows_the_worst_first(hostile, tmp_path):
    rows, outputs = hostile
    result = score(outputs, rows, metrics="bleu", by="kind")
    page = Page(verbalize.report(result, tmp_path / "page.html"))
    numbers = [text for text in page.texts if text.startswith("no. ")]
    assert numbers == ["no. 1", "no. 3", "no. 2", "no. 4"]
    assert outputs[1] in page.texts
    assert not {"script", "link", "a"} & {tag for tag, _ in page.tags}
    assert [own["src"][:14] for tag, own in page.tags if tag == "img"] == ["data:image/svg"] * 2


def test_the_commands_print_json_and_write_reports(run, file):
    rows, a, b = corpus(20, 0.4, 0.1)
    data = file("data.json", json.dumps(rows))
    first, second = file("a.txt", "\n".join(a)), file("b.txt", "\n".join(b))
    page = data.parent / "new/page.html"
    status, printed, _ = run(
        "compare", first, second, data, "--json", "--by=floor", "--report", page
    )
    assert status == 0
    assert json.loads(printed) == json.loads(json.dumps(compare(a, b, rows, by="floor").as_json()))
    assert "B minus A" in page.read_text()
    printed = run("score", first, data, "--intervals", "--json", "--option=bleu.case=lower")[1]
    assert set(json.loads(printed)["intervals"]) == {"bleu", "chrf", "unsupported", "missing"}
    assert "|case:lower|" in json.loads(printed)["signatures"]["bleu"]
    status, _, message = run("score", first, data, "--report", second)
    assert (status, second.read_text()) == (1, "\n".join(b))
    assert "ends in .html" in message
