"""A text's sentences, by Wikimedia's rules for its language."""

from collections.abc import Callable, Iterable
from itertools import accumulate, takewhile
from typing import NamedTuple

import sentencex

ENGLISH = "en"
_UNSPACED_ENDS = tuple("。！？」』")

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


def joined(sentences: Iterable[str]) -> str:
    """
    >>> joined(["晴れ。", "雨。"]), joined(["Sun.", "Rain."])
    ('晴れ。雨。', 'Sun. Rain.')
    """
    return "".join(s if s.endswith(_UNSPACED_ENDS) else f"{s} " for s in sentences).rstrip()


def fitted(text: str, encode: Encode, room: int, language: str = ENGLISH) -> Fitted:
    """The first sentences that fit. Only a first one that is too long alone is cut."""
    sentences = sentences_in(text, language)
    ends = accumulate(len(encode(sentence)) for sentence in sentences)
    kept = sum(1 for _ in takewhile(lambda end: end <= room, ends))
    while len(tokens := encode(joined(sentences[: max(kept, 1)]))) > room and kept:
        kept -= 1
    return Fitted(tokens[:room], len(sentences) - kept)
