"""Gives names their accents back, which references often drop and models learn to drop."""

from collections.abc import Iterable

from verbalize.checks.passage import passage
from verbalize.checks.words import FUNCTION_WORDS
from verbalize.records.examples import Fact


def with_accents(facts: Iterable[Fact], text: str, start: int = 0) -> str:
    """Only after `start`, and only where the facts spell that word in one way.

    >>> with_accents([Fact("", "name", "Adolfo Suárez")], "Suarez won.")
    'Suárez won.'
    """
    spellings: dict[str, set[str]] = {}
    for word in (word for fact in facts for part in fact for word in passage(part).words):
        spellings.setdefault(word.folded, set()).add(word.written)
    for (begin, end), written, folded in reversed(passage(text).words):
        meant, *others = spellings.get(folded, {written})
        is_name = written.istitle() and meant.istitle() and folded not in FUNCTION_WORDS
        if is_name and not others and written.isascii() and not meant.isascii() and begin >= start:
            text = text[:begin] + meant + text[end:]
    return text
