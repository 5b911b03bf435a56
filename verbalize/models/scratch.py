"""Models that start from nothing, with a vocabulary that is trained on their data."""

from collections.abc import Callable, Sequence

import numpy as np
from flax.traverse_util import unflatten_dict

from verbalize.errors import choose
from verbalize.flax_models.gru import GruConfig
from verbalize.flax_models.networks import Config
from verbalize.flax_models.transformer import TransformerConfig
from verbalize.models.loading import load_model
from verbalize.models.locating import NEW
from verbalize.models.model import Model
from verbalize.models.tensors import shapes_of
from verbalize.records.examples import Example
from verbalize.text.sentence_pieces import SentencePieces

VOCABULARY_SIZE = 4000
_CONFIGS: dict[str, Callable[[int], Config]] = {
    f"{NEW}gru": GruConfig,
    f"{NEW}transformer": TransformerConfig,
}


def starting_model(
    name: str, examples: Sequence[Example], seed: int = 0, vocabulary_size: int = VOCABULARY_SIZE
) -> Model:
    """Any that `load_model` opens, or a new one."""
    if not name.startswith(NEW):
        return load_model(name)
    config_for = choose("new model", name, _CONFIGS)
    vocabulary = vocabulary_for(examples, vocabulary_size)
    return new_model(config_for(len(vocabulary)), vocabulary, seed)


def vocabulary_for(examples: Sequence[Example], size: int) -> SentencePieces:
    facts = (fact for each in examples for fact in each.facts + each.background)
    texts = [part for fact in facts for part in fact if part]
    return SentencePieces.trained([*texts, *(t for e in examples for t in e.references)], size)


def new_model(config: Config, vocabulary: SentencePieces, seed: int) -> Model:
    """NumPy draws the weights, since a run that resumes on other devices must find the same."""
    rng = np.random.default_rng(seed)

    def drawn(path: str, shape: tuple[int, ...]) -> np.ndarray:
        kind = path.rpartition("/")[2]
        if kind in ("scale", "bias"):
            return np.full(shape, kind == "scale", np.float32)
        inputs = shape[-1] if kind == "embedding" else shape[0]
        return rng.standard_normal(shape, np.float32) * np.float32(inputs**-0.5)

    params = {path: drawn(path, shape) for path, shape in sorted(shapes_of(config).items())}
    return Model(config, unflatten_dict(params, sep="/"), vocabulary)
