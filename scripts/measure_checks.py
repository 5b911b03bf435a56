"""Measures the checker on DATA's references: how often it flags them, and finds planted faults.

A fault is planted by plain string replacement, in references that the checker passes.
"""

import random
import re
import sys
from collections.abc import Iterator

import verbalize
from verbalize import Example
from verbalize.checks.checker import Checker


def planted(
    example: Example, text: str, names: list[str], rng: random.Random
) -> Iterator[tuple[str, str]]:
    copied = [
        f.value for f in example.facts if re.search(rf"(?<!\w){re.escape(f.value)}(?!\w)", text)
    ]
    copied = [value for value in copied if value.lower() not in ("yes", "no")]
    if copied:
        yield "A value deleted", text.replace(rng.choice(copied), "")
    own = {term for fact in example.facts for term in fact}
    if (named := list(filter(is_name, copied))) and (other := rng.choice(names)) not in own:
        yield "A name swapped for another input's", text.replace(rng.choice(named), other)
        yield "Such a name added", f"{text} It is near {other}."
        yield "Such a name added, opening a sentence", f"{text} {other} lies near it."
    if digits := [found.start() for found in re.finditer("[0-9]", text)]:
        place = rng.choice(digits)
        digit = (int(text[place]) + rng.randint(1, 9)) % 10
        yield "A digit changed", f"{text[:place]}{digit}{text[place + 1 :]}"
    if len(set(named)) > 1:
        one, two = rng.sample(sorted(set(named)), 2)
        yield (
            "Two names of the input exchanged",
            two.join(p.replace(two, one) for p in text.split(one)),
        )


def is_name(value: str) -> bool:
    return value[0].isupper()


def main(data: str) -> None:
    examples, rng = verbalize.read(data).examples, random.Random(0)
    checker, counts = Checker.fit(examples), dict[str, list[bool]]()
    names = sorted({fact.value for each in examples for fact in each.facts if is_name(fact.value)})
    for example, text in ((each, text) for each in examples for text in each.references):
        found = checker.check(example, text)
        kinds = [claim.is_number for claim in found.unsupported]
        counts.setdefault("References with an unsupported name", []).append(False in kinds)
        counts.setdefault("References with an unsupported number", []).append(True in kinds)
        values = [True] * len(found.missing) + [False] * (found.due - len(found.missing))
        counts.setdefault("Values missing from references", []).extend(values)
        for fault, wrong in () if kinds or found.missing else planted(example, text, names, rng):
            counts.setdefault(f"Found: {fault}", []).append(any(checker.check(example, wrong)[:2]))
    for name, flags in sorted(counts.items()):
        print(f"| {name} | {100 * sum(flags) / len(flags):.1f}% of {len(flags):,} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
