"""A table of text cells, and its spellings. In each of them, a user's text stays text."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass

from rich.cells import cell_len

from verbalize.errors import choose

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    name_columns: int = 1
    """So many columns hold names. The others hold numbers."""

    def spelled(self, format: str) -> str:
        return choose("format", format, FORMATS)(self)

    def cells(self, escape: Callable[[str], str]) -> list[list[str]]:
        """The header and the rows, each cell on one line."""
        return [[escape(" ".join(c.split())) for c in row] for row in (self.header, *self.rows)]

    def alignments(self, name: str, number: str) -> list[str]:
        return [name] * self.name_columns + [number] * (len(self.header) - self.name_columns)


def _text(table: Table) -> str:
    rows = table.cells(lambda cell: "".join(filter(str.isprintable, cell)))
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    forms = table.alignments("{0}{1}", "{1}{0}")
    lines = (
        "  ".join(
            form.format(cell, " " * (width - cell_len(cell)))
            for form, cell, width in zip(forms, row, widths, strict=True)
        )
        for row in rows
    )
    return "\n".join(map(str.rstrip, lines))


def _csv(table: Table) -> str:
    def inert(cell: str) -> str:
        """A spreadsheet would run it as a formula."""
        is_number = re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", cell)
        return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) and not is_number else cell

    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(table.cells(inert))
    return written.getvalue().removesuffix("\n")


def _markdown(table: Table) -> str:
    header, *rows = table.cells(lambda cell: re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell))
    lines = header, table.alignments("---", "---:"), *rows
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _latex(table: Table) -> str:
    cells = table.cells(lambda cell: "".join(_LATEX.get(each, each) for each in cell))
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    begin = rf"\begin{{tabular}}{{{''.join(table.alignments('l', 'r'))}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"])


FORMATS = {"text": _text, "csv": _csv, "markdown": _markdown, "latex": _latex}
