"""TER (Snover et al. 2006), with the values of sacreBLEU.

Which shifts are tried, in what order and how many, follows sacreBLEU, since the greedy search's
result depends on it. The speed comes from bit-parallel edit distances and from lower bounds.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance.Levenshtein import distance
from sacrebleu.metrics.lib_ter import BeamEditDistance

from verbalize.metrics.metric import Metric, Rows, Totals
from verbalize.metrics.tokens import as_characters
from verbalize.records.examples import Example

_MAX_SHIFT_WORDS, _MAX_SHIFT_DISTANCE, _MAX_SHIFTS_TRIED, _BAND = 10, 50, 1000, 25
_MATCH, _SUBSTITUTE, _OUTPUT_ONLY, _REFERENCE_ONLY = " sdi"  # sacreBLEU's letters.


@dataclass(frozen=True)
class Ter(Metric):
    label, lower_is_better = "TER", True

    def signature(self, examples: Sequence[Example]) -> str:
        return "variant:sacrebleu|case:lower|tok:space|norm:no|punct:yes"

    def statistics(self, outputs: Sequence[str], examples: Sequence[Example]) -> Rows:
        return np.array([_row(*pair) for pair in zip(outputs, examples, strict=True)], float)

    def reduce(self, totals: Totals) -> float:
        edits, length = totals
        return float(100 * (edits / length if length else edits > 0))


def _row(output: str, example: Example) -> tuple[float, float]:
    own, *references = as_characters(t.lower().split() for t in (output, *example.references))
    counts, fewest = Counter(own), math.inf
    # No order of the output's words does better than to match every word that they share.
    bounds = [max(len(own), len(r)) - (counts & Counter(r)).total() for r in references]
    for bound, reference in sorted(zip(bounds, references, strict=True)):
        if bound < fewest:
            fewest = min(fewest, _Reference(reference).edits(own, bound))
    return fewest, sum(map(len, references)) / len(references)


class _Shift(NamedTuple):
    """The least is the best."""

    distance: int
    minus_length: int
    start: int
    target: int
    words: str


class _Reference:
    """Texts are strings here, with a character for each word."""

    def __init__(self, words: str) -> None:
        self._words, self._banded = words, BeamEditDistance(list(words))
        self._places: dict[str, list[int]] = {}
        for place, word in enumerate(words):
            self._places.setdefault(word, []).append(place)
        self._bits = {word: sum(1 << p for p in places) for word, places in self._places.items()}

    def edits(self, own: str, bound: int) -> int:
        shifts, tried, (cost, trace) = 0, 0, self._align(own)
        while cost > bound:
            candidates = []
            for group in self._shifts(own, trace):
                candidates += group
                if tried + len(candidates) >= _MAX_SHIFTS_TRIED:
                    return shifts + cost
            tried += len(candidates)
            # Their distances are lower bounds of those within the band, and nearly always equal.
            candidates = [each for each in candidates if each.distance < cost]
            if not candidates:
                break
            best = min(candidates)
            new_cost, new_trace = self._align(best.words)
            if new_cost > best.distance:
                exact = zip(candidates, self._within_band(candidates), strict=True)
                best = min(each._replace(distance=banded) for each, banded in exact)
                new_cost, new_trace = self._align(best.words)
            if new_cost >= cost:
                break
            shifts, cost, own, trace = shifts + 1, new_cost, best.words, new_trace
        return shifts + cost

    def _shifts(self, own: str, trace: str) -> Iterator[list[_Shift]]:
        """For each phrase that both hold, and that is wrong in both, its moves to its place."""
        words, is_own = self._words, [step != _REFERENCE_ONLY for step in trace]
        passed = zip(accumulate(is_own), trace, strict=True)
        after = [0] + [count for count, step in passed if step != _OUTPUT_ONLY]
        own_steps, their_steps = trace.replace(_REFERENCE_ONLY, ""), trace.replace(_OUTPUT_ONLY, "")
        for start, word in enumerate(own):
            for place in self._places.get(word, ()):
                if abs(place - start) > _MAX_SHIFT_DISTANCE:
                    continue
                for length in range(1, _MAX_SHIFT_WORDS + 1):
                    end = start + length
                    if end > len(own) or not words.startswith(phrase := own[start:end], place):
                        break
                    if (
                        own_steps[start:end].isspace()
                        or their_steps[place : place + length].isspace()
                        or start < after[place + 1] <= end
                    ):
                        continue
                    rest, group = own[:start] + own[end:], []
                    for target in dict.fromkeys(after[place : place + length + 1]):
                        cut = target - length if target > end else target
                        moved = rest[:cut] + phrase + rest[cut:]
                        group.append(_Shift(distance(moved, words), -length, start, target, moved))
                    yield group

    def _align(self, own: str) -> tuple[int, str]:
        """The edit distance and its steps, by Myers's (1999) algorithm.

        sacreBLEU searches only a band around the diagonal, so it decides a path that leaves that.
        """
        size, mask = len(self._words), (1 << len(self._words)) - 1
        rises, falls, rows = mask, 0, []
        for word in own:
            equal = self._bits.get(word, 0)
            level = (((equal & rises) + rises) ^ rises) | equal | falls
            grows = (falls | ~(level | rises)) << 1 | 1
            rises, falls = ((level & rises) << 1 | ~(level | grows)) & mask, level & grows & mask
            rows.append((level, grows))
        steps, row, column, (slope, band) = [], len(own), size, self._band(len(own))
        while row:
            offset = column - math.floor(row * slope)
            if size and (offset < -band or (offset >= band and row < len(own))):
                return self._banded(list(own))
            level, grows = rows[row - 1]
            if column and own[row - 1] == self._words[column - 1]:
                step = _MATCH
            elif column and not level >> (column - 1) & 1:
                step = _SUBSTITUTE
            else:
                step = _OUTPUT_ONLY if grows >> column & 1 else _REFERENCE_ONLY
            steps.append(step)
            row, column = row - (step != _REFERENCE_ONLY), column - (step != _OUTPUT_ONLY)
        trace = _REFERENCE_ONLY * column + "".join(reversed(steps))
        return len(trace) - trace.count(_MATCH), trace

    def _band(self, length: int) -> tuple[float, int]:
        """The diagonal's slope, and how far the band reaches to either side."""
        slope = len(self._words) / max(length, 1)
        return slope, math.ceil(slope / 2 + _BAND) if slope / 2 > _BAND else _BAND

    def _within_band(self, candidates: list[_Shift]) -> list[int]:
        """The distances that sacreBLEU finds, for all candidates at once."""
        own = np.array([list(map(ord, each.words)) for each in candidates], np.int32)
        theirs, (slope, band) = np.array([-1, *map(ord, self._words)]), self._band(own.shape[1])
        first, costs = 0, np.tile(np.arange(len(theirs)), (len(own), 1))
        for row, words in enumerate(own.T, start=1):
            middle, is_last = math.floor(row * slope), row == own.shape[1]
            start, end = (
                max(0, middle - band),
                min(math.inf if is_last else middle + band, len(theirs)),
            )
            places = np.arange(start - 1, end) - first
            inside = (places >= 0) & (places < costs.shape[1])
            above = np.where(inside, costs[:, places * inside], 2**40)
            differs = words[:, None] != theirs[start : start + len(places) - 1]
            best = np.minimum(above[:, :-1] + differs, above[:, 1:] + 1)
            first, costs = start, np.minimum.accumulate(best - places[1:], axis=1) + places[1:]
        return costs[:, -1].tolist()
