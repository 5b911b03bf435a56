"""What a metric is."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from jaxtyping import Float

from verbalize.records.examples import Example


class Metric(Protocol):
    """The score of any subset of a corpus comes from that subset's rows."""

    @property
    def signature(self) -> str:
        """All that moves the number: variant, tokeniser, casing, version."""

    def statistics(
        self, outputs: Sequence[str], examples: Sequence[Example]
    ) -> Float[np.ndarray, "N F"]: ...

    def reduce(self, rows: Float[np.ndarray, "N F"]) -> float: ...
