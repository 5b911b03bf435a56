"""Scores OUTPUTS on WebNLG's test set with verbalize and with the official packages.

Each side is one process, timed from its start, and the values are printed side by side.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from statistics import fmean

References = list[list[str]]


def with_sacrebleu(outputs: list[str], references: References, ter: bool) -> dict[str, float]:
    import sacrebleu

    streams = list(zip_longest(*references))
    scorers = {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF()}
    scorers |= {"ter": sacrebleu.TER()} if ter else {}
    return {name: each.corpus_score(outputs, streams).score for name, each in scorers.items()}


def with_coco(outputs: list[str], references: References, meteor: bool) -> dict[str, float]:
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.meteor.meteor import Meteor
    from pycocoevalcap.rouge.rouge import Rouge
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    texts = [
        PTBTokenizer().tokenize({n: [{"caption": t} for t in own] for n, own in enumerate(side)})
        for side in (references, [[output] for output in outputs])
    ]
    if meteor:
        return {"meteor": 100 * Meteor().compute_score(*texts)[0]}
    return {
        "rouge_l": 100 * Rouge().compute_score(*texts)[0],
        "cider": Cider().compute_score(*texts)[0],
    }


def with_rouge_score(outputs: list[str], references: References) -> dict[str, float]:
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=True)
    each = list(map(scorer.score_multi, references, outputs))
    return {name: 100 * fmean(row[name].fmeasure for row in each) for name in scorer.rouge_types}


def with_bert_score(outputs: list[str], references: References) -> dict[str, float]:
    from bert_score import BERTScorer
    from transformers import AutoTokenizer

    model = "FacebookAI/roberta-large"
    scorer = BERTScorer(model, num_layers=17)
    # transformers 5 ignores the leading space that bert-score asks for in each call.
    scorer._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
    return {"bertscore": float(scorer.score(outputs, references)[2].mean())}


def with_sentence_transformers(outputs: list[str], references: References) -> dict[str, float]:
    from sentence_transformers import SentenceTransformer

    texts = list({*outputs, *(text for own in references for text in own)})
    model = SentenceTransformer("sentence-transformers/bert-base-nli-mean-tokens")
    vectors = dict(zip(texts, model.encode(texts, normalize_embeddings=True), strict=True))
    pairs = zip(outputs, references, strict=True)
    return {"sbert": fmean(max(vectors[o] @ vectors[text] for text in own) for o, own in pairs)}


CONTESTS: dict[str, Callable[[list[str], References], dict[str, float]]] = {
    "bleu,chrf,ter,nist,rouge_l,cider": lambda *texts: (
        with_sacrebleu(*texts, ter=True) | with_coco(*texts, meteor=False)
    ),
    "bleu,chrf": lambda *texts: with_sacrebleu(*texts, ter=False),
    "meteor": lambda *texts: with_coco(*texts, meteor=True),
    "rouge1,rouge2,rougeL,rougeLsum": with_rouge_score,
    "bertscore": with_bert_score,
    "sbert": with_sentence_transformers,
}


def timed(*arguments: object) -> tuple[dict[str, float], float]:
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, *map(str, arguments)], text=True)
    return json.loads(printed.splitlines()[-1])["scores"], time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outputs", type=Path)
    parser.add_argument("--only", action="append", choices=CONTESTS)
    parser.add_argument("--every", type=int, default=1, help="score only every n-th input")
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        print(
            json.dumps({"scores": CONTESTS[options.peer](*json.loads(options.outputs.read_text()))})
        )
        return

    import verbalize

    whole = verbalize.score(options.outputs, "webnlg-2017", metrics="bleu")
    outputs, examples = whole.systems[0].texts[:: options.every], whole.examples[:: options.every]
    with tempfile.TemporaryDirectory() as folder:
        work, ours, data = (Path(folder, name) for name in ("work", "outputs.json", "data.json"))
        work.write_text(json.dumps([outputs, [each.references for each in examples]]))
        ours.write_text(json.dumps(outputs))
        rows = [{"row": n, "references": each.references} for n, each in enumerate(examples)]
        data.write_text(json.dumps(rows))
        for metrics in options.only or CONTESTS:
            theirs, their_seconds = timed(__file__, work, "--peer", metrics)
            arguments = "score", ours, data, "--metrics", metrics, "--json"
            scores, seconds = timed("-m", "verbalize", *arguments)
            lead = their_seconds / seconds
            print(f"{metrics}: {seconds:.1f} s against {their_seconds:.1f} s, {lead:.1f}x")
            for name, value in theirs.items():
                print(f"  {name}: {scores[name]:.6f} against {value:.6f}", flush=True)


if __name__ == "__main__":
    main()
