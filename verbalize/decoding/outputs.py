"""A written text, with what the checks found in it."""

from dataclasses import dataclass, replace
from typing import Any

from verbalize.checks.checker import Checker
from verbalize.records.examples import Example
from verbalize.records.tables import Cell

_ALWAYS = "text", "unsupported", "missing", "truncated"
_IF_KNOWN = "rows_left_out", "sentences_left_out", "reranked_by"
_OF_CELLS = "row", "column", "header", "value"


@dataclass(frozen=True)
class Output:
    text: str
    truncated: bool
    """Whether the text was cut at the output limit."""
    score: float
    """The log-probability, divided by the length penalty."""
    unsupported: tuple[str, ...] = ()
    """Its names and numbers that the input lacks."""
    missing: tuple[str, ...] = ()
    """The input's values that it does not mention."""
    alternatives: tuple["Output", ...] = ()
    """The other texts that were written, best first."""
    prefix: str = ""
    cells: tuple[Cell, ...] = ()
    """Those of a table that the continuation draws on."""
    rows_left_out: int | None = None
    """How many rows of a table did not fit into the model's input."""
    sentences_left_out: int | None = None
    """The same for the sentences of a document."""
    reranked_by: str | None = None
    """The judge that chose it among the others."""

    @property
    def continuation(self) -> str:
        return self.text[len(self.prefix) :]

    def as_json(self, n_best: int = 1) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in _ALWAYS}
        if self.rows_left_out is not None:
            cells = [{name: getattr(cell, name) for name in _OF_CELLS} for cell in self.cells]
            fields |= {"continuation": self.continuation, "cells": cells}
        fields |= {name: own for name in _IF_KNOWN if (own := getattr(self, name)) is not None}
        fields["score"] = round(self.score, 4)
        others = [other.as_json() for other in self.alternatives[: n_best - 1]]
        return fields | ({"alternatives": others} if n_best > 1 else {})


def checked(output: Output, example: Example, checker: Checker) -> Output:
    found = checker.check(example, output.text)
    claims = tuple(dict.fromkeys(claim.text for claim in found.unsupported))
    return replace(output, unsupported=claims, missing=tuple(sorted(found.missing)))
