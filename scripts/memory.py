"""Estimates the memory that a training step of 512 WebNLG examples needs on each of 8 devices.

It compiles the step without weights and without an accelerator, and prints the compiler's figures.
"""

import argparse
import math
from pathlib import Path
from typing import Any

import jax
from jax.experimental.topologies import get_topology_desc

import verbalize
from verbalize.flax_models.sizes import T5_SIZES
from verbalize.methods.features import Featurizer
from verbalize.models.locating import load_vocabulary
from verbalize.training.corpus import Corpus
from verbalize.training.layout import Layout
from verbalize.training.learner import Learner
from verbalize.training.stream import Cursor, Stream

DEVICES = 8


def gibibytes(devices: list[Any], size: str, recipe: verbalize.Recipe) -> tuple[float, float]:
    """Those of the state, and those of the whole step."""
    corpus = Corpus.read("webnlg-2017", None, verbalize.Columns(), recipe.seed)
    featurizer = Featurizer(load_vocabulary(recipe.model), 512, 512)
    stream = Stream(corpus.pairs_in, featurizer, [], recipe)
    layout = Layout.over(devices, T5_SIZES[size], recipe)
    learner = Learner(layout, recipe, stream.shape, stream.step_rows)
    step = next(stream.steps(Cursor()))
    used = learner.trace(step.rows, step.shape).lower().compile().memory_analysis()
    fresh_output = used.output_size_in_bytes - used.alias_size_in_bytes
    total = used.argument_size_in_bytes + used.temp_size_in_bytes + fresh_output
    return used.argument_size_in_bytes / 2**30, total / 2**30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=T5_SIZES)
    parser.add_argument("settings", nargs="*", metavar="NAME=VALUE")
    parser.add_argument(
        "--gpu",
        type=Path,
        help="XLA's description of a GPU. Without it, the CPU's compiler is used.",
    )
    arguments = parser.parse_args()
    jax.config.update("jax_num_cpu_devices", DEVICES)
    devices = jax.devices("cpu")
    if arguments.gpu:
        options = {"target_config": arguments.gpu.read_text(), "topology": f"1x1x{DEVICES}"}
        devices = get_topology_desc("gpus", "cuda", **options).devices
    usual = ["PRECISION=bfloat16", "MICROBATCH_TOKENS=8192", "FSDP_SHARDS=1"]
    recipe = verbalize.read_recipe("order_paper.gin", bindings=usual + arguments.settings)
    if recipe.attention == "fused":
        parser.error("cuDNN's kernel cannot be compiled without a GPU.")
    state, total = (math.ceil(10 * n) / 10 for n in gibibytes(devices, arguments.size, recipe))
    print(f"| {arguments.size} | {' '.join(arguments.settings)} | {state} GiB | {total} GiB |")


if __name__ == "__main__":
    main()
