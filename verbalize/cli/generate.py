"""`verbalize generate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import verbalize
from verbalize.cli import options
from verbalize.errors import SettingError


def generate(
    model: Annotated[str, Argument(metavar="MODEL", help="A model folder, or a name on the Hub.")],
    data: options.Data,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new file. Run the command again to resume it.")
    ] = None,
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
    verbalize.write(
        *(model, data, out, strategy),
        n_best=n_best,
        precision=precision or "auto",
        columns=options.columns_of(target, source, ignore),
        prefix=prefix,
        order=order,
        revise=revise,
        rerank=verbalize.Entailing(**options.given(judge=judge)) if rerank or judge else None,
        max_input_tokens=max_input_tokens,
        max_output_tokens=max_output_tokens,
        seed=seed,
    )
