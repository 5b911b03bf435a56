"""Our metrics for SeqIO's evaluator, against all references."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from verbalize.metrics.outputs import texts_for
from verbalize.metrics.scorer import Scorer
from verbalize.records.examples import Example, Fact
from verbalize.tasks.sources import FACT_FEATURES
from verbalize.tasks.tables import example_in


class References(list[str]):
    """A list, so that SeqIO can log it. Some metrics read its input."""

    example: Example


def all_references(text: str, example: Mapping[str, Any], is_target: bool = False) -> Any:
    """A postprocessor that turns a target into the list of its input's references."""
    if not is_target:
        return text
    references = References(each.decode() for each in example["references"])
    parts = (map(bytes.decode, example.get(name, ())) for name in FACT_FEATURES)
    references.example = (
        example_in(example, references, "a target")
        if "table" in example
        else Example(tuple(map(Fact, *parts)), tuple(references))
    )
    return references


def metric_fn(
    metrics: str | Iterable[str] | None = None,
    protocol: str = "default",
    options: Mapping[str, Any] | None = None,
) -> Callable[..., dict[str, float]]:
    """For any task's `metric_fns`. A target is a text, or a list of references."""
    scorer = Scorer(metrics, protocol, options)

    def scores(
        targets: Sequence[str | Sequence[str]], predictions: Sequence[str]
    ) -> dict[str, float]:
        examples = [
            getattr(each, "example", None)
            or Example((), (each,) if isinstance(each, str) else tuple(each))
            for each in targets
        ]
        return scorer.measure(texts_for(examples, predictions), examples).scores

    return scores
