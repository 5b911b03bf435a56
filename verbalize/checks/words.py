"""The words of a text, and the forms by which two words count as the same."""

import re
from functools import lru_cache
from typing import NamedTuple

from text_unidecode import unidecode

from verbalize.checks.quantities import MONTHS, Span

FUNCTION_WORDS = frozenset(
    """a about above according additionally after all along also although among an and another any
    are as at be because been before being below besides between both but by can despite did
    do does during each for from furthermore had has have he her here hers him his how
    however i if in including is it its like many me more moreover most my near no not now
    of on once one only or other our over s she since so some such than that the their them
    then there these they this those though through to under until up was we were what when
    where whereas which while whilst who whose why will with within without yes you your al
    da de del der di du el la le van von y dr mr mrs ms""".split()
)

# The first form is that of initials, `U.S.`; the second takes combining marks along.
_WORD = re.compile(r"(?<!\w)(?:[^\W\d_]\.)+[^\W\d_](?!\w)|(?:[^\W\d_][\u0300-\u036f]*)+")
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()

# A word with one of the first endings may come from its stem with one of the second.
_ENDINGS = (
    "s es ies ed ing er ers ly al ion ist n ns an ans ian ians ese ish i is ic ine ines".split()
)
_BASE_ENDINGS = "", "e", "y", "a", "o", "ia"
_LEAST_STEM = 4
# Other names, adjectives and abbreviations that no ending explains.
_KIN = {
    word: group.split()[0]
    for group in [
        "us usa america american americans",
        "uk britain british",
        "france french",
        "germany german germans",
        "spain spanish spaniard spaniards",
        "denmark danish dane danes",
        "netherlands dutch holland",
        "greece greek greeks",
        "switzerland swiss",
        "wales welsh",
        "ireland irish",
        "england english",
        "scotland scottish scots",
        "poland polish",
        "finland finnish",
        "norway norwegian",
        "portugal portuguese",
        "philippines filipino filipinos",
        "thailand thai",
        "peru peruvian",
        "belgium belgian",
        "cyprus cypriot",
        *("street st saint", "avenue ave", "road rd", "mount mt", "company co", "limited ltd"),
    ]
    for word in group.split()
} | {name[:3]: name for name in (*MONTHS, *WEEKDAYS)}


class Word(NamedTuple):
    span: Span
    written: str
    folded: str

    @property
    def forms(self) -> frozenset[str]:
        return _forms(self.folded)


def words_in(text: str) -> list[Word]:
    return [Word(match.span(), match[0], fold(match[0])) for match in _WORD.finditer(text)]


@lru_cache(maxsize=2**16)
def fold(word: str) -> str:
    """
    >>> fold("Tromsø"), fold("U.S")
    ('tromso', 'us')
    """
    # Other scripts stay, since many of their words would be transliterated alike.
    latin = unidecode(word) if max(word) < "\u0370" or "\u1e00" <= max(word) < "\u1f00" else word
    return "".join(filter(str.isalpha, latin)).casefold()


def abbreviations(words: list[Word]) -> dict[str, list[Word]]:
    """The initials of each run of capitalised words, with the words that they stand for."""
    found: dict[str, list[Word]] = {}
    for start, first in enumerate(words):
        run: list[Word] = []
        for word in words[start : start + 8] if first.written[0].isupper() else ():
            if word.written[0].isupper() and (not run or word.span[0] - run[-1].span[1] < 10):
                run.append(word)
                initials = "".join(each.folded[:1] for each in run)
                found |= dict.fromkeys(
                    {initials, _KIN.get(initials, initials)} if run[1:] else (), run[:]
                )
            elif word.folded not in FUNCTION_WORDS:
                break
    return found


@lru_cache(maxsize=2**16)
def _forms(word: str) -> frozenset[str]:
    """Two words match if they share one. A misspelt name shares none with the right one."""
    stems = (word.removesuffix(ending) for ending in _ENDINGS if word.endswith(ending))
    plain = {word, _KIN.get(word, word), word.removesuffix("s") if len(word) > 3 else word}
    return frozenset(
        plain | {stem + end for stem in stems if len(stem) >= _LEAST_STEM for end in _BASE_ENDINGS}
    )
