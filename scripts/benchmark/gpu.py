"""Times training and greedy generation on one GPU, against transformers with torch.compile.

Weights and tokens are random, so nothing is downloaded. Lengths are spread as WebNLG's are. Each
contestant has its own process and is timed by the median of three passes, once all is compiled.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from verbalize.flax_models.sizes import T5_SIZES
from verbalize.methods.features import Features

OUTPUT_TOKENS = 32
Pass = Callable[[], object]


def random_batches(options: argparse.Namespace) -> list[list[Features]]:
    rng = np.random.default_rng(0)

    def example() -> Features:
        size = rng.gamma(3, 1 / 3)
        lengths = np.clip(size * rng.uniform(0.8, 1.2, 2) * (42, 31), 4, (176, 128)).astype(int)
        return Features(*(rng.integers(3, 32000, length).tolist() for length in lengths))

    return [[example() for _ in range(options.batch)] for _ in range(options.steps)]


def random_weights(config: Any) -> dict[str, Any]:
    from flax.traverse_util import unflatten_dict

    from verbalize.models.tensors import slots_of

    rng = np.random.default_rng(0)
    shapes = {path: slot.shape for path, slot in slots_of(config).items()}
    weights = {
        path: 0.02 * rng.standard_normal(shape, np.float32) for path, shape in shapes.items()
    }
    return unflatten_dict(weights, sep="/")


def train_verbalize(options: argparse.Namespace, attention: str) -> Pass:
    import jax

    from verbalize import Recipe
    from verbalize.methods.batches import pack
    from verbalize.training.layout import Layout
    from verbalize.training.learner import Learner
    from verbalize.training.row_shape import RowShape

    config, batches = T5_SIZES[options.size], random_batches(options)
    recipe = Recipe(precision="bfloat16", attention=attention, average_weights=False)
    recipe = recipe.updated({"microbatch_tokens": options.microbatch_tokens})
    shape = RowShape.fitting([each for batch in batches for each in batch])
    rows = max(len(pack(batch, shape)) for batch in batches)
    learner = Learner(Layout.over(jax.devices()[:1], config, recipe), recipe, shape, rows)
    state = learner.initial(random_weights(config))

    def run() -> None:
        nonlocal state
        for number, batch in enumerate(batches, start=1):
            state, _ = learner.step(state, pack(batch, shape), shape, number)
        jax.block_until_ready(state)

    return run


def generate_verbalize(options: argparse.Namespace) -> Pass:
    import jax

    from verbalize import Beam
    from verbalize.decoding.constraints import Writable
    from verbalize.decoding.engine import search_whole
    from verbalize.flax_models.frozen import freeze
    from verbalize.flax_models.t5 import T5

    config = T5_SIZES[options.size]
    variables = freeze(random_weights(config), jax.numpy.bfloat16)
    endless = Writable(np.arange(config.vocabulary_size) > 2)
    search = jax.jit(partial(search_whole, T5(config, jax.numpy.bfloat16), Beam(1), OUTPUT_TOKENS))
    sources = [
        {"encoder_input_tokens": padded(batch, 0, 0)} for batch in grouped_by_length(options)
    ]
    return lambda: jax.device_get([search(variables, source, endless) for source in sources])


def grouped_by_length(options: argparse.Namespace) -> list[list[Features]]:
    examples = [each for batch in random_batches(options) for each in batch]
    examples.sort(key=lambda each: len(each.source))
    return [examples[n : n + options.batch] for n in range(0, len(examples), options.batch)]


def padded(batch: list[Features], side: int, filler: int) -> np.ndarray:
    """To a multiple of 32, so that few shapes are compiled."""
    length = -(-max(len(each[side]) for each in batch) // 32) * 32
    return np.array([each[side] + [filler] * (length - len(each[side])) for each in batch])


def their_model(options: argparse.Namespace) -> Any:
    import torch
    import transformers

    ours = T5_SIZES[options.size]
    config = transformers.T5Config(
        d_model=ours.features,
        d_kv=ours.head_features,
        d_ff=ours.mlp_features,
        num_heads=ours.heads,
        num_layers=ours.encoder_layers,
        decoder_start_token_id=0,
    )
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return transformers.T5ForConditionalGeneration(config).to(device)


def train_transformers(options: argparse.Namespace, compiled: bool) -> Pass:
    import torch

    model, batches = their_model(options).train(), grouped_by_length(options)
    forward = torch.compile(model) if compiled else model
    # Its fastest optimiser. Its Adafactor waits for the device at every weight.
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    def run() -> float:
        for batch in batches:
            source, labels = (
                torch.tensor(padded(batch, *side), device=model.device)
                for side in [(0, 0), (1, -100)]
            )
            with torch.autocast(model.device.type, torch.bfloat16):
                loss = forward(source, source > 0, labels=labels, use_cache=False).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        return float(next(model.parameters()).detach().sum())  # Waits for the device.

    return run


def generate_transformers(options: argparse.Namespace, compiled: bool) -> Pass:
    import torch

    model = their_model(options).to(torch.bfloat16).eval()
    settings: dict[str, Any] = {"min_new_tokens": OUTPUT_TOKENS, "max_new_tokens": OUTPUT_TOKENS}
    if compiled:  # On a GPU, generate compiles its step when the cache is static.
        settings["cache_implementation"] = "static"
    sources = [torch.tensor(padded(batch, 0, 0)) for batch in grouped_by_length(options)]
    on_device = [source.to(model.device) for source in sources]
    return lambda: [model.generate(s, attention_mask=s > 0, **settings).cpu() for s in on_device]


CONTESTANTS: dict[str, Callable[[argparse.Namespace], Pass]] = {
    "training: verbalize": partial(train_verbalize, attention="plain"),
    "training: verbalize, fused attention": partial(train_verbalize, attention="fused"),
    "training: transformers": partial(train_transformers, compiled=False),
    "training: transformers, torch.compile": partial(train_transformers, compiled=True),
    "greedy: verbalize": generate_verbalize,
    "greedy: transformers": partial(generate_transformers, compiled=False),
    "greedy: transformers, torch.compile": partial(generate_transformers, compiled=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=T5_SIZES, default="small")
    parser.add_argument("--batch", type=int, default=512)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--microbatch-tokens", type=int)
    parser.add_argument("--only", default="", help="those whose name holds this")
    parser.add_argument("--contestant", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.contestant:
        run, seconds = CONTESTANTS[options.contestant](options), []
        for _ in range(4):
            began = time.perf_counter()
            run()
            seconds.append(time.perf_counter() - began)
        print(json.dumps(seconds))
        return
    print("| | Examples per second | First pass |\n|---|---|---|")
    for name in filter(lambda name: options.only in name, CONTESTANTS):
        command = [sys.executable, *sys.argv, "--contestant", name]
        ended = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if ended.returncode:
            print(f"| {name} | failed | |", flush=True)
            continue
        first, *later = json.loads(ended.stdout.splitlines()[-1])
        pace = options.batch * options.steps / np.median(later)
        print(f"| {name} | {pace:.1f} | {first:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
