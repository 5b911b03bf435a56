"""Unmodified T5X on our recipes. `test_tasks.py` pins the interface where T5X is absent."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

import verbalize
from verbalize.models.loading import load_model

pytestmark = pytest.mark.skipif(find_spec("t5x") is None, reason="T5X is not installed.")

SETTINGS = {"BATCH_SIZE": 144, "DROPOUT_RATE": 0.0, "PRECISION": "float32"}  # An epoch a step.


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tiny_run, cafes):
    folder = tmp_path_factory.mktemp("t5x")
    verbalize.export(tiny_run.folder, folder / "base", "t5x")
    registration = f"verbalize.tasks.register('cafes', '{cafes}', model='{folder}/base')"
    (folder / "tasks.py").write_text(f"import verbalize.tasks\n{registration}\n")
    return folder


def t5x(folder, script, recipe, **macros):
    macros = {
        "BASE_MODEL": f"{folder}/base",
        "MIXTURE_OR_TASK_NAME": "cafes",
        "MIXTURE_OR_TASK_MODULE": "tasks",
        "PRECISION": "float32",
    } | macros
    recipes = Path(verbalize.__file__).parent / "gin"
    options = [f"--gin_search_paths={recipes}", *(f"--gin_file={file}" for file in recipe.split())]
    options += [f"--gin.{name}={value!r}" for name, value in macros.items() if value is not None]
    command = [sys.executable, "-m", f"t5x.{script}", *options]
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr[-3000:]


@pytest.fixture(scope="module")
def trained(folder):
    """Two steps, and a third after a restart."""
    for steps in 2, 3:
        places = {
            "MODEL_DIR": f"{folder}/run",
            "INITIAL_CHECKPOINT_PATH": f"{folder}/base/checkpoint_0",
        }
        whole_epochs = {"train/utils.DatasetConfig.shuffle": False, "NUM_MICROBATCHES": 4}
        often = {"TRAIN_STEPS": steps, "EVAL_PERIOD": 1, "EVAL_STEPS": 1, "EVAL_BATCH_SIZE": 16}
        t5x(folder, "train", "t5x_finetune.gin", **SETTINGS | places | whole_epochs | often)
    return folder / "run"


def test_both_runners_take_the_same_steps(trained, folder, cafes):
    bindings = [f"{name}={value!r}" for name, value in SETTINGS.items()]
    recipe = verbalize.read_recipe("order_paper.gin", bindings=bindings, model=folder / "base")
    verbalize.train(cafes, folder / "ours", recipe, steps=3, eval_period=3)
    ours = EventAccumulator(str(folder / "ours/curves")).Reload().Scalars("train/loss")
    theirs = EventAccumulator(str(trained / "train")).Reload().Tensors("loss")
    losses = [make_ndarray(event.tensor_proto) for event in theirs]
    np.testing.assert_allclose(losses, [event.value for event in ours], rtol=1e-5)
    start, end, their_end = (
        ravel_pytree(load_model(path).params)[0]
        for path in (folder / "base", folder / "ours", trained / "checkpoint_3")
    )
    # By norm, since rounding can put a single ReLU on the other side of zero.
    assert np.linalg.norm(their_end - end) < 0.01 * np.linalg.norm(end - start)


def test_t5x_evaluates_and_infers_what_we_generate(trained, folder, tiny_run):
    checkpoint, dev = trained / "checkpoint_3", [example for example, _ in tiny_run.held_out]
    texts = [
        o.text
        for o in verbalize.load(checkpoint, "float32").generate(
            dev, verbalize.Beam(1), revise=False
        )
    ]
    given = {"CHECKPOINT_PATH": str(checkpoint), "utils.DatasetConfig.split": "validation"}
    t5x(folder, "eval", "t5x_eval.gin", EVAL_OUTPUT_DIR=f"{folder}/eval", **given)
    scores = json.loads((folder / "eval/inference_eval/cafes-metrics.jsonl").read_text())
    assert scores["bleu"] == pytest.approx(verbalize.score(texts, dev).scores["bleu"])
    t5x(folder, "infer", "t5x_infer.gin", INFER_OUTPUT_DIR=f"{folder}/infer", **given)
    lines = next(folder.glob("infer/cafes-predict.jsonl*")).read_text().splitlines()
    assert [json.loads(line)["prediction"] for line in lines] == texts


def two_steps(folder, recipe, data, model=None, **macros):
    """Returns the trained model, and any scores on two dev inputs."""
    read = verbalize.read_recipe(recipe)
    options = {"data": data, "recipe": read} if data else {}
    verbalize.export(model or read.model, folder / "base", "t5x", **options)
    places = {
        "MODEL_DIR": f"{folder}/run",
        "INITIAL_CHECKPOINT_PATH": f"{folder}/base/checkpoint_0",
    }
    usual = dict.fromkeys(["MIXTURE_OR_TASK_NAME", "MIXTURE_OR_TASK_MODULE"])
    few = dict.fromkeys(
        ["BATCH_SIZE", "EVAL_BATCH_SIZE", "EVALUATOR_NUM_EXAMPLES", "TRAIN_STEPS"], 2
    )
    often = {"EVAL_PERIOD": 2, "EVAL_STEPS": 1}
    t5x(folder, "train", f"t5x_finetune.gin {recipe}", **places | usual | few | often | macros)
    start, end = load_model(folder / "base"), load_model(folder / "run/checkpoint_2")
    moved = np.abs(ravel_pytree(end.params)[0] - ravel_pytree(start.params)[0])
    assert 0 < np.median(moved) < 0.01
    files = folder.glob("run/inference_eval/*-metrics.jsonl")
    return end, next((json.loads(file.read_text().splitlines()[-1]) for file in files), {})


@pytest.mark.parametrize("model", ["gru", "transformer", "gpt", "gpt2", "t5"])
def test_t5x_trains_each_entailment_recipe_on_snli(model, real_data, tmp_path):
    trained, scores = two_steps(tmp_path, f"entailment_{model}.gin", "snli")
    assert {"bleu", "copies"} <= scores.keys()
    assert trained.usage.columns.input == "premise"


@pytest.mark.parametrize(
    ("recipe", "input"),
    [
        ("lattice", "lattice"),
        ("lattice_baseline", "facts"),
        ("lattice_multi_source", "multi_source"),
    ],
)
def test_t5x_trains_each_lattice_recipe_on_enja(recipe, input, real_data, tmp_path):
    trained, scores = two_steps(tmp_path, f"{recipe}.gin", "enja")
    assert "bleu" in scores
    assert (trained.usage.method.input, bool(trained.paraphraser)) == (input, input != "facts")


def test_t5x_trains_on_tables(real_data, tmp_path):
    trained, scores = two_steps(tmp_path, "twt.gin", None)
    assert "fact_coverage" in scores
    assert len(trained.usage.method.techniques) == 4


@pytest.mark.parametrize(
    ("recipe", "model"),
    [
        ("gsg_mlm.gin", "google-t5/t5-small"),
        ("gsg_stochastic.gin", "new:pegasus-base,features=24,mlp_features=24,layers=1"),
    ],
)
def test_t5x_trains_on_documents(recipe, model, real_data, tmp_path):
    data = str(real_data / "documents/wikinews")
    trained, _ = two_steps(tmp_path, recipe, data, model, T5X_DATA=data, LEARNING_RATE=0.001)
    assert trained.usage.method.input == "document"


def test_t5x_trains_on_summaries(real_data, tmp_path):
    assert "rougeL" in two_steps(tmp_path, "summarize.gin", None)[1]
