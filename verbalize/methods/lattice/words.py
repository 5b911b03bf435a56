"""A text's words, and the form in which they meet those of a tokenised, lower-cased dictionary."""

import re
from collections.abc import Iterator
from functools import lru_cache

MARKS = '.,;:!?"()[]…“”«»„。、'
_WORD = re.compile(r" ( *[^ ]+(?: (?:n['’]t|['’](?:[stdm]|re|ve|ll))\b[^ ]*)?(?: +\Z)?)")


def words_in(text: str) -> list[str]:
    """Joined by spaces, they are the text again. A clitic stays with its word.

    >>> words_in("I do n't, Jo.")
    ['I', "do n't,", 'Jo.']
    """
    return _WORD.findall(f" {text}")


@lru_cache(maxsize=2**16)
def key_of(word: str) -> str:
    """
    >>> key_of("Don’t"), key_of("don 't"), key_of("do n't")
    ("don't", "don't", "don't")
    """
    return "".join(word.lower().replace("’", "'").split())


def phrase_key(phrase: str) -> str:
    return " ".join(map(key_of, words_in(phrase)))


@lru_cache(maxsize=2**16)
def bare(word: str) -> str:
    """Its key, without the punctuation around it."""
    return key_of(word).strip(MARKS) or key_of(word)


def ending(word: str) -> str:
    """What the next word follows."""
    last = key_of(word)[-1:]
    return last if last in MARKS else bare(word)


def units_in(text: str) -> Iterator[str]:
    """What a language model counts: each word, and the mark that ends it."""
    for word in words_in(text):
        yield from dict.fromkeys([bare(word), ending(word)])
