"""Times GPT-2 on SNLI in verbalize and in transformers, a process for each.

python scripts/benchmark/gpt2.py MODEL, where MODEL was trained with entailment_gpt2.gin.
Each contestant makes two passes, and the second is timed. The CPU should multiply in bfloat16.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from peers import Work, timed

BASE, BATCH, NEW_TOKENS = "openai-community/gpt2", 32, 20
_SEARCHES = [["32", "dynamic"], ["128", "dynamic"], ["128", "static"]]


def train_verbalize(work: Work, folder: Path) -> dict[str, Any]:
    from ours import timed_epoch

    import verbalize

    records = [{"premise": premise, "hypothesis": text} for premise, text in work["pairs"]]
    recipe = verbalize.read_recipe("entailment_gpt2.gin")
    return timed_epoch(verbalize.read(records).examples, recipe) | {"name": "verbalize"}


def train_transformers(work: Work, folder: Path) -> dict[str, Any]:
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(BASE, pad_token="<|endoftext|>")
    model = transformers.AutoModelForCausalLM.from_pretrained(BASE).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)
    texts = [f"{premise} = {text}<|endoftext|>" for premise, text in work["pairs"]]

    parts = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
    batches = [tokenizer(part, padding=True, return_tensors="pt") for part in parts]

    def step(batch: Any) -> None:
        labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(**batch, labels=labels, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()

    list(map(step, batches))
    began = time.time()
    list(map(step, batches))
    return timed("transformers, bfloat16, grouped by length, fused AdamW", began, finished=began)


def generate_verbalize(work: Work, folder: Path) -> dict[str, Any]:
    import verbalize

    generator = verbalize.load(work["model"])

    def write(premises: list[str]) -> list[str]:
        options = {"revise": False, "max_output_tokens": NEW_TOKENS}
        return [o.text for o in generator.generate(premises, verbalize.Beam(1), **options)]

    write(work["first premises"])
    began = time.time()
    return timed("verbalize", began, texts=write(work["premises"]), finished=began)


def generate_transformers(work: Work, folder: Path, size: str, cache: str) -> dict[str, Any]:
    import torch
    import transformers

    padding = {"pad_token": "<|endoftext|>", "padding_side": "left"}
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "exported", **padding)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder / "exported", dtype=torch.bfloat16
    )
    search = {"max_new_tokens": NEW_TOKENS, "cache_implementation": cache}

    def write(premises: list[str]) -> list[str]:
        prompts, written = [f"{premise} =" for premise in premises], {}
        ordered = sorted(prompts, key=lambda prompt: len(tokenizer(prompt).input_ids))
        for start in range(0, len(ordered), int(size)):
            part = ordered[start : start + int(size)]
            batch = tokenizer(part, padding=True, return_tensors="pt")
            ids = model.generate(**batch, **search)[:, batch.input_ids.shape[1] :]
            written |= zip(part, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
        return [written[prompt].strip() for prompt in prompts]

    write(work["first premises"])
    began, name = time.time(), f"transformers, bfloat16, sorted batches of {size}, {cache} cache"
    return timed(name, began, texts=write(work["premises"]), finished=began)


def work_for(model: Path, batches: int, every: int) -> Work:
    from run import grouped_by_length

    import verbalize
    from verbalize.models.locating import load_vocabulary

    encode = load_vocabulary(BASE).encode
    train, test = (verbalize.read(f"snli:{split}").examples for split in ("train", "test"))
    pairs = [(each.facts[0].value, text) for each in train for text in each.references]
    return {
        "model": str(model),
        "pairs": grouped_by_length(pairs, lambda pair: len(encode(" ".join(pair))), batches),
        "premises": [each.facts[0].value for each in test[::every]],
        "first premises": [each.facts[0].value for each in test[1::every]],
    }


def main() -> None:
    from run import measure

    import verbalize

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--peer-python", default=sys.executable, help="has transformers")
    parser.add_argument("--batches", type=int, default=10, help="how many to train on")
    parser.add_argument("--every", type=int, default=3, help="which test premises to write for")
    parser.add_argument("--only", choices=["train", "generate"], action="append")
    arguments = parser.parse_args()
    work = work_for(arguments.model, arguments.batches, arguments.every)
    contests = {"train": (work["pairs"], [[]]), "generate": (work["premises"], _SEARCHES)}
    with tempfile.TemporaryDirectory() as scratch:
        verbalize.export(arguments.model, (folder := Path(scratch)) / "exported")
        (folder / "work.json").write_text(json.dumps(work))
        for task in arguments.only or contests:
            items, peers = contests[task]
            print(f"\n| {task} | per second | lead | whole process | peak memory | same texts |")
            print("|---|---|---|---|---|---|")
            ours = measure(sys.executable, "gpt2.py", folder, f"{task}_verbalize")
            peer = arguments.peer_python, "gpt2.py", folder, f"{task}_transformers"
            for found in ours, *(measure(*peer, *options) for options in peers):
                texts = list(zip(ours.get("texts", ()), found.get("texts", ()), strict=True))
                cells = [
                    found["name"],
                    f"{len(items) / found['seconds']:.1f}",
                    f"{found['seconds'] / ours['seconds']:.2f}x",
                    f"{found['process']:.0f} s",
                    f"{found['gigabytes']:.1f} GB",
                    f"{sum(a == b for a, b in texts) / len(texts):.0%}" if texts else "",
                ]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[2:] and sys.argv[2].startswith(("train_", "generate_")):
        where, contestant, *rest = sys.argv[1:]
        given = json.loads(Path(where, "work.json").read_text())
        print(json.dumps(globals()[contestant](given, Path(where), *rest)))
    else:
        main()
