"""The real command on meshes of simulated devices, and as a job of two processes."""

import os
import re
import socket
import subprocess
import sys
from functools import partial

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from verbalize import Beam, Columns, Recipe
from verbalize.decoding.constraints import Writable
from verbalize.decoding.engine import search_whole
from verbalize.errors import SettingError
from verbalize.flax_models.frozen import freeze
from verbalize.flax_models.sizes import T5_SIZES
from verbalize.flax_models.t5 import T5
from verbalize.training.corpus import Corpus
from verbalize.training.job import Job
from verbalize.training.layout import Layout, fsdp_shards_for
from verbalize.training.learner import Learner
from verbalize.training.stream import Cursor

DIE_AT_THIRD_STEP = """
import os, signal
from verbalize.training.learner import Learner
step = Learner.step
def dying(self, state, rows, shape, number, *more):
    if number == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return step(self, state, rows, shape, number, *more)
Learner.step = dying
"""


@pytest.fixture(scope="module")
def start(tiny_run, cafes):
    started = []

    def start(out, *options, devices=1, before="", data=cafes, more=()):
        program = f"{before}\nfrom verbalize.cli.main import main\nmain()"
        arguments = [data, "--out", out, "--model", tiny_run.folder, "--precision=float32"]
        arguments += ["--steps=4", "--gin.BATCH_SIZE=45", "--gin.CHECKPOINT_MINUTES=0", *options]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
        if address := next((o[14:] for o in options if o.startswith("--coordinator=")), None):
            environment["JAX_COORDINATOR_BIND_ADDRESS"] = address
        command = [sys.executable, "-c", program, "train", *arguments, *more]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, text=True, env=environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()


def finish(process, status=0):
    printed, messages = process.communicate(timeout=400)
    assert process.returncode == status, messages
    return printed, messages


def start_pair(start, out, *options, second=None):
    with socket.create_server(("127.0.0.1", 0)) as free:
        job = [f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--processes=2", *options]
    return (
        start(out, *job, "--process=0", devices=2),
        start(out, *job, "--process=1", devices=2, **second or {}),
    )


@pytest.fixture(scope="module")
def assert_like_one_device(start, tmp_path_factory):
    alone = tmp_path_factory.mktemp("alone")
    expected, _ = finish(start(alone))

    def losses(folder):
        events = EventAccumulator(str(folder / "curves")).Reload().Scalars("train/loss")
        return {event.step: event.value for event in events}

    def check(out, printed):
        assert losses(out) == pytest.approx(losses(alone), rel=1e-5)
        assert printed.replace(str(out), str(alone)).endswith(expected)
        theirs = load_file(alone / "weights.safetensors")
        for name, tensor in load_file(out / "weights.safetensors").items():
            np.testing.assert_allclose(tensor, theirs[name], atol=1e-4)

    return check


@pytest.mark.slow
def test_a_run_moves_between_meshes_and_ends_as_on_one_device(
    start, tmp_path, assert_like_one_device
):
    dying = partial(start, tmp_path, before=DIE_AT_THIRD_STEP)
    assert "8 CPUs (data 8, fsdp 1, tensor 1)" in finish(dying(devices=8), -9)[1]
    mesh = "--gin.FSDP_SHARDS=2", "--gin.TENSOR_SHARDS=2", "--gin.REMAT=True"
    printed, messages = finish(start(tmp_path, *mesh, "--gin.MICROBATCH_TOKENS=500", devices=8))
    assert re.search(r"data 2, fsdp 2, tensor 2\)\.\nResuming from step 2\.", messages)
    assert_like_one_device(tmp_path, printed)


@pytest.mark.slow
def test_two_processes_survive_the_death_of_one(start, tmp_path, assert_like_one_device):
    dying = {"before": DIE_AT_THIRD_STEP}
    survivor, killed = start_pair(start, tmp_path, "--gin.FSDP_SHARDS=4", second=dying)
    finish(killed, -9)
    survivor.kill()  # As a scheduler does.
    survivor.wait()
    assert len(list(tmp_path.glob("checkpoints/*/arrays/ocdbt.process_*"))) == 2

    leader, follower = start_pair(start, tmp_path, "--gin.FSDP_SHARDS=2", "--gin.TENSOR_SHARDS=2")
    printed, messages = finish(leader)
    assert "Resuming from step 2." in messages
    assert "BLEU" not in finish(follower)[0]
    assert_like_one_device(tmp_path, printed)


def test_a_mistake_on_one_host_ends_all_with_a_message(start, tmp_path):
    leader, follower = start_pair(start, tmp_path, second={"data": "absent.csv"})
    assert "Error: Another process of this job has failed" in finish(leader, 1)[1]
    assert "Error: absent.csv is no file" in finish(follower, 1)[1]


@pytest.mark.slow
def test_hosts_with_other_limits_are_refused_at_once(start, tmp_path):
    for process in start_pair(start, tmp_path, second={"more": ["--steps=9"]}):
        assert "Error: The job's processes differ" in finish(process, 1)[1]


def test_shards_must_divide_the_devices(tiny_model):
    with pytest.raises(SettingError, match="is 2, but must divide the number of devices, 1"):
        Layout.over(jax.devices(), tiny_model.config, Recipe(tensor_shards=2))


def test_weights_are_sharded_only_as_far_as_memory_demands():
    shards = [fsdp_shards_for(config, 8, 1, memory=16 * 2**30) for config in T5_SIZES.values()]
    assert shards == [1, 1, 2, 8, 8]


@pytest.mark.parametrize("platform", ["tpu", "cuda"])
def test_a_step_and_a_search_lower_for_accelerators_without_the_host(platform, tiny_model, cafes):
    recipe = Recipe(precision="bfloat16", microbatch_tokens=700, remat=True)
    job = Job.prepare(Corpus.read(cafes, None, Columns(), 0), tiny_model, recipe)
    layout = Layout.over(jax.devices(), tiny_model.config, recipe)
    learner = Learner(layout, recipe, job.stream.shape, job.stream.step_rows)
    step = next(job.stream.steps(Cursor()))
    search = jax.jit(partial(search_whole, T5(tiny_model.config, "bfloat16"), Beam(4), 32)).trace(
        freeze(tiny_model.params, "bfloat16"),
        {"encoder_input_tokens": np.ones((8, 16), np.int32)},
        Writable.of(tiny_model.vocabulary, tiny_model.config.vocabulary_size),
    )
    for traced in learner.trace(step.rows, step.shape), search:
        program = traced.lower(lowering_platforms=(platform,)).as_text()
        assert "stablehlo.while" in program  # The loop over microbatches, or over tokens.
        assert not re.search(r"callback|infeed|outfeed|stablehlo\.(send|recv)|xf64", program)
