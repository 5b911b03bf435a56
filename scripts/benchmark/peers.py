"""The peers' side of the benchmark, each in the fastest set-up known for a CPU with bfloat16."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

Work = dict[str, Any]
VOCABULARY = ["<pad>", "</s>", "<unk>", *map(str, range(3, 32128))]


def padded(sequences: list[list[int]], filler: int) -> Any:
    import torch

    return torch.nn.utils.rnn.pad_sequence([torch.tensor(s) for s in sequences], True, filler)


def timed(name: str, began: float, **rest: Any) -> dict[str, Any]:
    return {"name": name, "finished": time.time(), "seconds": time.time() - began} | rest


def train_transformers(work: Work, folder: Path) -> dict[str, Any]:
    import torch
    import transformers

    model = transformers.T5ForConditionalGeneration.from_pretrained(work["base"]).train()
    optimizer = transformers.Adafactor(model.parameters(), lr=1e-3, relative_step=False)

    def step(start: int) -> None:
        sources, targets = zip(*work["features"][start : start + work["batch"]], strict=True)
        source = padded(list(sources), 0)
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(
                source, source > 0, labels=padded(list(targets), -100), use_cache=False
            ).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    step(0)
    began = time.time()
    for start in range(0, len(work["features"]), work["batch"]):
        step(start)
    return timed(f"transformers {transformers.__version__}, bfloat16, grouped by length", began)


def generate_transformers(work: Work, folder: Path, beams: str) -> dict[str, Any]:
    import torch
    import transformers

    model = transformers.T5ForConditionalGeneration.from_pretrained(folder, dtype=torch.bfloat16)
    sources = work["sources"]
    order = sorted(range(len(sources)), key=lambda i: len(sources[i]))

    def write(places: list[int]) -> dict[int, list[int]]:
        source = padded([sources[i] for i in places], 0)
        ids = model.generate(
            source, attention_mask=source > 0, num_beams=int(beams), max_new_tokens=work["limit"]
        )
        return dict(zip(places, ids.tolist(), strict=True))

    write(order[:2])
    began, written = time.time(), {}
    for start in range(0, len(order), 64):
        written |= write(order[start : start + 64])
    name = f"transformers {transformers.__version__}, bfloat16, sorted batches of 64"
    return timed(name, began, ids=[written[i] for i in range(len(sources))])


def convert(work: Work, folder: Path) -> dict[str, Any]:
    from ctranslate2.converters import transformers as converters

    class Tokenizer:
        """The model's ids are its tokens here, so that no tokeniser is timed."""

        pad_token, eos_token, unk_token = VOCABULARY[:3]

        def get_vocab(self) -> dict[str, int]:
            return {token: place for place, token in enumerate(VOCABULARY)}

        def convert_ids_to_tokens(self, token_id: int) -> str:
            return VOCABULARY[token_id]

    class Converter(converters.TransformersConverter):
        def load_tokenizer(self, *args: Any, **kwargs: Any) -> Tokenizer:
            return Tokenizer()

    began = time.time()
    Converter(str(folder)).convert(str(folder / "int8"), quantization="int8")
    return timed("conversion", began)


def generate_ctranslate2(work: Work, folder: Path, beams: str) -> dict[str, Any]:
    import ctranslate2

    workers = len(os.sched_getaffinity(0))
    translator = ctranslate2.Translator(
        str(folder / "int8"), inter_threads=workers, intra_threads=1
    )
    sources = [[VOCABULARY[i] for i in source] for source in work["sources"]]
    options = {"beam_size": int(beams), "max_decoding_length": work["limit"], "max_batch_size": 64}
    translator.translate_batch(sources[:2], **options)
    began = time.time()
    results = translator.translate_batch(sources, **options)
    ids = [[int(token) for token in each.hypotheses[0] if token.isdigit()] for each in results]
    name = f"CTranslate2 {ctranslate2.__version__}, int8, {workers} one-thread workers"
    return timed(name, began, ids=ids)


if __name__ == "__main__":
    where, task, *rest = sys.argv[1:]
    work = json.loads(Path(where, "work.json").read_text())
    print(json.dumps(globals()[task](work, Path(where), *rest)))
