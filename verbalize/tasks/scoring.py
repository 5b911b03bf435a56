"""Multi-reference scores for SeqIO's evaluator."""

from collections.abc import Mapping, Sequence
from typing import Any

from verbalize.metrics.scoring import score
from verbalize.records.examples import Example, Fact


def all_references(text: str, example: Mapping[str, Any], is_target: bool = False) -> Any:
    """A postprocessor that turns a target into the list of its input's references."""
    return [each.decode() for each in example["references"]] if is_target else text


def text_scores(targets: Sequence[Sequence[str]], predictions: Sequence[str]) -> dict[str, float]:
    examples = [Example((Fact("", "", "unused"),), tuple(references)) for references in targets]
    return score(predictions, examples).scores
