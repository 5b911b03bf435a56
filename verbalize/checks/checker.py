"""What a text states that its facts do not, and which of their values it leaves out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from verbalize.checks.mentions import mentions
from verbalize.checks.passage import Passage, passage
from verbalize.checks.quantities import Date, Number, Span
from verbalize.checks.words import FUNCTION_WORDS, WEEKDAYS, Word
from verbalize.records.examples import Example, Fact

_SAMPLE_INPUTS, _LEAST_EVIDENCE = 1000, 3
_CUSTOMARY_SHARE, _DUE_SHARE = 0.1, 0.5
_BEGINS_SENTENCE = re.compile(r"""(?:^|[.!?:;\n])[\s"'“‘(]*$""")
_APART = " ;;;;;;;;; "  # Too wide for initials or a compound to reach from one term to the next.
_ORDINAL = re.compile("(?:ond|rd|th)$")
_AS_SUBJECT = re.compile(r"""['’]s\b| (?:is|was|has|had)\b| [A-Z]""")


class Claim(NamedTuple):
    text: str
    span: Span
    is_number: bool


class Findings(NamedTuple):
    unsupported: list[Claim]
    missing: list[str]
    due: int
    """How many subjects and values the text should mention."""


@dataclass(frozen=True)
class Checker:
    """Fitted to a task by its references. It sees names and numbers, not who did what to whom."""

    customary: tuple[str, ...] = ()
    """What the references often state without a fact, such as the 5 of `4.5 out of 5`."""
    optional: tuple[str, ...] = ()
    """The columns whose values they mostly leave out."""
    derives_numbers: bool = False
    """Whether they often convert or add up, so that an unsupported number may well be right."""

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> "Checker":
        sample = [e for e in examples[:: 1 + len(examples) // _SAMPLE_INPUTS] if e.references]
        stated, given, told = Counter[str](), Counter[str](), Counter[str]()
        numbers = []
        for example in sample:
            found = cls().check(example, example.references[0])
            stated.update({claim.text for claim in found.unsupported})
            numbers.append({claim.text for claim in found.unsupported if claim.is_number})
            cells = [fact for fact in example.facts if fact.attribute and not fact.subject]
            given.update(fact.attribute for fact in cells)
            told.update(fact.attribute for fact in cells if fact.value not in found.missing)
        often = max(_CUSTOMARY_SHARE * len(sample), _LEAST_EVIDENCE)
        customary = {text for text, count in stated.items() if count >= often}
        return cls(
            tuple(sorted(customary)),
            tuple(c for c, n in given.items() if n >= _LEAST_EVIDENCE and told[c] < _DUE_SHARE * n),
            derives_numbers=sum(bool(own - customary) for own in numbers) >= often,
        )

    def check(self, example: Example, text: str) -> Findings:
        """A source text, a prefix and the background may be drawn on, but need not be told."""
        typed = (Fact("", "", example.prefix),) if example.prefix else ()
        return _findings(self, example.facts, example.background + typed, text)


# Each rate, each round of revision and the report ask about the same texts.
@lru_cache(maxsize=2**14)
def _findings(
    checker: Checker, facts: tuple[Fact, ...], background: tuple[Fact, ...], text: str
) -> Findings:
    due = [fact for fact in facts if fact.subject or fact.attribute not in checker.optional]
    places, claims = mentions(due, text), _unsupported(passage(text), facts + background)
    return Findings(
        sorted((c for c in claims if c.text not in checker.customary), key=lambda c: c.span),
        [term for term, place in places.items() if place is None],
        len(places),
    )


def _unsupported(text: Passage, facts: Sequence[Fact]) -> Iterator[Claim]:
    source = passage(_APART.join(dict.fromkeys(part for fact in facts for part in fact)))
    # A text may count its facts in words: `two leaders`. And `one` or `second` is seldom a number.
    counts = {0, 1, *(n for part in zip(*facts, strict=True) for n in Counter(part).values())}
    numbers = (
        number
        for number in text.numbers
        if not number.is_spelled
        or (counts.isdisjoint(number.readings) and not _ORDINAL.search(text.text, *number.span))
    )
    quantities: list[Date | Number] = [*text.dates, *numbers]
    for each in quantities:
        if source.place_of(each, stated_here=False) is None:
            yield Claim(text.text[slice(*each.span)], each.span, is_number=True)
    # Several words of the text may stand for one of the source.
    known = {form for word in source.words for form in word.forms} - FUNCTION_WORDS
    known |= set(WEEKDAYS) if source.dates else set()
    runs = text.abbreviations | text.joined
    explained = {word for form in known & runs.keys() for word in runs[form]}
    explained |= {word for word in text.words if word.folded in known}
    spans: list[Span] = []
    for word in text.words:
        if (
            _is_name(word, text.text)
            and word not in explained
            and source.place_of(word, stated_here=False) is None
        ):
            adjoins = spans and text.text[spans[-1][1] : word.span[0]] in (" ", "-")
            spans.append((spans.pop()[0] if adjoins else word.span[0], word.span[1]))
    yield from (Claim(text.text[slice(*span)], span, is_number=False) for span in spans)


def _is_name(word: Word, text: str) -> bool:
    """At the start of a sentence a capital tells nothing, so what follows must."""
    start, end = word.span
    if not word.written[0].isupper() or word.folded in FUNCTION_WORDS or len(word.folded) < 2:
        return False
    if not _BEGINS_SENTENCE.search(text, max(0, start - 8), start):
        return True
    return bool(_AS_SUBJECT.match(text, end)) and not word.folded.endswith(("ed", "ing", "ly"))
