"""Puts right what a model has miscopied, where the facts leave no doubt about what was meant."""

from collections.abc import Iterator

from rapidfuzz.distance.Levenshtein import normalized_similarity as likeness

from verbalize.checks.checker import Checker, Findings
from verbalize.checks.passage import passage
from verbalize.checks.quantities import Span
from verbalize.records.examples import Example

_LEAST_NAME_LIKENESS, _LEAST_NUMBER_LIKENESS = 0.75, 0.5


def mended(example: Example, text: str, checker: Checker, start: int = 0) -> str:
    """Changes nothing before `start`, and adds nothing: it only replaces a copy by its original."""
    findings = checker.check(example, text)
    edits = dict([*_names(example, text, findings), *_numbers(findings)])
    for (begin, end), spelling in sorted(edits.items(), reverse=True):
        if begin >= start:
            text = text[:begin] + spelling + text[end:]
    return text


def _names(example: Example, text: str, findings: Findings) -> Iterator[tuple[Span, str]]:
    """`Suarez` gets its accent back, and `Schipol` its letter."""
    terms = (term for fact in example.facts for term in (fact.subject, fact.value))
    names = [word for term in terms for word in passage(term).words if word.written.istitle()]
    spellings = {word.written for word in names}
    words = passage(text).words
    written = {word.folded for word in words}
    doubted = [claim.span for claim in findings.unsupported if not claim.is_number]
    for word in words:
        if word.written in spellings or not word.written.istitle() or "." in word.written:
            continue
        meant = {name.written for name in names if name.folded == word.folded}
        if any(start <= word.span[0] < end for start, end in doubted):
            meant = {
                name.written
                for name in names
                if name.folded not in written
                and likeness(name.folded, word.folded) >= _LEAST_NAME_LIKENESS
            }
        if len(meant) == 1:
            yield word.span, meant.pop()


def _numbers(findings: Findings) -> Iterator[tuple[Span, str]]:
    """A wrong number that resembles just one missing value is that value."""
    lost = [
        (term[slice(*span)], _digits(term[slice(*span)]))
        for term in findings.missing
        for span in [d.span for d in passage(term).dates] + [n.span for n in passage(term).numbers]
    ]
    for claim in findings.unsupported:
        own = _digits(claim.text)
        meant = {
            spelling
            for spelling, digits in lost
            if claim.is_number
            and bool(passage(spelling).dates) == bool(passage(claim.text).dates)
            and likeness(digits, own) >= _LEAST_NUMBER_LIKENESS
        }
        if len(meant) == 1:
            yield claim.span, meant.pop()


def _digits(quantity: str) -> str:
    """A date's are in one order, however it is written."""
    for date in passage(quantity).dates:
        return "".join(f"{part or 0:02}" for part in min(date.readings))
    return "".join(filter(str.isdigit, quantity.removesuffix(".0")))
