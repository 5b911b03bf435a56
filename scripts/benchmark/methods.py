"""Times what each method adds to its plain counterpart. The two take turns, so drift hits both.

techniques DATA      training on tables, with TWT's four techniques and without
lattice DATA         training on lattices, and on the sentences alone
revision MODEL DATA  the default generation, and plain beam search
suggestions MODEL    the wait for a continuation, once a table of 20 rows is encoded
"""

import argparse
import time
from collections.abc import Iterator

import jax
import numpy as np

import verbalize
from verbalize import machine
from verbalize.training.data import corpus_of
from verbalize.training.job import Job
from verbalize.training.layout import Layout
from verbalize.training.learner import Learner
from verbalize.training.starting import starting_model
from verbalize.training.stream import Cursor

STEPS, INPUTS, ROWS = 12, 320, 20


def timed_steps(data: str, recipe: verbalize.Recipe) -> Iterator[tuple[float, int, int]]:
    """The seconds, examples and tokens of each."""
    corpus = corpus_of(data, None, verbalize.Columns(), recipe)
    job = Job.prepare(corpus, starting_model(recipe, corpus.train), recipe)
    layout = Layout.over(jax.devices(), job.model.config, job.recipe)
    learner = Learner(layout, job.recipe, job.stream.shape, job.stream.step_rows)
    state, began = learner.initial(job.model.params), time.perf_counter()
    for number, step in enumerate(job.stream.steps(Cursor()), start=1):
        state, _ = jax.block_until_ready(learner.step(state, step.rows, step.shape, number))
        tokens = sum(sum(each.lengths) for row in step.rows for each in row)
        yield time.perf_counter() - began, step.examples, tokens
        began = time.perf_counter()


def training(data: str, gin_file: str, plain: dict[str, str]) -> None:
    runs = (timed_steps(data, verbalize.read_recipe(gin_file, **own)) for own in (plain, {}))
    turns = [turn for _, *turn in zip(range(1 + STEPS), *runs, strict=False)]
    print("| | Examples per second | Tokens per second |\n|---|---|---|")
    sums = np.sum(turns[1:], axis=0)  # The first turn compiles.
    for name, (seconds, examples, tokens) in zip(("Plain", gin_file), sums, strict=True):
        print(f"| {name} | {examples / seconds:.2f} | {tokens / seconds:.0f} |")


def revision(model: str, data: str) -> None:
    generator, examples = verbalize.load(model), verbalize.read(data).examples
    examples = examples[:: 1 + len(examples) // INPUTS]
    for revise in True, False, True:  # The first compiles.
        began = time.perf_counter()
        generator.generate(examples, revise=revise)
        print(f"revise={revise}: {time.perf_counter() - began:.1f} s for {len(examples)} inputs")


def suggestions(model: str) -> None:
    generator, waits = verbalize.load(model), []
    examples = verbalize.read("fetaqa:test").examples
    for example in [each for each in examples if each.table and len(each.table.rows) == ROWS][:12]:
        assert example.table
        words = example.references[0].split()
        for count in range(2, len(words), 3):
            prefix = f"{' '.join(words[:count])} "
            generator.complete(example.table, prefix)  # Encodes the table.
            began = time.perf_counter()
            output = generator.complete(example.table, prefix)
            tokens = len(generator.vocabulary.encode(output.continuation))
            waits.append((1000 * (time.perf_counter() - began), tokens))
    milliseconds, tokens = np.transpose(waits)
    slope, start = np.polyfit(tokens, milliseconds, 1)
    print(
        f"{len(waits)} prefixes: median {np.median(milliseconds):.0f} ms for "
        f"{np.median(tokens):.0f} tokens, or {start:.0f} ms and {slope:.1f} ms a token. "
        f"{np.mean(milliseconds < 150):.0%} take under 150 ms."
    )


CONTESTS = {
    "techniques": lambda data: training(data, "twt.gin", {"techniques": "none"}),
    "lattice": lambda data: training(data, "lattice.gin", {"input": "facts"}),
    "revision": revision,
    "suggestions": suggestions,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("contest", choices=CONTESTS)
    parser.add_argument("given", nargs="+", metavar="DATA_OR_MODEL")
    arguments = parser.parse_args()
    machine.prepare()
    CONTESTS[arguments.contest](*arguments.given)
