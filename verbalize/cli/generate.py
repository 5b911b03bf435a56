"""`verbalize generate`."""

import json
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import verbalize
from verbalize.cli import options
from verbalize.errors import SettingError

if TYPE_CHECKING:
    from verbalize import Output

log = logging.getLogger(__name__)


def generate(
    model: Annotated[str, Argument(metavar="MODEL", help="A model folder, or a name on the Hub.")],
    data: options.Data,
    beams: Annotated[int | None, Option(help="The beam width: 4 by default, 1 is greedy.")] = None,
    n_best: Annotated[int, Option(min=1, help="How many texts to give for each input.")] = 1,
    length_penalty: Annotated[str | None, Option(help="power (the default) or gnmt.")] = None,
    alpha: Annotated[float | None, Option(help="The penalty's exponent. By default 1.")] = None,
    sample: Annotated[bool, Option("--sample", help="Sample in place of beam search.")] = False,
    temperature: Annotated[float | None, Option(help="For sampling. By default 1.")] = None,
    top_k: Annotated[int | None, Option(help="Sample from the k likeliest tokens.")] = None,
    top_p: Annotated[float | None, Option(help="Sample from this much probability.")] = None,
    seed: Annotated[int, Option(min=0, help="Seeds sampling and shuffling.")] = 0,
    prefix: Annotated[
        str | None, Option(metavar="TEXT", help="Begin every text with this.")
    ] = None,
    order: Annotated[
        str | None, Option(help="Of the facts: planned, file or shuffled. By default the model's.")
    ] = None,
    revise: Annotated[bool, Option(help="Try again where the checks find a fault.")] = True,
    rerank: Annotated[
        bool, Option("--rerank", help="Prefer the beams that are entailed and informative.")
    ] = False,
    judge: Annotated[
        str | None, Option(metavar="MODEL", help="For --rerank. By default google/flan-t5-small.")
    ] = None,
    target: options.Target = None,
    source: options.Input = None,
    ignore: options.Ignore = None,
    precision: options.Precision = None,
    max_input_tokens: options.MaxInputTokens = None,
    max_output_tokens: options.MaxOutputTokens = None,
) -> None:
    """Write a text for each input, as one JSON line each."""
    from verbalize.decoding.generator import DEFAULT_STRATEGY
    from verbalize.progress import progress_bar

    beam = options.given(width=beams, length_penalty=length_penalty, alpha=alpha)
    sampling = options.given(temperature=temperature, top_k=top_k, top_p=top_p)
    if (sample or sampling) and beam:
        raise SettingError("Give options for sampling or for beam search, not for both.")
    if beams is not None and n_best > beams > 0:
        raise SettingError(f"--n-best {n_best} needs at least as many beams, not {beams}.")
    strategy = (
        verbalize.Sampling(n_best, **sampling)
        if sample or sampling
        else verbalize.Beam(**options.given(width=max(n_best, DEFAULT_STRATEGY.width)) | beam)
    )
    if (rerank or judge) and strategy.width == 1:
        raise SettingError("Reranking needs several texts. Give more --beams, or --n-best.")
    generator = verbalize.load(model, precision or "auto")
    with progress_bar("Generating") as report:
        outputs = generator.generate(
            data,
            strategy,
            prefix=prefix,
            order=order,
            revise=revise,
            rerank=verbalize.Entailing(**options.given(judge=judge)) if rerank or judge else None,
            columns=options.columns_of(target, source, ignore),
            max_input_tokens=max_input_tokens,
            max_output_tokens=max_output_tokens,
            seed=seed,
            report=report,
        )
    print_outputs(outputs, n_best)


def print_outputs(outputs: "Sequence[Output]", n_best: int) -> None:
    for output in outputs:
        line = _fields(output)
        if n_best > 1:
            line["alternatives"] = [_fields(other) for other in output.alternatives[: n_best - 1]]
        print(json.dumps(line, ensure_ascii=False))
    if flagged := sum(bool(output.unsupported or output.missing) for output in outputs):
        log.warning(
            "%d of %d texts list something as unsupported or missing.", flagged, len(outputs)
        )
    if cut := sum(output.truncated for output in outputs):
        log.warning("%d texts were cut at the output limit. See --max-output-tokens.", cut)
    if most := max(output.rows_left_out or 0 for output in outputs):
        log.warning(
            "Up to %d rows of a table were left out. See --max-input-tokens.",
            most,
        )
    if cut := sum(bool(output.sentences_left_out) for output in outputs):
        log.warning("%d documents did not fit whole. See --max-input-tokens.", cut)


def _fields(output: "Output") -> dict[str, Any]:
    fields = {
        name: getattr(output, name) for name in ("text", "unsupported", "missing", "truncated")
    }
    if output.rows_left_out is not None:
        cells = [
            {name: getattr(c, name) for name in ("row", "column", "header", "value")}
            for c in output.cells
        ]
        fields |= {
            "continuation": output.continuation,
            "cells": cells,
            "rows_left_out": output.rows_left_out,
        }
    return fields | options.given(
        sentences_left_out=output.sentences_left_out,
        reranked_by=output.reranked_by,
        score=round(output.score, 4),
    )
