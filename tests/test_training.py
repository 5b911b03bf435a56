import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import verbalize
from verbalize import Beam
from verbalize.errors import ModelError, TrainingError, VerbalizeError
from verbalize.metrics.scorer import Measurement
from verbalize.models.folder import save_model

ROWS = [{"name": f"Mill {n}", "city": "Ghent", "text": f"Mill {n} is in Ghent."} for n in range(12)]


@pytest.fixture
def train(tiny_base, tmp_path):
    def train(out="out", data=ROWS, **settings):
        settings = {"model": str(tiny_base), "batch_size": 4, "steps": 1} | settings
        return verbalize.train(data, tmp_path / out, **settings)

    return train


def weights(trained):
    return (trained.folder / "weights.safetensors").read_bytes()


def test_a_tiny_model_learns_and_its_folder_stands_alone(tiny_run, tmp_path):
    assert tiny_run.scores["bleu"] > 15
    for name in "verbalize.json", "weights.safetensors", "spiece.model":
        shutil.copy(tiny_run.folder / name, tmp_path)
    examples, texts = zip(*tiny_run.held_out, strict=True)
    outputs = verbalize.load(tmp_path).generate(examples, Beam(1), revise=False)
    assert [output.text for output in outputs] == list(texts)
    assert verbalize.score(outputs, examples, metrics="bleu,chrf").scores == tiny_run.scores


def test_tensorboard_reads_the_curves(tiny_run):
    events = EventAccumulator(str(tiny_run.folder / "curves")).Reload()
    losses = events.Scalars("train/loss")
    assert [event.step for event in losses] == list(range(1, 301))
    assert losses[-1].value < losses[0].value / 4
    assert events.Scalars("dev/bleu")[-1].value == pytest.approx(tiny_run.scores["bleu"])


def script_dev_bleu(monkeypatch, *bleus):
    remaining = iter(bleus)

    monkeypatch.setattr(Measurement, "scores", property(lambda _: {"bleu": next(remaining)}))


def test_three_steps_and_three_more_equal_six(train, monkeypatch):
    script_dev_bleu(monkeypatch, 9, 5, 9)
    unbroken = train("unbroken", steps=6, order="shuffled_each_epoch")
    assert weights(train("extended", steps=3, order="shuffled_each_epoch")) != weights(unbroken)
    extended = train("extended", steps=np.int64(6), order="shuffled_each_epoch")
    assert weights(extended) == weights(unbroken)
    assert replace(extended, folder=None) == replace(unbroken, folder=None)


def test_extending_a_run_never_makes_its_model_worse(train, monkeypatch):
    script_dev_bleu(monkeypatch, 9, 5, 7)
    first = weights(train(steps=2))
    assert weights(train(steps=3)) == first
    assert weights(extended := train(steps=4)) == first
    assert (extended.steps, extended.best_step) == (4, 2)


def test_the_best_weights_are_kept_and_patience_ends_the_run(train, monkeypatch):
    script_dev_bleu(monkeypatch, 50, 55, 50, 55, 54, 55, 53, 60)
    two_epochs = train("two", epochs=2, steps=None, min_eval_steps=1)
    train("patient", epochs=3, steps=None, min_eval_steps=1, patience=3)
    patient = train("patient", steps=None, min_eval_steps=1, patience=3)
    assert (patient.steps, patient.best_step, patient.scores) == (15, 6, {"bleu": 55})
    assert weights(patient) == weights(two_epochs)


def test_any_metric_chooses_the_weights_and_a_lower_ter_is_better(train, monkeypatch):
    assert list(train("real", dev_metric="cider").scores) == ["cider", "bleu", "chrf"]
    with pytest.raises(VerbalizeError, match="needs a checkpoint"):
        train("refused", dev_metric="bleurt")
    remaining = iter([60, 40, 50])
    monkeypatch.setattr(Measurement, "scores", property(lambda _: {"ter": next(remaining)}))
    trained = train(dev_metric="ter", steps=None, eval_period=1, patience=1)
    assert (trained.steps, trained.best_step) == (3, 2)


def test_a_time_limit_ends_the_run(train):
    assert train(steps=None, minutes=1e-6).steps == 1


def test_another_runs_folder_is_never_overwritten(train, file, tmp_path):
    before = weights(first := train())
    with pytest.raises(ModelError, match=r"another run, with LEARNING_RATE 0\.002, not 0\.1"):
        train(learning_rate=0.1)
    with pytest.raises(ModelError, match="another run, with other data"):
        train(data=ROWS[1:])
    with pytest.raises(ModelError, match="another run, with other starting weights"):
        train(model=first.folder)
    with FileLock(first.folder / ".lock"), pytest.raises(ModelError, match="Another process"):
        train(steps=2)
    shutil.rmtree(first.folder / "checkpoints")
    with pytest.raises(ModelError, match="no checkpoint to resume from"):
        train()
    assert weights(first) == before

    file("mine/notes.txt", "")
    with pytest.raises(ModelError, match="not an empty folder"):
        train("mine")
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["notes.txt"]


def test_a_full_disk_is_noticed_before_a_checkpoint_is_begun(train, monkeypatch):
    before = weights(first := train())
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(TrainingError, match="needs 1 MB of free space"):
        train(steps=2)
    assert weights(first) == before


def test_a_non_finite_loss_stops_the_run(train, tiny_model, tmp_path):
    broken = jax.tree.map(lambda x: x * np.float32("inf"), tiny_model.params)
    (tmp_path / "broken").mkdir()
    save_model(replace(tiny_model, params=broken), tmp_path / "broken")
    with pytest.raises(TrainingError, match="The loss became nan at step 1"):
        train(model=str(tmp_path / "broken"))
    assert not (tmp_path / "out/weights.safetensors").exists()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("weights.safetensors", lambda old: old[:-9], "damaged"),
        ("spiece.model", lambda old: old[:-3], "damaged"),
        ("verbalize.json", lambda old: old[:-9], "damaged"),
        ("verbalize.json", lambda old: json.dumps({"format_version": 2}).encode(), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_folder_is_explained(tiny_base, tmp_path, name, damage, message):
    folder = shutil.copytree(tiny_base, tmp_path / "copy")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(ModelError, match=message):
        verbalize.load(folder)
