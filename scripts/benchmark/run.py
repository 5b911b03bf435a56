"""Times verbalize, transformers and CTranslate2 on the same WebNLG work, a process for each.

python scripts/benchmark/run.py MODEL, where MODEL is a T5-small trained on webnlg-2017.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict
from safetensors.numpy import save_file

import verbalize
from verbalize.methods.features import Featurizer
from verbalize.methods.pairs import pair_of, pairs_of
from verbalize.models.loading import load_model
from verbalize.models.locating import locate
from verbalize.models.model import Model
from verbalize.models.tensors import slots_of

HERE = Path(__file__).parent
BASE = "google-t5/t5-small"
BATCH = 32


def grouped_by_length(pairs: list[Any], length: Callable[[Any], int], batches: int) -> list[Any]:
    """As transformers' group_by_length: 50 batches' worth, sorted. Evenly spaced ones are timed."""
    drawn = [pairs[i] for i in np.random.default_rng(0).choice(len(pairs), 50 * BATCH, False)]
    drawn.sort(key=length)
    starts = [BATCH * int((n + 0.5) * 50 / batches) for n in range(batches)]
    return [pair for start in starts for pair in drawn[start : start + BATCH]]


def write_work(model: Model, path: Path, folder: Path, batches: int) -> None:
    """The peers get token ids and the same weights, so only verbalize spends time on text."""
    featurizer = Featurizer(model.vocabulary, 512, 512)
    pairs = pairs_of(verbalize.read("webnlg-2017:train").examples)
    timed = grouped_by_length(pairs, lambda pair: sum(featurizer(pair).lengths), batches)
    inputs = verbalize.read("webnlg-2017:test").examples
    work = {
        "base": BASE,
        "model": str(path),
        "batch": BATCH,
        "pairs": timed,
        "features": [featurizer(pair)[:2] for pair in timed],
        "sources": [featurizer(pair_of(each)).source for each in inputs],
        "limit": model.usage.max_output_tokens,
    }
    (folder / "work.json").write_text(json.dumps(work))
    params = flatten_dict(model.params, sep="/")
    tensors = {
        f"{slot.hugging_face}.weight": np.ascontiguousarray(
            params[name] if slot.hugging_face == "shared" else params[name].T
        )
        for name, slot in slots_of(model.config).items()
    }
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_bytes((locate(BASE) / "config.json").read_bytes())


def measure(python: str, script: str, folder: Path, *task: str) -> dict[str, Any]:
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "compiled")}
    environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"
    began = time.time()
    process = subprocess.Popen(
        [python, str(HERE / script), str(folder), *task], stdout=subprocess.PIPE, env=environment
    )
    assert process.stdout
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{script} {' '.join(task)} failed.")
    result: dict[str, Any] = json.loads(printed)
    return result | {"process": result["finished"] - began, "gigabytes": usage.ru_maxrss / 1e6}


def print_table(title: str, count: int, results: dict[str, dict[str, Any]], model: Model) -> None:
    print(f"\n| {title} | per second | verbalize's lead | whole process | peak memory | BLEU |")
    print("|---|---|---|---|---|---|")
    ours = next(iter(results.values()))["seconds"]
    for name, result in results.items():
        texts = result.get("texts") or list(map(model.vocabulary.decode, result.get("ids", [])))
        scored = texts and verbalize.score(
            texts, "webnlg-2017", metrics="bleu", protocol="lower-split"
        )
        cells = [
            name,
            f"{count / result['seconds']:.1f}",
            f"{result['seconds'] / ours:.2f}x",
            f"{result['process']:.0f} s",
            f"{result['gigabytes']:.1f} GB",
            f"{scored.scores['bleu']:.2f}" if scored else "",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--peer-python", default=sys.executable, help="has PyTorch and the peers")
    parser.add_argument("--python", action="append", help="runs verbalize; repeatable")
    parser.add_argument("--batches", type=int, default=16, help="how many to train on")
    parser.add_argument("--only", choices=["training", "greedy", "beams"], action="append")
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_work(model, arguments.model, folder, arguments.batches)
        measure(arguments.peer_python, "peers.py", folder, "convert")
        contests = {
            "training": (arguments.batches * BATCH, ["train"], ["transformers"]),
            "greedy": (1862, ["generate", "1"], ["transformers", "ctranslate2"]),
            "beams": (1862, ["generate", "4"], ["ctranslate2"]),
        }
        for title in arguments.only or contests:
            count, (task, *options), peers = contests[title]
            results = {}
            for python in arguments.python or [sys.executable]:
                result = measure(python, "ours.py", folder, task, *options)
                results[result["name"]] = result
            for peer in peers:
                result = measure(
                    arguments.peer_python, "peers.py", folder, f"{task}_{peer}", *options
                )
                results[result["name"]] = result
            print_table(title, count, results, model)


if __name__ == "__main__":
    main()
