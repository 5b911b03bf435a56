"""Everything that generation needs."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict

from verbalize.checks.checker import Checker
from verbalize.errors import SettingError
from verbalize.flax_models.networks import Config
from verbalize.methods.features import Featurizer, Method
from verbalize.methods.lattice.paraphraser import Paraphraser
from verbalize.methods.planning import Planner
from verbalize.records.columns import Columns
from verbalize.text.vocabulary import Vocabulary

Params = dict[str, Any]
MAX_TOKENS = 4096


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
    method: Method = field(default_factory=Method)


@dataclass(frozen=True)
class Model:
    config: Config
    params: Params
    vocabulary: Vocabulary
    usage: Usage = field(default_factory=Usage)
    paraphraser: Paraphraser | None = None

    @property
    def longest_text(self) -> int:
        return getattr(self.config, "positions", MAX_TOKENS)

    def featurizer(self, max_input_tokens: int, max_target_tokens: int) -> Featurizer:
        if max(max_input_tokens, max_target_tokens) > self.longest_text:
            raise SettingError(f"This model takes no limit above {self.longest_text} tokens.")
        limits = max_input_tokens, max_target_tokens
        return Featurizer(self.vocabulary, *limits, self.usage.method, self.paraphraser)

    def fingerprint(self) -> str:
        """A digest of the weights and the vocabulary."""
        digest = zlib.crc32(self.vocabulary.serialized)
        for _, tensor in sorted(flatten_dict(self.params).items()):
            digest = zlib.crc32(np.ascontiguousarray(tensor).data, digest)
        return f"{digest:08x}"
