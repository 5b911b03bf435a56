"""Finds the dates and numbers of a text, each with all that it may mean."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import permutations
from typing import NamedTuple

Span = tuple[int, int]
Day = tuple[int | None, int, int | None]
"""Year, month and day."""

MONTHS = (
    "january february march april may june july august september october november december".split()
)

_MONTH = (
    rf"(?P<month>{'|'.join(f'{name}|{name[:3]}' for name in MONTHS)}|sept)\b"
    r"(?<!(?-i:may)(?! ?,? ?[0-9]))\.?"  # In lower case it is a verb, unless a number follows.
)
_DAY, _YEAR = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?\b", r"(?:,? ?(?:of |in )?(?P<year>[0-9]{4})\b)"
_DATES = [
    re.compile(rf"(?<![\w.])(?:{form})", re.IGNORECASE)
    for form in (
        r"(?P<digits>[0-9]{1,4}(?P<mark>[-/.])[0-9]{1,2}(?P=mark)[0-9]{1,4})(?![0-9]|[-/.][0-9])",
        rf"{_DAY}(?:,| of)?[ -]{_MONTH}-?{_YEAR}?",
        rf"{_MONTH},? (?:the )?{_DAY}(?![.,][0-9]{{1,3}}\b){_YEAR}?",
        rf"{_MONTH}{_YEAR}",
        r"(?P<year>[12][0-9]{3})-(?P<month>0[1-9])(?![-0-9])",
    )
]
_SCALES = {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
_LETTER_SCALES = {"M": 6, "B": 9}
_NUMBER = re.compile(
    r"(?P<hedge>\b(?:about|around|approx\w*\.?|roughly|nearly|almost|"
    r"(?:not? )?(?:over|under|(?:more |less |fewer )?than)) \W?)?"
    r"(?P<sign>(?<![\w)\]%.])[-−–][$£€]?)?"
    r"(?P<digits>[0-9]{1,3}(?:(?:, |[ \u00a0\u202f'])[0-9]{3}\b)+(?![.,][0-9])"
    r"|[0-9]+(?:[.,][0-9]+)*|(?<![\w.])\.[0-9]+)(?:e(?P<power>[-+]?[0-9]{1,2})\b)?"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b|(?P<letter>(?-i:[MB]))\b)?"
    r"(?P<percent> ?(?:%|per ?cent))?",
    re.IGNORECASE,
)
_SIDES = {"over": 1, "more": 1, "under": -1, "less": -1, "fewer": -1}
_TIME = re.compile(
    r"(?<![0-9:.,])([01]?[0-9]|2[0-4])(?::([0-5][0-9])(?::00)?(?![0-9:]|\.[0-9])|(?= ?[ap]\.?m\b))"
    r"(?: ?([ap])\.?m\b)?",
    re.IGNORECASE,
)
_FIRST_YEAR = re.compile(r"([12][0-9])[0-9]{2}[-–/]$")
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()
)
WORD_VALUES = (
    {word: value for value, word in enumerate(_UNITS.split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
    | {word: value for value, word in enumerate(ORDINALS, start=1)}
    | {"no": 0, "single": 1, "once": 1, "twice": 2, "dozen": 12}
)
_NUMBER_WORDS = re.compile(
    rf"\b(?:({_TENS.replace(' ', '|')})[- ])?({'|'.join(WORD_VALUES)})\b"
    rf"(?: ({'|'.join(_SCALES)})\b)?",
    re.IGNORECASE,
)


class Date(NamedTuple):
    span: Span
    readings: frozenset[Day]
    """`03/04/2020` has two."""

    def agrees_with(self, other: "Date") -> bool:
        """On all the parts that this one states."""
        return any(
            all(mine is None or mine == its for mine, its in zip(own, theirs, strict=True))
            for own in self.readings
            for theirs in other.readings
        )


class Number(NamedTuple):
    span: Span
    readings: frozenset[Decimal]
    """Of its size: `5M` is 5 or 5 million."""
    parts: tuple[Decimal, ...] = ()
    """If it may also be a list, as `10,12` may."""
    is_negative: bool = False
    is_percentage: bool = False
    is_rounded: bool = False
    is_spelled: bool = False
    side: int = 0
    """1 after `over`, and -1 after `under`."""

    def agrees_with(self, size: Decimal) -> bool:
        if size in self.readings:
            return True
        places = (_last_place(own, self.is_rounded) for own in self.readings)
        return any(
            place and abs(own - size) <= place / 2 and (size - own) * self.side >= 0
            for own, place in zip(self.readings, places, strict=True)
        )


def dates_in(text: str) -> list[Date]:
    dates: list[Date] = []
    for form in _DATES:
        found = [Date(match.span(), _days(match)) for match in form.finditer(text)]
        dates += (found := [date for date in found if date.readings])
        text = blanked(text, [date.span for date in found])
    return dates


def numbers_in(text: str) -> Iterator[Number]:
    times = list(map(_time, _TIME.finditer(text)))
    yield from times
    text = blanked(text, [time.span for time in times])
    for match in _NUMBER.finditer(text):
        digits, scale = match["digits"], _SCALES.get((match["scale"] or "").lower(), 0)
        sizes = {size.scaleb(int(match["power"] or 0) + scale) for size in _sizes(digits)}
        if len(digits) == 2 and (
            first := _FIRST_YEAR.search(text, max(0, match.start() - 5), match.start())
        ):
            sizes.add(Decimal(first[1] + digits))  # The end of `2014-15`.
        # The letter of `5M` may be no scale.
        sizes |= {size.scaleb(_LETTER_SCALES.get(match["letter"], 0)) for size in sizes}
        is_list = " " in digits or not sizes
        listed = re.split(r"[^0-9]+" if digits.count(".") > 1 else r"[^0-9.]+", digits) * is_list
        yield Number(
            (
                match.start("sign" if match["sign"] else "digits"),
                match.end("scale" if scale else "digits"),
            ),
            frozenset(sizes),
            tuple(map(Decimal, filter(None, listed))) if len(listed) > 1 else (),
            is_negative=bool(match["sign"]),
            is_percentage=bool(match["percent"]),
            is_rounded=bool(match["hedge"] or scale > 2),
            side=_SIDES.get((match["hedge"] or "").lower().partition(" ")[0], 0),
        )
    for match in _NUMBER_WORDS.finditer(text):
        size = Decimal(sum(WORD_VALUES.get(word.lower(), 0) for word in match.groups("")[:2]))
        size = size.scaleb(_SCALES.get((match[3] or "").lower(), 0))
        yield Number(match.span(), frozenset({size}), is_spelled=True)


def blanked(text: str, spans: list[Span]) -> str:
    """With a mark that is neither word nor space, so that all else keeps its place."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = "~" * (end - start)
    return "".join(characters)


def _time(match: re.Match[str]) -> Number:
    """Half past seven in the evening is 1930."""
    hour, minute, half = int(match[1]), int(match[2] or 0), (match[3] or "").lower()
    hours = {"a": [hour % 12], "p": [hour % 12 + 12], "": [hour, hour + 12 * (hour < 12)]}[half]
    parts = tuple(Decimal(part) for part in match.groups()[:2] if part)
    return Number(match.span(), frozenset(Decimal(100 * h + minute) for h in hours), parts)


def _sizes(digits: str) -> Iterator[Decimal]:
    digits = re.sub(r",? |[\u00a0\u202f']", "", digits)
    for group, point in ",.", ".,":
        whole, _, fraction = digits.partition(point)
        is_grouped = re.fullmatch(
            rf"[0-9]*|[1-9][0-9]{{0,2}}(\{group}[0-9]{{2,3}})*\{group}[0-9]{{3}}", whole
        )
        # A lone full stop is a decimal point, or 1.200 would pass for 1200.
        if (
            is_grouped
            and (not fraction or fraction.isdecimal())
            and (group == "," or digits.count(".") != 1 or fraction)
        ):
            yield Decimal(f"0{whole.replace(group, '')}.{fraction}")
            return  # The English reading wins: `1,200` is not 1.2.


def _last_place(size: Decimal, is_rounded: bool) -> Decimal:
    """The unit to which a writer may have rounded it, or 0. A bare `4` does not pass for 4.4."""
    exponent = int((size.normalize() if is_rounded else size).as_tuple().exponent)
    return Decimal(1).scaleb(exponent) if size and (is_rounded or exponent < 0) else Decimal(0)


def _days(match: re.Match[str]) -> frozenset[Day]:
    named = match.groupdict()
    if "digits" not in named:
        short = named["month"][:3].casefold()
        month = int(short) if short.isdigit() else [name[:3] for name in MONTHS].index(short) + 1
        year, day = (int(named[part]) if named.get(part) else None for part in ("year", "day"))
        return frozenset({(year, month, day)} if day is None or 1 <= day <= 31 else ())
    parts = re.split(r"[-/.]", named["digits"])
    # After a leading year the month comes first. Elsewhere both orders are in use.
    orders = (
        [parts] if len(parts[0]) == 4 else [(parts[2], *rest) for rest in permutations(parts[:2])]
    )
    return frozenset(
        (century + int(year), int(month), int(day))
        for year, month, day in orders
        if len(year) in (2, 4) and 1 <= int(month) <= 12 and 1 <= int(day) <= 31
        for century in ((1900, 2000) if len(year) == 2 else (0,))
    )
