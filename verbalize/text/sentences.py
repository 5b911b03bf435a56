"""A text's sentences, by Wikimedia's rules for its language."""

from collections.abc import Callable
from typing import NamedTuple

import sentencex

ENGLISH = "en"

Encode = Callable[[str], list[int]]


class Fitted(NamedTuple):
    tokens: list[int]
    sentences_left_out: int = 0
    """Those that are not given whole."""


def unwrapped(text: str) -> str:
    return " ".join(text.split())


def sentences_in(text: str, language: str = ENGLISH) -> list[str]:
    """
    >>> sentences_in("Dr. X paid\\n$3.50. He left.")
    ['Dr. X paid $3.50.', 'He left.']
    """
    # It knows a paragraph's end only as two line feeds.
    found = sentencex.segment(language, "\n".join(map(str.strip, text.splitlines())))
    return list(filter(None, map(unwrapped, found)))


def fitted(text: str, encode: Encode, room: int, language: str = ENGLISH) -> Fitted:
    """The first sentences that fit. Only a first one that is too long alone is cut."""
    sentences, tokens = sentences_in(text, language), list[int]()
    for place, sentence in enumerate(sentences):
        if len(tokens) + len(more := encode(sentence)) > room:
            return Fitted(tokens or more[:room], len(sentences) - place)
        tokens += more
    return Fitted(tokens)
