"""The built-in trainer on tasks and mixtures."""

import json
import os
import subprocess
import sys
from functools import partial
from itertools import islice
from pathlib import Path

import pytest
import seqio
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import verbalize
from verbalize import Fact, Recipe
from verbalize.errors import DataError
from verbalize.methods.features import Featurizer
from verbalize.methods.pairs import Pair
from verbalize.methods.sources import facts_in
from verbalize.tasks import TaskData, task_data
from verbalize.training.job import Job
from verbalize.training.stream import Cursor

WORDS = st.text(min_size=1, max_size=8)


@given(st.lists(st.builds(Fact, st.text(max_size=3), WORDS, WORDS), min_size=1, max_size=4))
def test_facts_are_read_back_from_their_tokens(tiny_model, facts):
    source = Featurizer(tiny_model.vocabulary, 4096, 4096)(Pair(facts, "", "")).source
    assert facts_in(source, tiny_model.vocabulary) == tuple(facts)


@pytest.fixture
def foreign(register, tiny_spiece, file):
    """Adds a task that knows nothing of verbalize, and whose vocabulary lacks `ø`."""
    feature = seqio.Feature(seqio.SentencePieceVocabulary(str(file("spiece.model", tiny_spiece))))

    def add(name, texts, *more):
        def dataset(split, shuffle_files, seed=None):
            return tf.data.Dataset.from_tensor_slices({"inputs": texts, "targets": texts})

        steps = [seqio.preprocessors.tokenize, *more, seqio.preprocessors.append_eos]
        source = seqio.FunctionDataSource(dataset, ["train"])
        return seqio.TaskRegistry.add(name, source, {"inputs": feature, "targets": feature}, steps)

    return add


def test_a_task_of_ours_has_the_data_of_its_file(register, cafes):
    register()
    corpus = TaskData("cafes").corpus(None, Recipe())
    whole = verbalize.read(cafes)
    assert corpus.columns == whole.columns
    assert sorted((e.facts, e.references) for e in corpus.train + corpus.dev) == sorted(
        (e.facts, e.references) for e in whole.examples
    )


def test_a_resumed_run_draws_the_epochs_of_an_unbroken_one(register, tiny_model):
    register(order="shuffled_each_epoch")

    def steps(start):
        recipe = Recipe(batch_size=100)
        job = Job.prepare(TaskData("cafes").corpus(None, recipe), tiny_model, recipe)
        return job.stream.steps(start)

    assert next(steps(Cursor(2, 1))) == next(islice(steps(Cursor()), 5, None))
    corpus = TaskData("cafes").corpus(None, Recipe())
    first, second = ({pair.facts for pair in corpus.pairs_in(epoch)} for epoch in (0, 1))
    assert len(first & second) < 20
    assert set(map(frozenset, first)) == set(map(frozenset, second))


def test_a_mixture_keeps_its_rates_and_held_out_inputs_stay_out(foreign):
    foreign("north", [f"Bodø {n}" for n in range(300)])
    foreign("south", [f"Ghent {n}" for n in range(300)])
    seqio.MixtureRegistry.add("both", [("north", 3), ("south", 1)])
    corpus = TaskData("both").corpus(None, Recipe())
    pairs = [*corpus.pairs_in(0), *corpus.pairs_in(1)]
    assert 0.7 < sum(pair.text.startswith("Bodø") for pair in pairs) / len(pairs) < 0.8
    assert not {pair.facts for pair in pairs} & {example.facts for example in corpus.dev}


def test_a_mixture_never_trains_on_the_dev_inputs_of_one_of_its_tasks(register):
    register(), register("other", order="shuffled", seed=1)
    seqio.MixtureRegistry.add("both", ["cafes", "other"], default_rate=1)
    corpus = TaskData("both").corpus(None, Recipe())
    trained = {frozenset(pair.facts) for epoch in (0, 1) for pair in corpus.pairs_in(epoch)}
    assert len(corpus.dev) > 16
    assert not trained & {frozenset(example.facts) for example in corpus.dev}


def test_inputs_that_change_cannot_be_held_out(foreign):
    def scramble(example, seed):
        return example | {
            "inputs": tf.random.experimental.stateless_shuffle(example["inputs"], seed)
        }

    foreign(
        "noisy",
        [f"Mill {n} in Ghent" for n in range(30)],
        seqio.map_over_dataset(scramble, num_seeds=1),
    )
    with pytest.raises(DataError, match="change from epoch to epoch"):
        TaskData("noisy").corpus(None, Recipe())


def test_a_large_task_is_read_on_from_epoch_to_epoch(foreign, monkeypatch):
    monkeypatch.setattr(task_data, "MAX_EPOCH_PAIRS", 10)
    shorten = seqio.map_over_dataset(lambda each: each | {"targets": each["targets"][:-1]})
    foreign("large", texts := [f"Mill {n} in" for n in range(30)], shorten)
    corpus = TaskData("large").corpus([{"a": "b", "text": "c"}], Recipe())
    read = [pair.text for epoch in range(3) for pair in corpus.pairs_in(epoch)]
    assert sorted(read) == sorted(text.removesuffix("in") for text in texts)


def test_too_long_an_example_of_a_task_is_named(register):
    register()
    with pytest.raises(DataError, match=r"^SeqIO could not read cafes: \S+cafes.csv, row \d+: \d+"):
        TaskData("cafes").corpus(None, Recipe(max_input_tokens=10))


@pytest.mark.slow
def test_the_command_trains_on_a_task_from_the_users_own_tasks_py(tiny_base, cafes, file):
    module = file(
        "tasks.py",
        "import socket\nsocket.socket.connect = None  # Registering needs no network.\n"
        "import verbalize.tasks\n"
        f"verbalize.tasks.register('mine', '{cafes}', model='{tiny_base}')\n",
    )
    command = Path(sys.executable).with_name("verbalize")
    options = ["--task-module=tasks", "--model", tiny_base, "--steps=1", "--out=out"]
    environment = os.environ | {"XDG_CACHE_HOME": module.parent, "HF_HOME": module.parent}
    call = partial(subprocess.run, cwd=module.parent, env=environment, capture_output=True)
    trained = call([command, "train", "mine", *options], text=True)
    assert "on 144 pairs, with 16 inputs held out" in trained.stderr
    manifest = json.loads((module.parent / "out/verbalize.json").read_text())
    assert manifest["usage"]["columns"]["target"] == "text"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["verbalize_webnlg"], ", verbalize_webnlg_default, "),
        (["my-mix", "--task-module=./mine"], "Give a module's name without .py"),
        (["mine"], "To train on a SeqIO task, give --task-module."),
        (["mine", "--task-module=mine.py"], "Give a module's name without .py"),
        (["verbalize_webnlg_default", "--target=text"], "A task has no columns"),
        (["webnlg-2017"], "VERBALIZE_DATA is nowhere, which is no folder."),
        (["webnlg-2017", "--gin.BATCH_SIZE=%gin.REQUIRED"], "with --gin.BATCH_SIZE=VALUE"),
        (["webnlg-2017", "--gin_file=t5x_finetune.gin"], "If this one is for T5X"),
    ],
)
def test_what_is_missing_gets_one_message(run, arguments, message, monkeypatch, tmp_path):
    monkeypatch.setenv("VERBALIZE_DATA", "nowhere")
    status, _, messages = run("train", *arguments, "--out", tmp_path / "out")
    assert (status, messages.count("\n")) == (1, 1)
    assert message in messages


def test_a_missing_extra_gets_one_message():
    program = "import sys; sys.modules['seqio'] = None\nfrom verbalize.cli.main import main\nmain()"
    command = [sys.executable, "-c", program, "inspect", "verbalize_webnlg_default"]
    messages = subprocess.run(command, capture_output=True, text=True).stderr
    assert messages.startswith("Error: SeqIO tasks need verbalize's seqio extra.")
    assert messages.endswith('pip install ".[seqio]"\n')
