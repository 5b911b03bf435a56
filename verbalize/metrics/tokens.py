"""The ways in which the official scorers cut a text into words."""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import count
from unicodedata import category

from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

Tokenize = Callable[[str], list[str]]

_13A = Tokenizer13a()
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"  # Thai, Lao, kana, Han.
MARKS = "".join(filter(lambda c: category(c) in ("Mn", "Mc"), map(chr, range(0x300, 0x1B00))))
"""Accents and vowel signs, which are parts of words although `\\w` leaves them out."""
_ANY_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{MARKS}])+")


def lower_ascii(text: str) -> str:
    """As mteval-v13a.pl does, it leaves `É` alone."""
    return text.translate(_ASCII_LOWER)


def mteval_tokens(text: str) -> list[str]:
    return _13A(lower_ascii(text)).split()


def lower_13a_tokens(text: str) -> list[str]:
    return _13A(text.lower()).split()


def split_at_non_words(text: str) -> str:
    """
    >>> split_at_non_words("Tromsø's 2,776 m.")
    "Tromsø ' s 2 , 776 m ."
    """
    return " ".join(re.findall(r"\w+|[^\w\s]", text))


def ascii_words(text: str) -> list[str]:
    """rouge-score's tokens, in which nothing is left of other scripts."""
    return re.findall(r"[a-z0-9]+", text.lower())


def any_words(text: str) -> list[str]:
    """
    >>> any_words("Привет, 東京!")
    ['привет', '東', '京']
    """
    return _ANY_WORD.findall(text.lower())


@lru_cache(maxsize=2**14)
def stems(text: str, words: Tokenize) -> list[str]:
    return list(map(_stem, words(text)))


@lru_cache(maxsize=2**16)
def _stem(word: str) -> str:
    return _porter()(word) if len(word) > 3 else word


@cache
def _porter() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer  # Slow to import.

    return PorterStemmer().stem


def as_characters(texts: Iterable[Iterable[str]]) -> list[str]:
    """Spells each distinct word as one character, which is what rapidfuzz compares fastest."""
    numbers = count()
    characters: defaultdict[str, str] = defaultdict(lambda: chr(next(numbers)))
    return ["".join([characters[word] for word in words]) for words in texts]
