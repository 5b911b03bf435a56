"""The metrics by name, and the protocols: each prepares texts as one official scorer does."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

from text_unidecode import unidecode

from verbalize.metrics import premises, writing
from verbalize.metrics.cider import Cider
from verbalize.metrics.faithfulness import Missing, Unsupported, UnsupportedNumbers
from verbalize.metrics.learned.bertscore import BertScore
from verbalize.metrics.learned.bleurt import Bleurt
from verbalize.metrics.learned.entailed import Entailed, EntailmentProbability
from verbalize.metrics.learned.sbert import SentenceBert
from verbalize.metrics.meteor import Meteor
from verbalize.metrics.metric import Metric
from verbalize.metrics.nist import Nist
from verbalize.metrics.parent import Parent, ParentPrecision, ParentRecall
from verbalize.metrics.rouge import CocoRougeL, Rouge1, Rouge2, RougeL, RougeLsum
from verbalize.metrics.sacre import Bleu, Chrf, SentenceBleu
from verbalize.metrics.ter import Ter
from verbalize.metrics.tokens import split_at_non_words
from verbalize.records.examples import Example, Fact

METRICS: dict[str, type[Metric]] = {
    "bleu": Bleu,
    "chrf": Chrf,
    "ter": Ter,
    "nist": Nist,
    "meteor": Meteor,
    "rouge_l": CocoRougeL,
    "cider": Cider,
    "rouge1": Rouge1,
    "rouge2": Rouge2,
    "rougeL": RougeL,
    "rougeLsum": RougeLsum,
    "parent": Parent,
    "parent_precision": ParentPrecision,
    "parent_recall": ParentRecall,
    "bertscore": BertScore,
    "sbert": SentenceBert,
    "bleurt": Bleurt,
    "unsupported": Unsupported,
    "unsupported_numbers": UnsupportedNumbers,
    "missing": Missing,
    "sentence_bleu": SentenceBleu,
    "fact_coverage": writing.FactCoverage,
    "fact_coverage_with_facts": writing.FactCoverageWithFacts,
    "em1": writing.ExactMatch1,
    "em2": writing.ExactMatch2,
    "em3": writing.ExactMatch3,
    "em": writing.ExactMatch,
    "same_output": writing.SameOutput,
    "characters_saved": writing.CharactersSaved,
    "leading_characters_saved": writing.LeadingCharactersSaved,
    "entailed": Entailed,
    "entailment_probability": EntailmentProbability,
    "copies": premises.Copies,
    "novel_words": premises.NovelWords,
    "words": premises.Words,
    "distinct": premises.Distinct,
}
SIMILARITIES = "bleu", "meteor", "ter", "rouge1", "rouge2", "rougeL", "bertscore", "sbert"
VS_PREMISE = {f"{name}_vs_premise": name for name in (*SIMILARITIES, "sentence_bleu", "chrf")}
"""These have the premise as their one reference, and the options of the metric that they name."""
METRICS |= {
    name: type(name, (METRICS[own],), {"label": f"{METRICS[own].label} vs premise"})
    for name, own in VS_PREMISE.items()
}
TRIVIALITY = "copies", "novel_words", "words", "distinct"
FAULT_RATES = "unsupported", "missing"


def spelled(metric: str, value: float) -> str:
    return f"{value:z.{METRICS[metric].decimals}f}"


def spelled_scores(scores: Mapping[str, float]) -> str:
    """A trainer's own, such as perplexity, too."""
    return ", ".join(
        f"{METRICS[name].label} {spelled(name, n)}" if name in METRICS else f"{name} {n:.2f}"
        for name, n in scores.items()
    )


class Preparation(NamedTuple):
    output: Callable[[str], str] = str
    example: Callable[[Example], Example] = lambda example: example


@dataclass(frozen=True)
class ScoringProtocol:
    metrics: tuple[str, ...]
    """Those that its official scorer reports."""
    options: Mapping[str, Any] = field(default_factory=dict)
    preparation: Preparation = field(default_factory=Preparation)
    exceptions: Mapping[str, Preparation] = field(default_factory=dict)
    """For the metrics that see other texts."""

    def preparation_for(self, metric: str) -> Preparation:
        usual = Preparation() if METRICS[metric].reads_as_written else self.preparation
        output, prepare = own = self.exceptions.get(metric, usual)
        if metric in VS_PREMISE:
            return Preparation(output, lambda e: prepare(premises.with_premise_as_reference(e)))
        return own


def _lower_and_split(text: str) -> str:
    return split_at_non_words(text.lower())


def _split_and_lower(text: str) -> str:
    """Not the same, since the lower case of `İ` has a dot that is no word character."""
    return split_at_non_words(text).lower()


def _first_three(normalize: Callable[[str], str]) -> Callable[[Example], Example]:
    return lambda example: _normalized(example, example.references[:3], normalize)


def _normalized(
    example: Example, references: tuple[str, ...], normalize: Callable[[str], str]
) -> Example:
    """The facts too, or PARENT would not find their words in the texts."""
    facts, background = (
        tuple(Fact(normalize(fact.subject), fact.attribute, normalize(fact.value)) for fact in part)
        for part in (example.facts, example.background)
    )
    references = tuple(map(normalize, references))
    return replace(example, facts=facts, references=references, background=background)


def _as_totto(text: str) -> str:
    words = text.lower().split()
    return _moses().detokenize(words) if len(words) > 1 else "".join(words)


def _totto_example(example: Example) -> Example:
    def unbarred(facts: tuple[Fact, ...]) -> tuple[Fact, ...]:
        return tuple(fact._replace(value=fact.value.replace("|", "-")) for fact in facts)

    example = replace(
        example, facts=unbarred(example.facts), background=unbarred(example.background)
    )
    return _normalized(example, example.references[:3], _as_totto)


def _with_nulls(example: Example) -> Example:
    return _totto_example(replace(example, references=(*example.references, _NULL, _NULL)))


@cache
def _moses() -> Any:
    from sacremoses import MosesDetokenizer  # Slow to import.

    return MosesDetokenizer("en")


_NULL = "<null>"  # What ToTTo's scorer puts for an empty output or a missing reference.
_PARENTS = "parent", "parent_precision", "parent_recall"
_MULTI_BLEU = {"bleu.tokenize": "none", "bleu.smooth": "none", "bleu.pad": 3}

PROTOCOLS = {
    "default": ScoringProtocol(("bleu", "chrf")),
    # The organisers transliterate outputs before they split them, and references afterwards.
    "webnlg-2017": ScoringProtocol(
        ("bleu", "meteor", "ter"),
        _MULTI_BLEU | {"meteor.tokenize": "none"},
        Preparation(
            lambda text: _lower_and_split(unidecode(text)),
            _first_three(lambda text: unidecode(_split_and_lower(text))),
        ),
    ),
    "lower-split": ScoringProtocol(
        ("bleu", "chrf"),
        _MULTI_BLEU | {"meteor.tokenize": "none"},
        Preparation(_lower_and_split, _first_three(_split_and_lower)),
    ),
    "tokenized": ScoringProtocol(("bleu", "chrf"), {"bleu.tokenize": "none"}),
    "e2e": ScoringProtocol(
        ("bleu", "nist", "meteor", "rouge_l", "cider"), {"bleu.case": "lower-ascii"}
    ),
    "twt": ScoringProtocol(
        (
            *("sentence_bleu", "fact_coverage", "fact_coverage_with_facts", "parent"),
            *("em1", "em2", "em3", "characters_saved", "leading_characters_saved"),
        ),
        {"bertscore.rescale": True},
    ),
    # GPT writes in lower case, so all systems are read in it.
    "entailment": ScoringProtocol(
        ("entailed", *TRIVIALITY, "bleu", "bleu_vs_premise"),
        preparation=Preparation(str.lower, lambda e: _normalized(e, e.references, str.lower)),
    ),
    "totto": ScoringProtocol(
        ("bleu", *_PARENTS),
        {f"{name}.table_weight": None for name in _PARENTS},
        Preparation(_as_totto, _totto_example),
        dict.fromkeys(
            ("bleu", *_PARENTS), Preparation(lambda text: _as_totto(text) or _NULL, _with_nulls)
        ),
    ),
}
