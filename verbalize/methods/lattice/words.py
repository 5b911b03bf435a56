"""A text's words, and the form in which they meet those of a tokenised, lower-cased dictionary."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from verbalize.checks.words import FUNCTION_WORDS

MARKS = '.,;:!?"()[]…“”«»„。、'
_CLITIC = re.compile(r"(?<=\w)(?=n't$|(?<!n(?='t))'(?:[stdm]|re|ve|ll)$)")
_PRONOUN = re.compile(r"(?i)\bi\b(?![.-])")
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


def tokenised(key: str) -> list[str]:
    """As most language models have it.

    >>> tokenised("don't"), tokenised("it's"), tokenised("o'clock")
    (['do', "n't"], ['it', "'s"], ["o'clock"])
    """
    return _CLITIC.split(key, maxsplit=1)


def in_case_of(words: Sequence[str], start: int, paraphrase: str) -> str:
    """As it would be written in place of the words from `start` on."""
    around, first = " ".join(words[max(0, start - 8) : start + 8]), words[start].strip(MARKS + " ")
    if around.isupper():
        return paraphrase.upper()
    if not around.islower():
        paraphrase = _PRONOUN.sub("I", paraphrase)
    # Within a sentence, the capital of a name or of `I` does not pass to any word.
    is_name = not (_PRONOUN.match(first) or paraphrase.partition(" ")[0] in FUNCTION_WORDS)
    if first[:1].isupper() and (is_name or not start or ending(words[start - 1]) in ".!?"):
        return paraphrase[0].upper() + paraphrase[1:]
    return paraphrase


def ending(word: str) -> str:
    """What the next word follows."""
    last = key_of(word)[-1:]
    return last if last in MARKS else bare(word)


def units_in(text: str) -> Iterator[str]:
    """What a language model counts: each word, and the mark that ends it."""
    for word in words_in(text):
        yield from dict.fromkeys([bare(word), ending(word)])
