"""Excel workbooks. A cell is read as it is shown, as far as that changes no value."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from verbalize.errors import DataError
from verbalize.records.files import MAX_FILE_BYTES, OPENING, read_bytes
from verbalize.records.grids import Grid, Row

MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 2**20, 1000, 20_000_000
_LITERALS = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].')
_DIGITS = re.compile(r"[#,]*(0*)(?:\.(0*))?")


def read_workbook(path: Path) -> Grid:
    return workbook_in(BytesIO(read_bytes(path)), path, MAX_FILE_BYTES)


def workbook_in(content: BytesIO, path: Path, most_bytes: int) -> Grid:
    try:
        if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > most_bytes:
            raise DataError(f"{path} unpacks to over {most_bytes >> 20:,} MiB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # Of styles and charts that it drops.
            rows = list(_rows(content, path))
    except (DataError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error class for a damaged part.
        raise DataError(
            f"{path} is damaged, locked or no Excel workbook ({error!r:.80}). Save it again as "
            ".xlsx, without a password."
        ) from None
    width = max((len(row.cells) for row in rows), default=0)
    if width * len(rows) > MAX_CELLS:
        raise DataError(f"{path} has over {MAX_CELLS:,} cells. Save it as CSV.")
    padded = [Row(number, cells + [""] * (width - len(cells))) for number, cells in rows]
    return Grid.of(path, padded)


def _rows(content: BytesIO, path: Path) -> Iterator[Row]:
    from openpyxl import load_workbook  # Slow to import.

    sheet = _chosen(load_workbook(content, read_only=True, keep_links=False), path)

    @cache
    def results() -> dict[str, Any]:
        """Only a second reading tells what the formulas gave."""
        again = load_workbook(content, read_only=True, data_only=True)[sheet.title]
        cells = (cell for row in _cells(again, path) for cell in row)
        return {cell.coordinate: cell for cell in cells if _has_result(cell)}

    for number, cells in enumerate(_cells(sheet, path), start=1):
        shown = []
        for stored in cells:
            cell = results().get(stored.coordinate) if stored.data_type == "f" else stored
            if cell is None or cell.data_type == "e":
                fault = cell.value if cell else "a formula that was never calculated"
                raise DataError(
                    f"{path}, row {number}: {stored.coordinate} holds {fault}. Mend or empty it, "
                    "and save the workbook in a spreadsheet program."
                )
            shown.append(_shown(cell.value, cell.number_format))
        while shown and not shown[-1].strip():
            shown.pop()
        if shown:
            yield Row.of(number, shown)


def _has_result(cell: Any) -> bool:
    """A formula that gave an empty text has only that type."""
    return cell.value is not None or cell.data_type == "str"


def _cells(sheet: Any, path: Path) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs state wrong ones.
    for number, row in enumerate(islice(sheet.iter_rows(), MAX_ROWS + 1), start=1):
        if len(row) > MAX_COLUMNS or number > MAX_ROWS:
            raise DataError(
                f"{path}, row {number}: a sheet may have {MAX_COLUMNS:,} columns and "
                f"{MAX_ROWS:,} rows. Delete those beyond, or save it as CSV."
            )
        yield row


def _chosen(book: Any, path: Path) -> Any:
    wanted, sheets = OPENING.get().sheet, {each.title: each for each in book.worksheets}
    filled = [
        title
        for title, each in sheets.items()
        if each.sheet_state == "visible"
        and any(cell.value is not None for row in _cells(each, path) for cell in row)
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
        text = str(value.replace(microsecond=0))
        return text.removesuffix(" 00:00:00") if " 00:00:00" in text else text.removesuffix(":00")
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    pattern = _LITERALS.sub("", number_format or "").partition(";")[0].strip(" $€£¥")
    percent = "%" * pattern.endswith("%")
    # Excel keeps 15 digits, and what a float has beyond them is noise.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}") * 100 ** len(percent)
    whole, _, fraction = f"{abs(number.normalize()):f}".partition(".")
    digits = _DIGITS.fullmatch(pattern.removesuffix("%"))
    before, after = map(len, digits.groups("")) if digits else (0, 0)
    text = f"{whole.zfill(before)}.{fraction.ljust(after, '0')}".removesuffix(".")
    return f"{'-' * (number < 0)}{text}{percent}"
