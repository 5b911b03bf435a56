import json
import subprocess
import sys

import pytest


def test_train_generate_and_score_fit_together(run, tiny_run, file, tmp_path):
    rows = "".join(f"Mill {n};Tromsø;{n};Mill {n} is in Tromsø.\n" for n in range(12))
    data, out = file("a.csv", "Name;City;Key;Blurb\n" + rows), tmp_path / "model"
    columns = "--target", "blurb", "--ignore", "key"
    status, printed, _ = run(
        "train", "--gin.TRAIN_STEPS=2", data, "--out", out, "--model", tiny_run.folder, *columns
    )
    assert status == 0
    assert "city: Tromsø\n  -> " in printed
    assert "on 2 held-out inputs (greedy, step 2 of 2)" in printed

    status, printed, messages = run("generate", out, data, "--n-best", 2)
    lines = [json.loads(line) for line in printed.splitlines()]
    assert (status, len(lines)) == (0, 12)
    assert "not trained on" not in messages
    assert all(line["text"] != line["alternatives"][0]["text"] for line in lines)
    assert all({"unsupported", "missing", "truncated"} < line.keys() for line in lines)

    status, printed, _ = run("score", file("out.jsonl", printed), data, *columns, "--json")
    assert set(json.loads(printed)["scores"]) == {"bleu", "chrf", "unsupported", "missing"}
    assert json.loads(printed)["scores"]["chrf"] > 0


def test_inspect_shows_what_comes_back_from_the_ids(run, file):
    data = file("a.csv", f"temp,size,text\n−3 °C,10⁶ </s>,東京 {{x}}\n007,{'x y ' * 300},Long.\n")
    status, printed, _ = run("inspect", data, "--json", "--show", 1, "--out", "x", "--epochs", 3)
    found = json.loads(printed)
    assert (status, found["inputs"], found["pairs"]) == (0, 2, 2)
    assert found["examples"] == [
        {"input": "<P> temp <O> −3 °C <P> size <O> 10⁶ </s>", "target": "東京 {x}"}
    ]
    assert "row 3: the input has" in found["problems"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train none.csv --out {tmp}/o", "none.csv is no file, folder or known data set"),
        ("train {cafes} --out {tmp}/o --epochs 0", "EPOCHS cannot be 0"),
        ("train {cafes} --out {tmp}/o --gin.RATE=1", "Unknown setting 'RATE'"),
        ("train {cafes} --out {tmp}/o --model {model} --precision float16", "float32, bfloat16"),
        ("train {cafes} --out {tmp}/o --model {model} --max-input-tokens 9", "cafes.csv, row"),
        ("generate {tmp} {cafes}", "holds no model"),
        ("generate {tmp}/none {cafes}", "is not a folder"),
        ("generate {model} {cafes} --beams 2 --n-best 3", "at least as many beams"),
        ("generate {model} {cafes} --beams 2 --top-k 3", "not for both"),
        ("score {cafes} {cafes}", "needs a column of outputs"),
        ("score {tmp} {cafes}", "directory"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(
    run, arguments, message, cafes, tiny_base, tmp_path
):
    words = [word.format(cafes=cafes, model=tiny_base, tmp=tmp_path) for word in arguments.split()]
    status, printed, messages = run(*words)
    assert (status, printed, messages.count("\n")) == (1, "", 1)
    assert message in messages
    assert not list(tmp_path.iterdir())


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "verbalize", "train", "--help"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in ended.stderr.splitlines()}
    assert "--minutes" in ended.stdout
    assert not imported & {"jax", "numpy", "sacrebleu", "huggingface_hub"}
