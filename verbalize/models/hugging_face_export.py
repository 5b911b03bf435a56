"""Writes a folder that transformers and CTranslate2 read."""

from pathlib import Path
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict
from safetensors.numpy import save_file
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from verbalize.errors import ModelError
from verbalize.flax_models.gpt import GptConfig
from verbalize.flax_models.t5 import T5Config
from verbalize.flax_models.transformer import PreNormConfig
from verbalize.methods.features import DOCUMENT, FACTS
from verbalize.models.folder import write_json
from verbalize.models.gpt_folders import export_gpt
from verbalize.models.locating import CONFIG
from verbalize.models.model import Model
from verbalize.models.pegasus_folders import pegasus_settings, pegasus_tensors
from verbalize.models.tensors import slots_of
from verbalize.text.sentence_pieces import SPACE
from verbalize.text.vocabulary import END_ID, MARKERS, PAD_ID, Vocabulary

_NEVER_MATCHED, _BPE = -1e4, TrainerSpec.BPE


def export_folder(model: Model, folder: Path) -> None:
    if isinstance(model.config, GptConfig):
        export_gpt(model, folder)
        return
    config, method = model.config, model.usage.method
    is_plain = method.input in (FACTS, DOCUMENT) and not (method.techniques or method.lower_case)
    if not (isinstance(config, T5Config | PreNormConfig) and is_plain):
        raise ModelError(
            "Only a GPT, or a plain T5 or PEGASUS that reads facts or documents, has a class in "
            "transformers. Give --format t5x."
        )
    if ModelProto.FromString(model.vocabulary.serialized).trainer_spec.model_type == _BPE:
        raise ModelError("This format needs a model trained with --gin.VOCABULARY=unigram.")
    tensors, settings = (
        (_tensors(model, config), _config(config))
        if isinstance(config, T5Config)
        else (pegasus_tensors(model), pegasus_settings(config, model.usage))
    )
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    write_json(folder / CONFIG, _special_ids() | settings)
    write_json(folder / "generation_config.json", _generation(model))
    (folder / model.vocabulary.file_name).write_bytes(model.vocabulary.serialized)
    write_json(folder / "tokenizer.json", _tokenizer(model.vocabulary))
    tokenizer = {
        # Not T5Tokenizer, which would put T5's lossy normalisation back.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
        "model_max_length": model.usage.max_input_tokens,
        "clean_up_tokenization_spaces": False,
    }
    special = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    write_json(folder / "tokenizer_config.json", tokenizer | special)


def _special_ids() -> dict[str, int]:
    return {"pad_token_id": PAD_ID, "decoder_start_token_id": PAD_ID, "eos_token_id": END_ID}


def _tensors(model: Model, config: T5Config) -> dict[str, np.ndarray]:
    params, tensors = flatten_dict(model.params, sep="/"), {}
    for path, slot in slots_of(config).items():
        tensor = params[path] if slot.hugging_face == "shared" else params[path].T
        tensors[f"{slot.hugging_face}.weight"] = np.ascontiguousarray(tensor)
    return tensors


def _config(config: T5Config) -> dict[str, Any]:
    activation, *gate = config.mlp_activations
    projection = "gelu" if gate and activation == "gelu_new" else activation
    return {
        "architectures": ["T5ForConditionalGeneration"],
        "model_type": "t5",
        "is_encoder_decoder": True,
        "vocab_size": config.vocabulary_size,
        "d_model": config.features,
        "d_kv": config.head_features,
        "d_ff": config.mlp_features,
        "num_heads": config.heads,
        "num_layers": config.encoder_layers,
        "num_decoder_layers": config.decoder_layers,
        "feed_forward_proj": f"gated-{projection}" if gate else projection,
        "relative_attention_num_buckets": config.position_buckets,
        "relative_attention_max_distance": config.max_distance,
        "layer_norm_epsilon": config.norm_epsilon,
        "tie_word_embeddings": config.tied_logits,
        "scale_decoder_outputs": config.scaled_logits,
    }


def _generation(model: Model) -> dict[str, Any]:
    writable = model.vocabulary.writable(model.config.vocabulary_size)
    silent = [token for token, allowed in enumerate(writable) if not allowed]
    limits = {"max_new_tokens": model.usage.max_output_tokens, "suppress_tokens": silent}
    return _special_ids() | limits | {"num_beams": 4}


def _tokenizer(vocabulary: Vocabulary) -> dict[str, Any]:
    """The vocabulary in the format of the tokenizers library."""
    pieces = ModelProto.FromString(vocabulary.serialized).pieces
    normal = ModelProto.SentencePiece.NORMAL
    flags = {"single_word": False, "rstrip": False, "normalized": False, "special": True}
    end = {"SpecialToken": {"id": "</s>", "type_id": 0}}
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": vocabulary.id_of(token), "content": token, "lstrip": token in MARKERS} | flags
            for token in ("<pad>", "</s>", "<unk>", *MARKERS)
        ],
        "pre_tokenizer": {
            "type": "Metaspace",
            "replacement": SPACE,
            "prepend_scheme": "always",
            "split": False,
        },
        "model": {
            "type": "Unigram",
            "unk_id": vocabulary.id_of("<unk>"),
            "byte_fallback": True,
            "vocab": [(p.piece, p.score if p.type == normal else _NEVER_MATCHED) for p in pieces],
        },
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [first, end],
            "pair": [first, end, second, end],
            "special_tokens": {"</s>": {"id": "</s>", "ids": [END_ID], "tokens": ["</s>"]}},
        },
        "decoder": {
            "type": "Sequence",
            "decoders": [
                {"type": "Replace", "pattern": {"String": SPACE}, "content": " "},
                {"type": "ByteFallback"},
                {"type": "Fuse"},
                {"type": "Strip", "content": " ", "start": 1, "stop": 0},
            ],
        },
    }
