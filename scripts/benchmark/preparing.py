"""Times the building of lattices, and the choice of gaps beside one that asks rouge-score."""

import argparse
import time
from functools import partial
from itertools import chain, islice

import numpy as np
from rouge_score.rouge_scorer import RougeScorer

import verbalize
from verbalize.methods.gaps.examples import Gaps
from verbalize.methods.lattice.spelling import source_text
from verbalize.methods.pairs import Pair, pairs_of
from verbalize.records.documents import DocumentsIn
from verbalize.text.sentences import sentences_in
from verbalize.training.starting import starting_model

ROUGE = RougeScorer(["rouge1"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", help="a corpus for the gaps")
    gaps(parser.parse_args().documents)
    lattices()


def gaps(corpus: str) -> None:
    found = (each for shard in DocumentsIn(corpus).shards("train") for each in shard.read(0))
    documents = [own for each in islice(found, 300) if len(own := sentences_in(each.text)) > 1]
    independent, sequential = (
        partial(Gaps(name).chosen, rng=np.random.default_rng(0))
        for name in ("ind_orig", "seq_orig")
    )
    ours = timed(f"Ind-Orig, {len(documents)} documents", lambda: list(map(independent, documents)))
    theirs = timed("The same by rouge-score", lambda: list(map(by_rouge_score, documents)))
    print(f"Ratio: {theirs / ours:.1f}")
    sentences = list(chain.from_iterable(documents))
    for size in 1000, 4000:
        timed(
            f"Ind-Orig, {len(sentences[:size])} sentences", partial(independent, sentences[:size])
        )
    timed("Seq-Orig, 1000 sentences", partial(sequential, sentences[:1000]))


def by_rouge_score(sentences: list[str]) -> list[int]:
    def score(place: int) -> float:
        rest = " ".join(sentences[:place] + sentences[place + 1 :])
        return ROUGE.score(rest, sentences[place])["rouge1"].fmeasure

    return sorted(range(len(sentences)), key=score)[-max(1, int(0.3 * len(sentences))) :]


def lattices() -> None:
    examples, models = verbalize.read("enja:train").examples, []
    recipe = verbalize.read_recipe("lattice.gin")
    timed("Dictionary and vocabulary", lambda: models.append(starting_model(recipe, examples)))
    spell, pairs = models[0].featurizer(512, 512).source, pairs_of(examples)
    timed(f"Lattices of {len(pairs)} sentences", lambda: list(map(spell, pairs)))
    routes = models[0].paraphraser.routes
    words = (word for each in examples for word in source_text(each).split() if routes([word]))
    long = Pair((verbalize.Fact("", "", " ".join(islice(words, 200))),), "", "")
    timed("A lattice of 200 words that all have paraphrases", partial(spell, long))


def timed(label: str, work) -> float:
    began = time.perf_counter()
    work()
    print(f"{label}: {(seconds := time.perf_counter() - began):.3f} s")
    return seconds


if __name__ == "__main__":
    main()
