"""Everything that generation needs."""

from dataclasses import dataclass, field
from typing import Any

from verbalize.flax_models.t5 import T5Config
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


@dataclass(frozen=True)
class Model:
    config: T5Config
    params: Params
    vocabulary: Vocabulary
    usage: Usage = field(default_factory=Usage)
