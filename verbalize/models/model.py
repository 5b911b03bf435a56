"""Everything that generation needs."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict

from verbalize.checks.checker import Checker
from verbalize.flax_models.t5 import T5Config
from verbalize.methods.planning import Planner
from verbalize.records.columns import Columns
from verbalize.text.vocabulary import Vocabulary

Params = dict[str, Any]


@dataclass(frozen=True)
class Usage:
    """What a model takes from its training data into generation."""

    columns: Columns = field(default_factory=Columns)
    max_input_tokens: int = 512
    max_output_tokens: int = 256
    output_ratio: float = 1.0
    """The usual output tokens per input token. It sizes buffers and cuts nothing."""
    order: str = "file"
    checker: Checker = field(default_factory=Checker)
    planner: Planner = field(default_factory=Planner)


@dataclass(frozen=True)
class Model:
    config: T5Config
    params: Params
    vocabulary: Vocabulary
    usage: Usage = field(default_factory=Usage)

    def fingerprint(self) -> str:
        """A digest of the weights and the vocabulary."""
        digest = zlib.crc32(self.vocabulary.serialized)
        for _, tensor in sorted(flatten_dict(self.params).items()):
            digest = zlib.crc32(np.ascontiguousarray(tensor).data, digest)
        return f"{digest:08x}"
