"""Compares the defaults with plain fine-tuning on a few rows of E2E.

The rows are drawn from its dev set, which shares no meaning representation with its test set.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

import verbalize

METRICS = "bleu,chrf,unsupported,unsupported_numbers,missing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("e2e", type=Path, help="holds devset.csv and testset_w_refs.csv")
    parser.add_argument("rows", type=int)
    parser.add_argument("--out", type=Path, required=True, help="for the two models")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("verbalize").setLevel(logging.INFO)

    test = verbalize.read(arguments.e2e / "testset_w_refs.csv").examples
    held_out = {frozenset(each.facts) for each in test}
    rows = [
        replace(each, references=(text,))
        for each in verbalize.read(arguments.e2e / "devset.csv").examples
        for text in each.references
        if frozenset(each.facts) not in held_out
    ]
    drawn = [rows[n] for n in np.random.default_rng(0).permutation(len(rows))[: arguments.rows]]
    plain = verbalize.train(drawn, arguments.out / "plain", substitution=0, renaming=0)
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
