"""Excel workbooks. A cell is read as it is shown, as far as that changes no value."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

from verbalize.errors import DataError
from verbalize.records.files import MAX_FILE_BYTES, OPENING, read_bytes
from verbalize.records.grids import Grid, Row

MAX_CELLS = 20_000_000
_LITERALS = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].')
_ESCAPE = re.compile("_x(00[0-9A-F]{2})_")
_DIGITS = re.compile(r"[#,]*(0*)(?:\.(0*))?")

Check = Callable[[int], None]
"""Refuses that many cells, if they are too many."""


def read_workbook(path: Path) -> Grid:
    return workbook_in(BytesIO(read_bytes(path)), path, MAX_FILE_BYTES, MAX_CELLS)


def workbook_in(content: BytesIO, path: Path, most_bytes: int, most_cells: int) -> Grid:
    def check(cells: int) -> None:
        if cells > most_cells:
            raise DataError(
                f"{path} has over {most_cells:,} cells, empty ones too. Save it as CSV."
            )

    try:
        if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > most_bytes:
            raise DataError(f"{path} unpacks to over {most_bytes >> 20:,} MiB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # Of styles and charts that it drops.
            rows = list(_rows(content, path, check))
    except (DataError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error class for a damaged part.
        raise DataError(
            f"{path} is damaged, locked or no Excel workbook ({error!r:.80}). Save it again as "
            ".xlsx, without a password."
        ) from None
    width = max((len(row.cells) for row in rows), default=0)
    check(width * len(rows))
    margin = min((next(n for n, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return Grid.of(path, [Row(n, (own + [""] * (width - len(own)))[margin:]) for n, own in rows])


def _rows(content: BytesIO, path: Path, check: Check) -> Iterator[Row]:
    from openpyxl import load_workbook  # Slow to import.

    sheet = _chosen(load_workbook(content, read_only=True, keep_links=False), path, check)

    @cache
    def results() -> dict[str, Any]:
        """Only a second reading tells what the formulas gave."""
        again = load_workbook(content, read_only=True, data_only=True)[sheet.title]
        cells = (cell for row in _cells(again, check) for cell in row)
        return {cell.coordinate: cell for cell in cells if _has_result(cell)}

    for number, cells in enumerate(_cells(sheet, check), start=1):
        shown = []
        for stored in cells:
            cell = results().get(stored.coordinate) if stored.data_type == "f" else stored
            if cell is None or cell.data_type == "e":
                fault = cell.value if cell else "a formula that was never calculated"
                raise DataError(
                    f"{path}, row {number}: {stored.coordinate} holds {fault}. Mend or empty it, "
                    "and save the workbook in a spreadsheet program."
                )
            shown.append("" if cell.value is None else _shown(cell.value, cell.number_format))
        while shown and not shown[-1].strip():
            shown.pop()
        if shown:
            yield Row.of(number, shown)


def _has_result(cell: Any) -> bool:
    """A formula that gave an empty text has only that type."""
    return cell.value is not None or cell.data_type == "str"


def _cells(sheet: Any, check: Check) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs state wrong ones.
    count = 0
    for row in sheet.iter_rows():
        check(count := count + (len(row) or 1))
        yield row


def _chosen(book: Any, path: Path, check: Check) -> Any:
    wanted, sheets = OPENING.get().sheet, {each.title: each for each in book.worksheets}
    filled = [
        title
        for title, each in sheets.items()
        if each.sheet_state == "visible"
        and any(cell.value is not None for row in _cells(each, check) for cell in row)
    ]
    named = [title for title in sheets if title.casefold() == (wanted or "").casefold()]
    if named or (len(filled) <= 1 and not wanted):
        return sheets[[*named, *filled, *sheets][0]]
    raise DataError(f"{path} has the sheets {', '.join(filled)}. Name one of them with --sheet.")


def _shown(value: Any, number_format: str | None) -> str:
    """
    >>> _shown(19.9, "#,##0.00"), _shown(7, "000"), _shown(0.07, "0%"), _shown(0.1 + 0.2, "General")
    ('19.90', '007', '7%', '0.3')
    """
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime | datetime.time):
        return _clock(str(value).removesuffix(" 00:00:00"))
    if isinstance(value, datetime.timedelta):
        hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
        return _clock(f"{'-' * (value.days < 0)}{hours}{str(rest)[1:]}")
    if not isinstance(value, int | float):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), str(value)).replace("\r\n", "\n")
    pattern = _LITERALS.sub("", number_format or "").partition(";")[0].strip(" $€£¥")
    percent = "%" * pattern.endswith("%")
    # Excel keeps 15 digits, and what a float has beyond them is noise.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}") * 100 ** len(percent)
    whole, _, fraction = f"{abs(number.normalize()):f}".partition(".")
    digits = _DIGITS.fullmatch(pattern.rstrip(" %"))
    before, after = map(len, digits.groups("")) if digits else (0, 0)
    text = f"{whole.zfill(before)}.{fraction.ljust(after, '0')}".removesuffix(".")
    return f"{'-' * (number < 0)}{text}{percent}"


def _clock(text: str) -> str:
    """
    >>> _clock("26:05:00"), _clock("00:01:23.450000")
    ('26:05', '00:01:23.45')
    """
    return text.rstrip("0") if "." in text else text.removesuffix(":00")
