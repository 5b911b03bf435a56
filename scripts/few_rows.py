"""Compares the defaults with plain fine-tuning on a few rows of E2E.

Its dev and test sets are pooled, and divided anew by meaning representation.
"""

import argparse
import logging
import random
from dataclasses import replace
from pathlib import Path

import verbalize

TEST_INPUTS = 400
METRICS = "bleu,chrf,unsupported,unsupported_numbers,missing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("e2e", type=Path, help="holds devset.csv and testset_w_refs.csv")
    parser.add_argument("rows", type=int)
    parser.add_argument("--out", type=Path, required=True, help="for the two models")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("verbalize").setLevel(logging.INFO)

    # The two files have different values: only the test set has pubs, for one.
    inputs = {
        frozenset(each.facts): each
        for name in ("devset.csv", "testset_w_refs.csv")
        for each in verbalize.read(arguments.e2e / name).examples
    }
    random.Random(0).shuffle(pooled := list(inputs.values()))
    test, others = pooled[:TEST_INPUTS], pooled[TEST_INPUTS:]
    rows = [replace(each, references=(text,)) for each in others for text in each.references]
    drawn = random.Random(0).sample(rows, arguments.rows)
    plain = verbalize.train(drawn, arguments.out / "plain", substitution=0, average_weights=False)
    usual = verbalize.train(drawn, arguments.out / "defaults")
    outputs = (
        verbalize.load(plain.folder).generate(test, revise=False),
        verbalize.load(usual.folder).generate(test),
    )
    compared = verbalize.compare(*outputs, test, metrics=METRICS, protocol="e2e")
    print("A is plain, and B the defaults.", verbalize.table(compared, "markdown"), sep="\n")
    verbalize.report(compared, arguments.out / "report.html")


if __name__ == "__main__":
    main()
