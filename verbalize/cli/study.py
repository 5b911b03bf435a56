"""`verbalize study`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import verbalize
from verbalize.cli import options

log = logging.getLogger(__name__)


def study(
    name: Annotated[
        str, Argument(metavar="NAME", help="order, faithfulness, twt, entailment, lattice or gsg.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For its models, outputs, tables and report.")],
    minutes: Annotated[
        float | None, Option(help="For each training, in place of the paper's scale.")
    ] = None,
    steps: Annotated[int | None, Option(help="The same, in updates.")] = None,
    seeds: Annotated[int, Option(min=1, help="How many times to train each model.")] = 1,
    only: Annotated[str, Option(metavar="RUNS", help="Which to train, separated by commas.")] = "",
    model: options.Model = None,
    data: Annotated[str | None, Option(metavar="DIR", help="Other data, with splits.")] = None,
    target: options.Target = None,
    source: options.Input = None,
    bindings: options.GinBindings = None,
) -> None:
    """Run a whole experiment. Run it again to resume."""
    settings = options.given(minutes=minutes, steps=steps, model=model)
    columns = options.columns_of(target, source, None)
    settings |= {"seeds": seeds, "only": only.replace(",", " ").split(), "bindings": bindings or ()}
    found = verbalize.study(name, out, data=data, columns=columns, **settings)
    print(found.tables["scores"].spelled("text"))
    log.info("The report is in %s, beside its tables.", found.page)
