"""Fits a model to a method: its way of reading inputs, and the parts that its techniques add."""

from dataclasses import replace

from verbalize.errors import SettingError
from verbalize.flax_models.gpt import GptConfig
from verbalize.flax_models.gru import GruConfig
from verbalize.flax_models.lattice import LatticeMask
from verbalize.flax_models.networks import name_of
from verbalize.flax_models.seq2seq import ADDITIONS
from verbalize.methods.features import Method
from verbalize.methods.lattice.spelling import LATTICE
from verbalize.models.model import Model
from verbalize.text.sentence_pieces import SentencePieces


def with_method(model: Model, method: Method) -> Model:
    """A part that the model has already keeps its weights."""
    method = replace(method, lower_case=method.lower_case or not model.vocabulary.keeps_case)
    model = replace(model, usage=replace(model.usage, method=method))
    config, has_pieces = model.config, isinstance(model.vocabulary, SentencePieces)
    if method.input == LATTICE and (isinstance(config, GruConfig) or not has_pieces):
        raise SettingError(
            f"A {name_of(config)} cannot read a lattice. Give a T5 or a Transformer, or "
            "--gin.INPUT=multi_source."
        )
    if isinstance(config, GruConfig | GptConfig):
        if method.techniques:
            raise SettingError(
                f"A {name_of(config)} has no place for {method.techniques[0]}. Give "
                "--gin.TECHNIQUES=none, and for tables --gin.INPUT=tagged_cells."
            )
        return model
    additions = tuple(name for name in ADDITIONS if name in method.techniques)
    params = dict(model.params)
    for name, kind in ADDITIONS.items():
        weights = params.pop(f"with_{name}", None) or kind.first_weights(config.features)
        params |= {f"with_{name}": weights} if name in additions else {}
    mask = LatticeMask.named(method.lattice_attention)
    config = replace(config, additions=additions, lattice_mask=mask)
    return replace(model, config=config, params=params)
