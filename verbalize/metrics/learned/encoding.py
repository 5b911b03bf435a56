"""What the learned metrics share: loading a model, and going through a corpus in parts."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from verbalize.errors import MissingExtraError, ModelError
from verbalize.metrics.metric import MeanMetric, Rows, UnavailableError
from verbalize.progress import progress_bar
from verbalize.records.examples import Example

if TYPE_CHECKING:
    from verbalize.models.text_encoder import TextEncoder

log = logging.getLogger(__name__)

_CHARACTERS_AT_ONCE = 100_000  # The vectors of their tokens take about 100 MB.


@dataclass(frozen=True)
class LearnedMetric(MeanMetric):
    decimals = 4

    @abstractmethod
    def _load(self) -> "TextEncoder": ...

    @abstractmethod
    def _part(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]: ...

    @cached_property
    def _encoder(self) -> "TextEncoder":
        try:
            return self._load()
        except (ModelError, MissingExtraError) as error:
            raise UnavailableError(str(error)) from None
        except (KeyError, TypeError, AttributeError) as error:
            raise UnavailableError(f"The model's settings are damaged: {error!r}.") from None

    @property
    def _identity(self) -> str:
        return f"digest:{self._encoder.fingerprint}|length:{self._encoder.max_tokens}"

    def check(self) -> None:
        _ = self._encoder

    def statistics_of_all(
        self, systems: Sequence[Sequence[str]], examples: Sequence[Example]
    ) -> list[Rows]:
        """Input by input, so that the texts which they share are encoded once."""
        outputs = [output for alike in zip(*systems, strict=True) for output in alike]
        rows = self.statistics(outputs, [each for each in examples for _ in systems])
        return [rows[system :: len(systems)] for system in range(len(systems))]

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        values, size, cut_before = list[float](), 0, self._encoder.cut_texts
        with progress_bar(self.label) as report:
            for end, (output, example) in enumerate(zip(outputs, examples, strict=True), start=1):
                size += len(output) + sum(map(len, example.references))
                if size >= _CHARACTERS_AT_ONCE or end == len(outputs):
                    values += self._part(outputs[len(values) : end], examples[len(values) : end])
                    size = 0
                    report(end / len(outputs), f"{end} of {len(outputs)} inputs")
        if cut := self._encoder.cut_texts - cut_before:
            limit = self._encoder.max_tokens
            log.warning("%s cut %d texts at %d tokens, as its authors do.", self.label, cut, limit)
        return values


def distinct_texts(outputs: Sequence[str], examples: Sequence[Example]) -> list[str]:
    return list(dict.fromkeys([*outputs, *(t for each in examples for t in each.references)]))
