"""Runs of the real command that are killed, interrupted or starved of disk."""

import os
import subprocess
import sys

import pytest

SIGNAL_AT_CALL = """
import itertools, os, signal
import {module} as module
calls, real = itertools.count(1), module.{function}
def hook(*args, **kwargs):
    if {condition} and next(calls) == {call}:
        os.kill(os.getpid(), signal.{signal})
    return real(*args, **kwargs)
module.{function} = hook
"""
FILE_SIZE_LIMIT = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))"


def signal_at(module, function, call, signal="SIGKILL", condition="True"):
    return SIGNAL_AT_CALL.format(**locals())


@pytest.fixture(scope="module")
def train(tiny_base, cafes):
    def train(out, *options, before="", **environment):
        program = f"{before}\nfrom verbalize.cli.main import main\nmain()"
        arguments = [cafes, "--out", out, "--model", tiny_base, "--order", "shuffled_each_epoch"]
        arguments += ["--steps=8", "--gin.EVAL_PERIOD=3", "--gin.CHECKPOINT_MINUTES=0", *options]
        command = [sys.executable, "-c", program, "train", *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)

    return train


@pytest.mark.slow
def test_a_run_that_meets_every_mishap_ends_like_an_unbroken_one(train, tmp_path):
    unbroken, out = train(tmp_path / "unbroken"), tmp_path / "out"
    assert unbroken.returncode == 0, unbroken.stderr

    whole_checkpoint = "str(args[1]).endswith('checkpoints/2')"
    in_mid_checkpoint = train(out, before=signal_at("os", "rename", 1, condition=whole_checkpoint))
    assert in_mid_checkpoint.returncode == -9

    full_disk = train(out, before=FILE_SIZE_LIMIT)
    assert full_disk.returncode == 1
    assert "Resuming from step 1." in full_disk.stderr
    assert "free some space" in full_disk.stderr

    whole_weights = "str(args[1]).endswith('weights.safetensors')"
    in_mid_model = train(out, before=signal_at("os", "replace", 1, condition=whole_weights))
    assert in_mid_model.returncode == -9

    ctrl_c = train(out, before=signal_at("verbalize.training.learner", "collate", 2, "SIGINT"))
    assert ctrl_c.returncode == 130
    assert "Saved at step 5." in ctrl_c.stderr

    resumed = train(out)
    assert "Resuming from step 5." in resumed.stderr
    assert resumed.stdout.replace("/out.", "/unbroken.") == unbroken.stdout
    first, second = (tmp_path / name / "weights.safetensors" for name in ("out", "unbroken"))
    assert first.read_bytes() == second.read_bytes()


def test_a_second_process_finds_the_search_compiled(tiny_run, cafes, tmp_path):
    def generate():
        rows = cafes.with_name("new-cafes.csv")
        command = [sys.executable, "-m", "verbalize", "generate", tiny_run.folder, rows]
        printed = subprocess.check_output(command, env=os.environ | {"XDG_CACHE_HOME": tmp_path})
        return printed, {p: p.stat().st_mtime_ns for p in tmp_path.rglob("jit__run*-cache")}

    first, second = generate(), generate()
    assert first[1]
    assert first == second
