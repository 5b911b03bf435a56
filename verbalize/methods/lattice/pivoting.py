"""A dictionary from parallel text: phrases with one translation are paraphrases of each other.

PPDB was made in the same way (Bannard and Callison-Burch 2005; Ganitkevitch et al. 2013).
"""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

from verbalize.methods.lattice.alignment import Sentences, word_links
from verbalize.methods.lattice.words import MARKS, bare, ending, words_in
from verbalize.records.paraphrases import PPDB_THRESHOLD, Rule

log = logging.getLogger(__name__)

_MOST_WORDS, _LEAST_COUNT, _MOST_RIVALS = 3, 2, 8
_MOST_CELLS, _MOST_CELLS_OF_A_PAIR = 20_000_000, 10_000
_DENIAL = re.compile(r"\w*n't|(?:can)?not|no|never")

Phrase = tuple[str, ...]
Neighbours = tuple[Counter[str], Counter[str]]
"""The words before a phrase, and those after it."""


def pivoted_rules(pairs: Iterable[tuple[str, str]]) -> Iterator[Rule]:
    """A rule's score is 5.3 + log10(10 p s), so that PPDB's thresholds suit it.

    p is the chance of reaching one phrase by translating the other there and back, as a geometric
    mean of both directions. s is the likeness of their neighbours, since `he` and `his` have one
    translation but not one use.
    """
    written, targets = _sentences(pairs)
    sources = [list(map(bare, words)) for words in written]
    counts, spellings = Counter[tuple[Phrase, Phrase]](), defaultdict[Phrase, Counter[str]](Counter)
    aligned = zip(written, sources, targets, word_links(sources, targets), strict=True)
    for words, source, target, links in aligned:
        for span, translation in _consistent_spans(links):
            if source[span.start][:1].isalnum() and _is_unbroken(words[span]):
                counts[phrase := tuple(source[span]), tuple(target[translation])] += 1
                spellings[phrase][" ".join(words[span])] += 1
    chances = {pair: p for pair, p in _round_trips(counts).items() if _are_worded_apart(*pair)}
    neighbours = _neighbours(sources, {phrase for phrase, _ in chances})
    spelled = {phrase: _usual_spelling(spellings[phrase]) for phrase in neighbours}
    for (phrase, other), chance in sorted(chances.items()):
        likeness = math.prod(map(_overlap, neighbours[phrase], neighbours[other]))
        if quality := math.sqrt(chance * chances[other, phrase] * likeness):
            score = round(PPDB_THRESHOLD + math.log10(10 * quality), 2)
            yield Rule(spelled[phrase], spelled[other], score)


def _sentences(pairs: Iterable[tuple[str, str]]) -> tuple[Sentences, Sentences]:
    """Aligning takes memory for each pair of words that share a sentence."""
    sources, targets, cells = list[list[str]](), list[list[str]](), 0
    for source, target in pairs:
        words, translation = words_in(source), list(map(bare, words_in(target)))
        if (own := (len(words) + 1) * (len(translation) + 1)) <= _MOST_CELLS_OF_A_PAIR:
            if (cells := cells + own) > _MOST_CELLS:
                log.info("The paraphrases come from the first %d pairs.", len(sources))
                break
            sources.append(words)
            targets.append(translation)
    return sources or [[]], targets or [[]]


def _consistent_spans(links: dict[int, int]) -> Iterator[tuple[slice, slice]]:
    """Those that begin and end with linked words, and that no link leaves."""
    for start in links:
        for end in filter(links.__contains__, range(start, start + _MOST_WORDS)):
            inside = [links[place] for place in range(start, end + 1) if place in links]
            first, last = min(inside), max(inside)
            if start == end or sum(first <= n <= last for n in links.values()) == len(inside):
                yield slice(start, end + 1), slice(first, last + 1)


def _is_unbroken(words: Sequence[str]) -> bool:
    marks = *map(ending, words[:-1]), bare(words[-1])[:1]
    return not any(mark in MARKS for mark in marks)


def _round_trips(counts: Counter[tuple[Phrase, Phrase]]) -> dict[tuple[Phrase, Phrase], float]:
    totals, by_pivot = Counter[Phrase](), defaultdict[Phrase, Counter[Phrase]](Counter)
    for (phrase, pivot), count in counts.items():
        totals[phrase] += count
        if count >= _LEAST_COUNT:
            by_pivot[pivot][phrase] = count
    chances = defaultdict[tuple[Phrase, Phrase], float](float)
    for own in by_pivot.values():
        for (phrase, count), (other, its) in permutations(own.most_common(_MOST_RIVALS), 2):
            chances[phrase, other] += count / totals[phrase] * its / own.total()
    return chances


def _are_worded_apart(phrase: Phrase, other: Phrase) -> bool:
    """Another inflection, a word more or a denial means something else."""
    from nltk.stem import PorterStemmer  # Slow to import.

    one, two = (set(map(PorterStemmer().stem, each)) for each in (phrase, other))
    denials = (sum(bool(_DENIAL.fullmatch(word)) for word in each) for each in (phrase, other))
    return bool(one - two and two - one) and len(set(denials)) == 1


def _neighbours(sentences: Sentences, phrases: set[Phrase]) -> dict[Phrase, Neighbours]:
    found: dict[Phrase, Neighbours] = {phrase: (Counter(), Counter()) for phrase in phrases}
    for words in sentences:
        padded = ["", *words, ""]
        for start in range(len(words)):
            for end in range(start + 1, min(start + _MOST_WORDS, len(words)) + 1):
                if own := found.get(tuple(words[start:end])):
                    own[0][padded[start]] += 1
                    own[1][padded[end + 1]] += 1
    return found


def _overlap(one: Counter[str], other: Counter[str]) -> float:
    """Bhattacharyya's coefficient."""
    shared = math.fsum(math.sqrt(one[word] * other[word]) for word in one.keys() & other.keys())
    return shared / math.sqrt(one.total() * other.total())


def _usual_spelling(spellings: Counter[str]) -> str:
    """In lower case if it ever is, since a sentence's first word has a capital."""
    lower = (each for each, _ in spellings.most_common() if not each[0].isupper())
    return next(lower, max(spellings, key=spellings.__getitem__)).strip(MARKS)
