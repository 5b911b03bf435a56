import csv
import json
from dataclasses import replace

import pytest

import verbalize
from verbalize.studies import running
from verbalize.studies.order import ORDER
from verbalize.studies.study import Section


def test_the_published_figures_are_found_by_model_condition_and_group():
    assert ORDER.published("google-t5/t5-small", "def-def", "seen", "bleu") == 62.65
    assert ORDER.published("google-t5/t5-large", "shuf-shuf", "unseen 5", "bleu") == 39.90
    assert ORDER.published("google-t5/t5-small", "shuf-def", "seen", "bleu") is None


def test_a_study_pools_its_seeds_and_resumes(run, tiny_run, cafes, file, tmp_path, monkeypatch):
    header, *rows = cafes.read_text().splitlines(keepends=True)
    file("data/train.csv", "".join([header, *rows[:12]]))
    test = file("data/test.csv", "".join([header, *rows[12:20]]))
    small = replace(
        ORDER,
        runs={"def": ORDER.runs["def"]},
        conditions={name: ORDER.conditions[name] for name in ("def-def", "def-shuf")},
        sections={"scores": Section(("bleu", "cider"), lambda example: "all")},
    )
    monkeypatch.setitem(running.STUDIES, "order", small)
    out, options = tmp_path / "out", ["--steps=1", "--seeds=2", "--data", test.parent]
    command = "study", "order", "--out", out, "--model", tiny_run.folder, *options
    status, printed, _ = run(*command)
    assert status == 0

    with (out / "scores.csv").open() as lines:
        reported = next(csv.DictReader(lines))
    files = sorted(out.glob("outputs/def-def-*"))
    texts = [json.loads(line)["text"] for path in files for line in path.read_text().splitlines()]
    expected = verbalize.score(
        texts, verbalize.read(test).examples * 2, metrics="bleu", protocol="e2e"
    )
    assert float(reported["score"]) == pytest.approx(expected.scores["bleu"], abs=0.005)
    assert "def-shuf minus def-def" in (out / "report.html").read_text()

    _, again, messages = run(*command)
    assert again == printed
    assert "Generating" not in messages
