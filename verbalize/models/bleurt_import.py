"""Imports a BLEURT checkpoint as its authors publish it. TensorFlow only reads the file."""

import os
import re
from dataclasses import replace
from importlib.util import find_spec
from itertools import count, takewhile
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, normalizers, pre_tokenizers
from tokenizers.models import WordPiece

from verbalize.errors import MissingExtraError, ModelError
from verbalize.models.bert_import import bert_config, bert_params, dense
from verbalize.models.locating import read_settings
from verbalize.models.text_encoder import TextEncoder


def load_bleurt(folder: Path) -> TextEncoder:
    settings = read_settings(folder / "bleurt_config.json")
    if not settings.get("vocab_file"):
        raise ModelError(
            f"{folder} is based on RemBERT, as BLEURT-20 is. Give one that is based on BERT, such "
            "as bleurt-base-128."
        )
    config = bert_config(read_settings(folder / settings["bert_config_file"]))
    if config.activation == "gelu":  # TensorFlow's BERT means the tanh approximation by it.
        config = replace(config, activation="gelu_new")
    stored = _variables(folder)

    def tensor(key: str) -> np.ndarray:
        if (name := _in_tensorflow(key)) not in stored:
            raise ModelError(f"The checkpoint in {folder} lacks {name}.")
        return stored[name]

    numbered = takewhile(lambda name: f"{name}/kernel" in stored, (f"dense_{n}" for n in count(1)))
    head = [dense(tensor, name) for name in ("pooler.dense", "dense", *numbered)]
    params = bert_params(tensor, config.layers) | {"head": head}
    tokenizer = _tokenizer(folder / settings["vocab_file"], settings["do_lower_case"])
    return TextEncoder(config, params, tokenizer, settings["max_seq_length"])


def _variables(folder: Path) -> dict[str, np.ndarray]:
    if find_spec("tensorflow") is None:
        raise MissingExtraError("Reading its checkpoint needs", "bleurt")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow as tf

    try:
        reader = tf.train.load_checkpoint(str(folder / "variables/variables"))
        names = reader.get_variable_to_shape_map()
        return {name.removeprefix("bert/"): reader.get_tensor(name) for name in names}
    except (tf.errors.OpError, ValueError, IndexError) as error:
        raise ModelError(f"The checkpoint in {folder} cannot be read: {error!s:.300}") from None


def _in_tensorflow(key: str) -> str:
    """
    >>> _in_tensorflow("encoder.layer.3.output.LayerNorm.weight")
    'encoder/layer_3/output/LayerNorm/gamma'
    """
    key = key.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
    key = key.replace("_embeddings.weight", "_embeddings").replace(".weight", ".kernel")
    return re.sub(r"layer\.(?=\d)", "layer_", key).replace(".", "/")


def _tokenizer(vocabulary: Path, lowercase: bool) -> Tokenizer:
    if not vocabulary.is_file():
        raise ModelError(f"{vocabulary} does not exist. Copy the whole checkpoint.")
    pieces = WordPiece.from_file(str(vocabulary), unk_token="[UNK]", max_input_chars_per_word=200)
    tokenizer = Tokenizer(pieces)
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer
