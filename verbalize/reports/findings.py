"""The tables of an analysis, as files and as one page with their plots."""

from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from verbalize.models.atomic import write_atomically
from verbalize.reports.page import write_page
from verbalize.reports.tables import Table

_ENDINGS = {"csv": "csv", "markdown": "md", "latex": "tex"}


@dataclass(frozen=True)
class Findings:
    tables: dict[str, Table]
    page: Path


@dataclass
class Draft:
    """A chart stands above the table of its name."""

    tables: dict[str, Table] = field(default_factory=dict)
    charts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    signatures: dict[str, str] = field(default_factory=dict)
    unavailable: set[str] = field(default_factory=set)

    def publish(self, title: str, folder: Path) -> Findings:
        folder.mkdir(parents=True, exist_ok=True)
        for (name, table), (format, ending) in product(self.tables.items(), _ENDINGS.items()):
            write_atomically(folder / f"{name}.{ending}", f"{table.spelled(format)}\n".encode())
        content: dict[str, Any] = vars(self) | {
            "title": title,
            "unavailable": sorted(self.unavailable),
        }
        return Findings(self.tables, write_page("study.html", folder / "report.html", **content))
