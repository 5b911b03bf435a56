"""Checks each text against its facts, and tries again where it fails.

Only flagged inputs cost more: first the other beams, then other orders, then the facts in halves.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from verbalize.checks.accents import with_accents
from verbalize.checks.checker import Checker
from verbalize.checks.passage import passage
from verbalize.checks.quantities import MONTHS
from verbalize.decoding.outputs import Output, checked
from verbalize.methods.planning import Planner
from verbalize.records.examples import Example, Fact

_OTHER_ORDERS, _MOST_HALVINGS = 2, 2
_REPEAT_COST = 0.02
_ISO_DATE = re.compile(r"^([12][0-9]{3})-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$")


Drafts = list[Output]


@dataclass(frozen=True)
class Reviser:
    """Its examples have their facts in the order in which the model reads them."""

    write: Callable[[Sequence[Example]], list[Drafts]]
    checker: Checker
    planner: Planner

    def revised(self, examples: Sequence[Example], drafts: Sequence[Drafts]) -> list[Drafts]:
        """For each input all that was written, the most faithful first."""
        ranked = list(map(self._ranked, examples, drafts))
        retries = [
            (place, replace(examples[place], facts=plan))
            for place in self._flagged(ranked)
            for plan in self._other_orders(examples[place].facts)
        ]
        for (place, _), more in zip(retries, self.write([b for _, b in retries]), strict=True):
            ranked[place] = self._ranked(examples[place], ranked[place] + more)
        return self._with_halves(examples, ranked, _MOST_HALVINGS)

    def _other_orders(self, facts: tuple[Fact, ...]) -> list[tuple[Fact, ...]]:
        plans = self.planner.plans(_with_dates_in_words(facts), _OTHER_ORDERS + 1)
        return [plan for plan in plans if plan != facts][:_OTHER_ORDERS]

    def _with_halves(
        self, examples: Sequence[Example], ranked: list[Drafts], depth: int
    ) -> list[Drafts]:
        halves = {place: _halves(examples[place]) for place in self._flagged(ranked) if depth}
        if not (parts := [half for pair in halves.values() for half in pair]):
            return ranked
        first = list(map(self._ranked, parts, self.write(parts)))
        texts = (drafts[0] for drafts in self._with_halves(parts, first, depth - 1))
        for place in filter(halves.get, halves):
            one, other = next(texts), next(texts)
            # Its score is the lowest, so that it seldom wins without having fewer faults.
            score = min(each.score for each in (one, other, *ranked[place]))
            text, truncated = f"{one.text} {other.text}", one.truncated or other.truncated
            joined = Output(text, truncated, score, prefix=one.prefix)
            ranked[place] = self._ranked(examples[place], [*ranked[place], joined])
        return ranked

    def _ranked(self, example: Example, drafts: Drafts) -> Drafts:
        distinct: dict[str, Output] = {}
        for draft in sorted(drafts, key=lambda each: -each.score):
            text = with_accents(example.facts, draft.text, len(example.prefix))
            distinct.setdefault(text, checked(replace(draft, text=text), example, self.checker))
        return sorted(distinct.values(), key=lambda each: (self._faults(each), -_merit(each)))

    def _faults(self, output: Output) -> tuple[bool, int, int]:
        """A wrong number is worse than any count of doubtful names and lost values."""
        claims = list(map(passage, output.unsupported))
        dates = sum(bool(claim.dates) for claim in claims)
        numbers = sum(bool(claim.numbers and not claim.dates) for claim in claims)
        others = len(claims) - dates - numbers + len(output.missing)
        return output.truncated, dates + (0 if self.checker.derives_numbers else numbers), others

    def _flagged(self, ranked: Sequence[Drafts]) -> list[int]:
        return [place for place, drafts in enumerate(ranked) if any(self._faults(drafts[0]))]


def _merit(output: Output) -> float:
    """A length penalty rewards saying a likely thing twice, so each repeated word pair costs."""
    pairs = list(pairwise(re.findall(r"\w+", output.text.lower())))
    return output.score - _REPEAT_COST * (len(pairs) - len(set(pairs)))


def _with_dates_in_words(facts: Sequence[Fact]) -> tuple[Fact, ...]:
    """A small model copies `28 September 2013` far better than it rewords `2013-09-28`."""

    def in_words(date: re.Match[str]) -> str:
        return f"{int(date[3])} {MONTHS[int(date[2]) - 1].title()} {date[1]}"

    return tuple(fact._replace(value=_ISO_DATE.sub(in_words, fact.value)) for fact in facts)


def _halves(example: Example) -> tuple[Example, ...]:
    """Only a triple says what it is about. Half of a row would be about nothing."""
    facts = _with_dates_in_words(example.facts)
    if len(facts) < 2 or not all(fact.subject for fact in facts):
        return ()
    middle = (len(facts) + 1) // 2
    return replace(example, facts=facts[:middle]), replace(example, facts=facts[middle:], prefix="")
