"""Dictionaries of paraphrases: PPDB 2.0 as it is distributed, and files of two or three columns."""

import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from verbalize.errors import DataError, SettingError
from verbalize.records.delimited import grid_in
from verbalize.records.files import read_text, stream_lines
from verbalize.records.rows import column_key

PPDB_THRESHOLD = 5.3
_BARS, _SCORE = " ||| ", "PPDB2.0Score="
_NON_TERMINAL = re.compile(r"\[\S+,\d\]")
_CLITIC = re.compile(r" (?=n't\b|'(?:s|m|d|re|ve|ll)\b)")
_BRACKETS = re.compile(r"-[lr][rsc]b-")
_HEADERS = {"phrase", "paraphrase", "source", "target", "word", "synonym", "original"}
_HEADERS |= {"replacement", "from", "to", "term", "alternative"}


class Rule(NamedTuple):
    phrase: str
    paraphrase: str
    score: float = 0.0
    """More is better."""


def read_rules(
    path: Path, threshold: float | None = None, labels: Collection[str] = ()
) -> Iterator[Rule]:
    """Those that score at least `threshold`, which for PPDB is by default 5.3."""
    if next(filter(str.strip, stream_lines(path)), "").count(_BARS) >= 3:
        rules, threshold = (
            _of_ppdb(path, labels),
            PPDB_THRESHOLD if threshold is None else threshold,
        )
    elif labels:
        raise SettingError(f"PARAPHRASE_LABELS needs PPDB's labels, and {path} has none.")
    else:
        rules = _of_columns(path)
    return at_least(threshold, rules, str(path))


def at_least(threshold: float | None, rules: Iterator[Rule], where: str) -> Iterator[Rule]:
    best, least = -math.inf, -math.inf if threshold is None else threshold
    for rule in rules:
        best = max(best, rule.score)
        if rule.score >= least:
            yield rule
    if best == -math.inf:
        raise DataError(f"{where} has no rule that can be used.")
    if best < least:
        raise DataError(
            f"No rule of {where} scores {least:g} or more, and its best has {best:g}. Lower "
            "--gin.PARAPHRASE_THRESHOLD."
        )


def _of_ppdb(path: Path, labels: Collection[str]) -> Iterator[Rule]:
    wanted = {label.lower() for label in labels}
    for number, line in enumerate(stream_lines(path), start=1):
        fields = line.split(_BARS)
        if len(fields) != 6 or (place := fields[3].find(_SCORE)) < 0:
            if not line.strip():
                continue
            raise DataError(
                f"{path}, line {number}: a rule of PPDB 2.0 has six fields and a PPDB2.0Score. "
                "PPDB 1.0 has costs in place of scores, and is not read."
            )
        _, phrase, paraphrase, features, _, label = fields
        score = features[place + len(_SCORE) : place + 48].partition(" ")[0]
        is_wanted = not wanted or label.strip().lower() in wanted
        if is_wanted and score != "NA" and not _NON_TERMINAL.search(phrase):
            yield Rule(phrase, _as_typed(paraphrase), _score(score, f"{path}, line {number}"))


def _as_typed(tokenised: str) -> str:
    if "'" in tokenised:
        tokenised = _CLITIC.sub("", tokenised)
    return "" if "b-" in tokenised and _BRACKETS.search(tokenised) else tokenised


def _of_columns(path: Path) -> Iterator[Rule]:
    rows = grid_in(read_text(path).replace(_BARS, "\t"), path).rows
    for place, (number, cells) in enumerate(rows):
        origin = f"{path}, row {number}"
        if len(cells) < 2 or not all(cells[:2]) or any(cells[3:]):
            raise DataError(
                f"{origin}: write a phrase, its paraphrase and optionally a score, with tabs or "
                "commas between them."
            )
        score = "".join(cells[2:])
        is_header = score[:1].isalpha() or set(map(column_key, cells[:2])) <= _HEADERS
        if place or not is_header:
            yield Rule(cells[0], cells[1], _score(score.replace(",", "."), origin) if score else 0)


def _score(text: str, origin: str) -> float:
    try:
        if math.isfinite(score := float(text)):
            return score
    except ValueError:
        pass
    raise DataError(f"{origin}: the score '{text:.40}' is no number.")
