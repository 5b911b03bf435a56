"""A text or a value taken apart, so that another can be looked for in it."""

from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import pairwise

from verbalize.checks.quantities import MONTHS, Date, Number, blanked, dates_in, numbers_in
from verbalize.checks.words import FUNCTION_WORDS, Word, abbreviations, words_in

_MINUS_WORDS = {
    "minus",
    "negative",
    "below",
    "bc",
    "bce",
    "loss",
    "lost",
    "down",
    "fell",
    "drop",
    "dropped",
    "decrease",
    "decline",
    "deficit",
}


class Passage:
    def __init__(self, text: str) -> None:
        self.text, self.dates = text, dates_in(text)
        undated = blanked(text, [date.span for date in self.dates])
        self.numbers = list(numbers_in(undated))
        self.words = words_in(blanked(undated, [n.span for n in self.numbers if not n.is_spelled]))

    def place_of(self, unit: Word | Number | Date, *, stated_here: bool) -> int | None:
        """Where this passage has the unit, if it does.

        A statement may be vaguer than its source, so it matters which of the two is the statement.
        """
        if isinstance(unit, Word):
            return min(
                (self._forms[form] for form in unit.forms & self._forms.keys()), default=None
            )
        if isinstance(unit, Date):
            return self._place_of_date(unit, stated_here)
        return self._place_of_number(unit, stated_here)

    @cached_property
    def abbreviations(self) -> dict[str, list[Word]]:
        return abbreviations(self.words)

    @cached_property
    def joined(self) -> dict[str, tuple[Word, Word]]:
        """Neighbours written as one word: `Ajo blanco`."""
        return {
            a.folded + b.folded: (a, b)
            for a, b in pairwise(self.words)
            if b.span[0] - a.span[1] < 3
        }

    @cached_property
    def _forms(self) -> dict[str, int]:
        places = {
            form: run[0].span[0]
            for form, run in (self.abbreviations | self.joined).items()
            if form not in FUNCTION_WORDS
        }
        for date in self.dates:
            places |= {MONTHS[month - 1]: date.span[0] for _, month, _ in date.readings}
        return places | {form: word.span[0] for word in reversed(self.words) for form in word.forms}

    def _place_of_date(self, date: Date, stated_here: bool) -> int | None:
        for own in self.dates:
            if own.agrees_with(date) if stated_here else date.agrees_with(own):
                return own.span[0]
        for year, month, day in date.readings:  # Its parts may stand apart.
            places = [self._place_of_size(part) for part in (year, day) if part]
            named = self._forms.get(MONTHS[month - 1], self._forms.get(MONTHS[month - 1][:3]))
            is_named = named is not None and not any(own.span[0] == named for own in self.dates)
            if None not in places and (is_named or self._place_of_size(month) is not None):
                return places[0]
        return None

    def _place_of_size(self, size: int | Decimal) -> int | None:
        return next(
            (n.span[0] for n in self.numbers if size in n.readings or size in n.parts), None
        )

    def _place_of_number(self, number: Number, stated_here: bool) -> int | None:
        for own in self.numbers:
            statement, source = (own, number) if stated_here else (number, own)
            sizes = [*source.readings, *source.parts]
            if shift := 2 * (statement.is_percentage - source.is_percentage):
                sizes += [size.scaleb(shift) for size in source.readings]
            is_listed = stated_here and not source.readings.isdisjoint(statement.parts)
            agrees = is_listed or any(map(statement.agrees_with, sizes))
            is_opposed = statement.side * source.side < 0
            if agrees and not is_opposed and self._signs_agree(statement, source, stated_here):
                return own.span[0]
        for date in self.dates:
            if any(part in number.readings for y, _, d in date.readings for part in (y, d)):
                return date.span[0]
        places = [self._place_of_size(part) for part in number.parts]
        return places[0] if places and None not in places else None

    def _signs_agree(self, statement: Number, source: Number, stated_here: bool) -> bool:
        """A minus that the statement adds makes it unsupported. One that it loses is missing."""
        if statement.is_negative or not stated_here:
            return source.is_negative or not statement.is_negative
        return not source.is_negative or not _MINUS_WORDS.isdisjoint(self._forms)


@lru_cache(maxsize=2**14)
def passage(text: str) -> Passage:
    return Passage(text)
