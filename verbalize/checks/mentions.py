"""Where a text mentions the subjects and values of its facts."""

import re
from collections import Counter
from collections.abc import Sequence

from verbalize.checks.passage import Passage, passage
from verbalize.checks.quantities import Date, Number
from verbalize.checks.words import FUNCTION_WORDS, Word
from verbalize.records.examples import Fact

Unit = Word | Number | Date

# A text tells these by its wording, which no rule can check.
_UNCHECKABLE = {"yes", "no", "true", "false", "y", "n", "none", "null", "na", "n/a", "unknown"}
_ASIDE = re.compile(r"(?<=\S) ?\([^()]*\)")


def mentions(facts: Sequence[Fact], text: str) -> dict[str, int | None]:
    """For each subject and value that can be checked, the place of its first mention, or None.

    Half of a term's own words are a mention, and all of its own numbers if it has no such words. A
    word that another term has too tells nothing: `Aarhus Airport` does not mention `Aarhus County`.
    """
    terms = (term for fact in facts if fact.attribute for term in (fact.subject, fact.value))
    units = {term: found for term in terms if (found := _units(term))}
    holders = Counter(key for found in units.values() for key in set(map(_key, found)))
    holders.update(word.folded for fact in facts for word in passage(fact.attribute).words)
    return {
        term: _place(
            [unit for unit in found if holders[_key(unit)] == 1] or found, term, passage(text)
        )
        for term, found in units.items()
    }


def _units(term: str) -> list[Unit]:
    """Without asides, as in `Carrie Lam (politician)` or `17.28 (metres)`."""
    if term.casefold() in _UNCHECKABLE:
        return []
    parsed = passage(_ASIDE.sub("", term))
    words = [word for word in parsed.words if word.folded not in FUNCTION_WORDS]
    numbers = [number for number in parsed.numbers if not number.is_spelled]
    return [*parsed.dates, *numbers, *words] or list(parsed.words)


def _key(unit: Unit) -> object:
    return unit.folded if isinstance(unit, Word) else unit.readings


def _place(units: list[Unit], term: str, text: Passage) -> int | None:
    own = passage(_ASIDE.sub("", term))
    found = {unit: text.place_of(unit, stated_here=True) for unit in units}
    for word in text.words:  # One word of the text may stand for several of the term.
        runs = (*own.joined.get(word.folded, ()), *_abbreviated(word, own))
        found |= {each: word.span[0] for each in runs if each in found and found[each] is None}
    # In `2776 metres` the number is the point, and in `Apollo 12` the name.
    is_named = any(
        isinstance(unit, Word) and unit.written[0].isupper() and unit.folded[1:] for unit in units
    )
    quantities = [place for unit, place in found.items() if not isinstance(unit, Word)]
    if quantities and not is_named:
        return None if None in quantities else quantities[0]
    places = [place for place in found.values() if place is not None]
    # What follows a comma only narrows a name down: `Dallas, Texas, United States`.
    head = [place for unit, place in found.items() if unit.span[1] <= own.text.find(",")]
    is_told = 2 * len(places) >= len(found) or (head and None not in head)
    return min(places) if is_told else None


def _abbreviated(word: Word, term: Passage) -> list[Word]:
    forms = word.forms & term.abbreviations.keys() if word.written[0].isupper() else ()
    return [
        each
        for form in forms
        if form not in FUNCTION_WORDS or word.written.isupper()
        for each in term.abbreviations[form]
    ]
