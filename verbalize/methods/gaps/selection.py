"""Which of a document's sentences become gaps."""

import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # Python takes vowel signs for punctuation.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]+|[{_MARKS}])+")


class Choice(NamedTuple):
    sentences: Sequence[str]
    gaps: int
    rng: np.random.Generator
    noise: float = 0.0
    """A sentence's score is multiplied by 1 plus or minus at most this."""
    stop_words: Container[str] = ()


Strategy = Callable[[Choice], list[int]]
"""Gives the places of the gaps, ascending."""


def words_in(sentence: str) -> list[str]:
    """In ASCII they are ROUGE's. Where a script has no spaces, each character counts.

    >>> words_in("Tromsø's 3.5 東京")
    ['tromsø', 's', '3', '5', '東', '京']
    """
    return _WORD.findall(sentence.lower())


class _Counts(NamedTuple):
    """An entry for each distinct word of each sentence."""

    sentence: Int[np.ndarray, " entries"]
    word: Int[np.ndarray, " entries"]
    times: Int[np.ndarray, " entries"]

    @classmethod
    def of(cls, choice: Choice) -> "_Counts":
        known: dict[str, int] = {}
        entries = [
            (place, known.setdefault(word, len(known)), times)
            for place, sentence in enumerate(choice.sentences)
            for word, times in Counter(words_in(sentence)).items()
            if word not in choice.stop_words
        ]
        return cls(*np.array(entries, np.int64).reshape(-1, 3).T.copy())


@dataclass(frozen=True)
class Principal:
    """Those most like the rest of the document, by ROUGE-1 F1."""

    in_sequence: bool
    """Whether each is scored together with those chosen before it."""
    unique: bool
    """Whether a word counts only once on each side."""

    def __call__(self, choice: Choice) -> list[int]:
        counts, size = _Counts.of(choice), len(choice.sentences)
        whole = np.bincount(counts.word, counts.times)
        taken, is_chosen = np.zeros_like(whole), np.zeros(size, bool)
        factors = 1 + choice.rng.uniform(-choice.noise, choice.noise, size)
        for at_once in [1] * choice.gaps if self.in_sequence else [choice.gaps]:
            scores = np.where(is_chosen, -1, factors * self._scores(counts, taken, whole, size))
            best = np.argsort(scores, kind="stable")[-at_once:]  # A tie goes to the later one.
            is_chosen[best] = True
            own = counts.sentence == best[0]
            taken[counts.word[own]] += counts.times[own]
        return np.flatnonzero(is_chosen).tolist()

    def _scores(
        self, counts: _Counts, taken: np.ndarray, whole: np.ndarray, size: int
    ) -> Float[np.ndarray, " sentences"]:
        """Adding a sentence changes only the terms of its own words, so a round is linear."""
        before = self._terms(taken, whole)
        after = self._terms(taken[counts.word] + counts.times, whole[counts.word])
        overlap, words = (
            old.sum() + np.bincount(counts.sentence, new - old[counts.word], size)
            for old, new in zip(before, after, strict=True)
        )
        return 2 * overlap / np.maximum(words, 1)

    def _terms(self, taken: np.ndarray, whole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By word, what the selection shares with the rest, and what both have in all."""
        rest = whole - taken
        if self.unique:
            taken, rest = np.minimum(taken, 1), np.minimum(rest, 1)
        return np.minimum(taken, rest), taken + rest


def _random(choice: Choice) -> list[int]:
    return sorted(choice.rng.choice(len(choice.sentences), choice.gaps, replace=False).tolist())


NO_GAPS = "none"
STRATEGIES: dict[str, Strategy] = {
    "random": _random,
    "lead": lambda choice: list(range(choice.gaps)),
    "ind_orig": Principal(in_sequence=False, unique=False),
    "ind_uniq": Principal(in_sequence=False, unique=True),
    "seq_orig": Principal(in_sequence=True, unique=False),
    "seq_uniq": Principal(in_sequence=True, unique=True),
    NO_GAPS: lambda choice: [],
}
