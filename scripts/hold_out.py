"""Trains on WebNLG without three of its categories, and scores those and the others.

Its dev set has no unseen category, so this is how defaults are chosen without the test set.
"""

import argparse
import logging

import verbalize

HELD_OUT = "Astronaut", "SportsTeam", "WrittenWork"
MOST_TRIPLES = 5  # As in the test set's unseen categories.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="the model folder")
    parser.add_argument("settings", nargs="*", metavar="NAME=VALUE")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("verbalize").setLevel(logging.INFO)

    (train, train_held), (dev, dev_held) = divided("train"), divided("dev")
    bindings = ["TRAIN_STEPS=500", "MIN_EVAL_STEPS=9999", *arguments.settings]
    recipe = verbalize.read_recipe(bindings=bindings)
    generator = verbalize.load(verbalize.train(train, arguments.out, recipe, dev=dev[::40]).folder)
    for name, examples in ("seen", dev[::2]), ("held out", dev_held + train_held[::6]):
        for revise in False, True:
            outputs = generator.generate(examples, revise=revise)
            metrics = "bleu,chrf,missing,unsupported_numbers"
            scores = verbalize.score(outputs, examples, metrics=metrics, protocol="webnlg-2017")
            figures = ", ".join(f"{metric} {n:.1f}" for metric, n in scores.scores.items())
            print(f"{name}, {'revised' if revise else 'not revised'}: {figures}")


def divided(split: str) -> tuple[list[verbalize.Example], list[verbalize.Example]]:
    examples = verbalize.read(f"webnlg-2017:{split}").examples
    held = [each for each in examples if each.tags["category"] in HELD_OUT]
    kept = [each for each in examples if each.tags["category"] not in HELD_OUT]
    return kept, [each for each in held if len(each.facts) <= MOST_TRIPLES]


if __name__ == "__main__":
    main()
