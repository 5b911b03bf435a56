"""A dictionary and a language model, which are all that building a lattice takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from verbalize.methods.lattice.words import (
    MARKS,
    bare,
    in_case_of,
    key_of,
    phrase_key,
    tokenised,
    units_in,
    words_in,
)
from verbalize.records.paraphrases import Rule
from verbalize.text.bigrams import Bigrams

PER_SPAN, FLOOR = 3, 0.02


class Route(NamedTuple):
    """A wording of the words from `start` to before `end`."""

    start: int
    end: int
    words: Sequence[str]
    score: float

    def within(self, words: Sequence[str]) -> str:
        return " ".join([*words[: self.start], *self.words, *words[self.end :]])


@dataclass(frozen=True, eq=False)
class Paraphraser:
    rules: dict[str, dict[str, float]]
    """By a phrase's key, its paraphrases and their scores, the best first."""
    bigrams: Bigrams
    floor: float = FLOOR
    """An edge's least share before its node is normalised again."""

    @classmethod
    def fit(
        cls,
        rules: Iterable[Rule],
        texts: Iterable[str],
        arpa: Path | None = None,
        per_span: int = PER_SPAN,
        floor: float = FLOOR,
    ) -> "Paraphraser":
        """Without an ARPA file, the bigrams are estimated on `texts`."""
        best = best_rules(rules, per_span)
        # Any other word is the only one that can follow, so its probability does not matter.
        rivals = {bare(words_in(each)[0]) for key, own in best.items() for each in (key, *own)}
        rivals |= {tokenised(word)[0] for word in rivals}
        if arpa:
            return cls(best, Bigrams.read(arpa, rivals), floor)
        return cls(best, Bigrams.estimated((list(units_in(t)) for t in texts), rivals), floor)

    def routes(self, words: Sequence[str]) -> list[Route]:
        """The paraphrases of all spans, the best first."""
        keys = list(map(key_of, words))
        found = [
            route
            for start, word in enumerate(words)
            for end in range(
                start + 1, min(start + self._longest.get(bare(word), 0), len(keys)) + 1
            )
            for route in self._of_span(" ".join(keys[start:end]), words, start, end)
        ]
        return sorted(found, key=lambda route: -route.score)

    def _of_span(self, key: str, words: Sequence[str], start: int, end: int) -> Iterator[Route]:
        """A paraphrase takes over the span's capital, and the punctuation that no rule names."""
        opening = closing = ""
        if key not in self.rules:
            if (inner := key.strip(MARKS)) not in self.rules:
                return
            opening, key, closing = key.partition(inner)
        for paraphrase, score in self.rules[key].items():
            rest = closing.removeprefix(".") if paraphrase.endswith(".") else closing
            cased = in_case_of(words, start, paraphrase)
            yield Route(start, end, words_in(f"{opening}{cased}{rest}"), score)

    @cached_property
    def _longest(self) -> dict[str, int]:
        """By its first word, how many words a phrase may have."""
        phrases = sorted((key.split(" ") for key in self.rules), key=len)
        return {bare(words[0]): len(words) for words in phrases}


def best_rules(rules: Iterable[Rule], per_span: int) -> dict[str, dict[str, float]]:
    """Without identities, and with duplicates merged. Ties go to the earlier rule."""
    found: dict[str, dict[str, Rule]] = {}
    for rule in rules:
        key, other = phrase_key(rule.phrase), phrase_key(rule.paraphrase)
        if key and other and key != other:
            own = found.setdefault(key, {})
            if rule.phrase[0].isupper() and rule.paraphrase.istitle():  # As spreadsheets have it.
                rule = rule._replace(paraphrase=rule.paraphrase[0].lower() + rule.paraphrase[1:])
            if other not in own or rule.score > own[other].score:
                own[other] = rule
            if len(own) > per_span:
                del own[min(reversed(own), key=lambda each: own[each].score)]
    return {
        key: {r.paraphrase: float(r.score) for r in sorted(own.values(), key=lambda r: -r.score)}
        for key, own in found.items()
    }
