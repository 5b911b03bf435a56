"""The order in which a model is given the facts (Yano, Sudoh and Nakamura)."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from verbalize.errors import choose
from verbalize.methods.pairs import Chance, Pair, Variation
from verbalize.methods.planning import NO_PLANNER, Planner, as_told
from verbalize.records.examples import Example

PLANNED = "planned"


def shuffle_facts(pair: Pair, rng: np.random.Generator) -> Pair:
    return pair._replace(facts=tuple(pair.facts[i] for i in rng.permutation(len(pair.facts))))


ORDERS: dict[str, Variation] = {
    "file": lambda pair, chance: pair,
    "shuffled": lambda pair, chance: shuffle_facts(pair, chance.once("order")),
    "shuffled_each_epoch": lambda pair, chance: shuffle_facts(pair, chance.each_epoch("order")),
    # In training the reference is the plan, so the model learns to follow one.
    PLANNED: lambda pair, chance: pair._replace(facts=as_told(pair)),
}


def usual_order(examples: Iterable[Example]) -> str:
    """A graph is a set, but the columns of a row have an order of their own."""
    return PLANNED if any(fact.subject for each in examples for fact in each.facts) else "file"


def reorder(
    examples: Iterable[Example], order: str, seed: int, split: str, planner: Planner = NO_PLANNER
) -> list[Example]:
    """Orders inputs for evaluation. Seeded by its facts, an input's order is its own affair."""
    arrange = choose("order", order, ORDERS)

    def arranged(example: Example) -> Example:
        if order == PLANNED:
            return replace(example, facts=planner.plans(example.facts)[0])
        chance = Chance(seed, split, zlib.crc32(json.dumps(example.facts).encode()))
        return replace(example, facts=arrange(Pair(example.facts, "", ""), chance).facts)

    return list(map(arranged, examples))
