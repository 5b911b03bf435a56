"""Learns from references in what order facts are told, and puts an input's facts in that order."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from verbalize.checks.mentions import mentions
from verbalize.methods.pairs import Pair
from verbalize.records.examples import Fact

_MAX_CANDIDATES = 300_000  # Learning looks at no more, which takes some seconds.
_MAX_COMPARED = 12  # Among more facts, each is not weighed against every other.
_PRIOR, _LEAST_WEIGHT = 1.0, 0.01


def as_told(pair: Pair) -> tuple[Fact, ...]:
    """A fact is told once its subject and value both are. Those never found come last."""
    if not all(fact.attribute for fact in pair.facts):
        return pair.facts  # Source texts have their own order.
    places = mentions(pair.facts, pair.text)

    def told_at(fact: Fact) -> list[float]:
        subject, value = places.get(fact.subject) or 0, places.get(fact.value)
        return sorted([subject, math.inf if value is None else value], reverse=True)

    return tuple(sorted(sorted(pair.facts), key=told_at))


@dataclass(frozen=True)
class Planner:
    """A log-linear choice of the next fact, by its attribute and its place in the graph."""

    weights: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def fit(cls, pairs: Sequence[Pair]) -> "Planner":
        from scipy.optimize import minimize  # Slow to import.
        from scipy.sparse import csr_array

        pairs = [p for p in pairs if len(p.facts) > 1 and all(f.attribute for f in p.facts)]
        stride = 1 + sum(len(pair.facts) ** 2 // 2 for pair in pairs) // _MAX_CANDIDATES
        names: dict[str, int] = {}
        columns, row_ends, choices = list[int](), [0], list[int]()
        for told in map(as_told, pairs[::stride]):
            for place in range(len(told) - 1):
                choices.append(len(row_ends) - 1)  # The first candidate is the right one.
                for features in _candidates(told[:place], told[place:]):
                    columns += [names.setdefault(name, len(names)) for name in features]
                    row_ends.append(len(columns))
        if not choices:
            return cls()
        matrix = csr_array((np.ones(len(columns)), columns, row_ends))
        sizes = np.diff([*choices, len(row_ends) - 1])

        def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores = matrix @ weights
            totals = np.logaddexp.reduceat(scores, choices)
            errors = np.exp(scores - np.repeat(totals, sizes))
            errors[choices] -= 1
            loss = (totals - scores[choices]).sum() + _PRIOR / 2 * weights @ weights
            return loss, errors @ matrix + _PRIOR * weights

        start, limits = np.zeros(len(names)), {"maxiter": 100}
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=limits).x
        rounded = dict(zip(names, best.round(2).tolist(), strict=True))
        return cls(
            {name: weight for name, weight in rounded.items() if abs(weight) >= _LEAST_WEIGHT}
        )

    def plans(self, facts: Sequence[Fact], count: int = 1) -> list[tuple[Fact, ...]]:
        """The likeliest orders, best first. They do not depend on the order that was given."""
        if not all(fact.attribute for fact in facts):
            return [tuple(facts)]
        beam: list[tuple[float, tuple[Fact, ...], tuple[Fact, ...]]] = [
            (0, (), tuple(sorted(facts)))
        ]
        for _ in facts:
            longer = set()
            for cost, told, rest in beam:
                scores = [
                    sum(self.weights.get(name, 0) for name in features)
                    for features in _candidates(told, rest)
                ]
                total = float(np.logaddexp.reduce(scores))
                longer |= {
                    (round(cost + total - score, 9), (*told, rest[n]), rest[:n] + rest[n + 1 :])
                    for n, score in enumerate(scores)
                }
            beam = sorted(longer)[: max(count, 4)]
        return [told for _, told, _ in beam[:count]]


NO_PLANNER = Planner()


def _candidates(told: Sequence[Fact], rest: Sequence[Fact]) -> Iterator[list[str]]:
    """The features of each fact of `rest` as the next one. Those of the graph always apply."""
    last = told[-1] if told else Fact("", "", "")
    known = {term for fact in told for term in (fact.subject, fact.value)}
    subjects = Counter(fact.subject for fact in (*told, *rest))
    values = {fact.value for fact in (*told, *rest)}
    waiting, most = {fact.subject for fact in rest}, max(subjects.values())
    stage = "later" if told else "first"
    for fact in rest:
        graph = {
            "same subject": fact.subject == last.subject,
            "follows value": fact.subject == last.value,
            "same value": fact.value == last.value,
            "leads to last": fact.value == last.subject,
            "same attribute": fact.attribute == last.attribute,
            "known subject": fact.subject in known,
            "known value": fact.value in known,
            "root": fact.subject not in values,
            "main subject": subjects[fact.subject] == most,
            "leads on": fact.value in waiting,
            "number": fact.value[:1].isdigit(),
        }
        others = rest if len(rest) <= _MAX_COMPARED else ()
        yield [
            *(f"{stage}: {name}" for name, holds in graph.items() if holds),
            *(f"word: {word}" for word in fact.attribute.split()),
            f"{stage}= {fact.attribute}",
            f"{last.attribute} -> {fact.attribute}",
            *(f"{fact.attribute} < {other.attribute}" for other in others if other != fact),
        ]
