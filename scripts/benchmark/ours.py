"""verbalize's side of the benchmark. `finished` is the end of the first pass, which compiles."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import jax

import verbalize
from verbalize import machine
from verbalize.models.loading import load_model
from verbalize.training.corpus import Corpus
from verbalize.training.job import Job
from verbalize.training.layout import Layout
from verbalize.training.learner import Learner
from verbalize.training.stream import Cursor


def train(work: dict[str, Any]) -> dict[str, Any]:
    examples = [
        verbalize.Example(tuple(verbalize.Fact(*fact) for fact in facts), (text,))
        for facts, text, *_ in work["pairs"]
    ]
    # Each of the defaults would change the work.
    return timed_epoch(examples, verbalize.Recipe(substitution=0, renaming=0, order="file"))


def timed_epoch(examples: list[verbalize.Example], recipe: verbalize.Recipe) -> dict[str, Any]:
    machine.prepare()
    job = Job.prepare(Corpus(examples, [], verbalize.Columns()), load_model(recipe.model), recipe)
    layout = Layout.over(jax.devices(), job.model.config, recipe)
    learner = Learner(layout, recipe, job.stream.shape, job.stream.step_rows)
    state = learner.initial(job.model.params)
    ends = []
    for number, step in enumerate(job.stream.steps(Cursor()), start=1):
        state, _ = learner.step(state, step.rows, step.shape, number)
        jax.block_until_ready(state)  # As the trainer waits for each loss.
        if step.following.epoch > len(ends):
            ends.append(time.time())
        if len(ends) == 2:
            break
    return {"finished": ends[0], "seconds": ends[1] - ends[0]}


def generate(work: dict[str, Any], beams: str) -> dict[str, Any]:
    generator, strategy = verbalize.load(work["model"]), verbalize.Beam(int(beams))
    generator.generate("webnlg-2017:test", strategy, order="file", revise=False)
    finished = time.time()
    texts = [
        output.text
        for output in generator.generate("webnlg-2017:test", strategy, order="file", revise=False)
    ]
    return {"finished": finished, "seconds": time.time() - finished, "texts": texts}


if __name__ == "__main__":
    folder, task, *options = sys.argv[1:]
    result = globals()[task](json.loads(Path(folder, "work.json").read_text()), *options)
    print(json.dumps(result | {"name": f"verbalize, JAX {jax.__version__}"}))
