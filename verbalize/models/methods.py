"""Fits a model to a method: its way of reading inputs, and the parts that its techniques add."""

from dataclasses import replace

from verbalize.flax_models.seq2seq import ADDITIONS
from verbalize.methods.features import Method
from verbalize.models.model import Model


def with_method(model: Model, method: Method) -> Model:
    """A part that the model has already keeps its weights."""
    additions = tuple(name for name in ADDITIONS if name in method.techniques)
    params = dict(model.params)
    for name, kind in ADDITIONS.items():
        weights = params.pop(f"with_{name}", None) or kind.first_weights(model.config.features)
        params |= {f"with_{name}": weights} if name in additions else {}
    method = replace(method, lower_case=method.lower_case or not model.vocabulary.keeps_case)
    config, usage = replace(model.config, additions=additions), replace(model.usage, method=method)
    return Model(config, params, model.vocabulary, usage)
