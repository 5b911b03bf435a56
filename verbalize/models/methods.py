"""Fits a model to a method: its way of reading inputs, and the parts that its techniques add."""

from dataclasses import replace

from verbalize.errors import SettingError
from verbalize.flax_models.gpt import GptConfig
from verbalize.flax_models.gru import GruConfig
from verbalize.flax_models.networks import name_of
from verbalize.flax_models.seq2seq import ADDITIONS
from verbalize.methods.features import Method
from verbalize.models.model import Model


def with_method(model: Model, method: Method) -> Model:
    """A part that the model has already keeps its weights."""
    method = replace(method, lower_case=method.lower_case or not model.vocabulary.keeps_case)
    model = replace(model, usage=replace(model.usage, method=method))
    if isinstance(config := model.config, GruConfig | GptConfig):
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
    return replace(model, config=replace(config, additions=additions), params=params)
