"""The network, its import and the search, against transformers in float32."""

import json

import jax
import numpy as np
import pytest
import torch
import transformers
from flax.serialization import msgpack_serialize
from flax.traverse_util import flatten_dict, unflatten_dict
from safetensors.numpy import load_file, save_file

import verbalize
from verbalize.errors import ModelError
from verbalize.flax_models.dropout import NO_DROPOUT
from verbalize.flax_models.t5 import T5
from verbalize.methods.batches import collate
from verbalize.methods.features import Features, Featurizer
from verbalize.methods.pairs import Pair
from verbalize.models.loading import load_model
from verbalize.models.tensors import slots_of
from verbalize.training.loss import token_losses
from verbalize.training.row_shape import RowShape

ROWS = 528
rng = np.random.default_rng(0)
FEATURES = [
    Features(*([*rng.integers(3, 240, length).tolist(), 1] for length in lengths))
    for lengths in [(150, 9), (7, 140), (20, 3)]
]


def padded(sequences, filler):
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(s) for s in sequences], True, filler)


def their_forward(reference):
    source = padded([each.source for each in FEATURES], 0)
    labels = padded([each.target for each in FEATURES], -100)
    return reference(source, source > 0, labels=labels)


@pytest.fixture(scope="module", params=["relu", "gated-gelu"])
def pair(request, tiny_spiece, tmp_path_factory):
    """A T5 1.0 with tied logits, and a 1.1 with its own, in shards."""
    torch.manual_seed(0)
    tied = request.param == "relu"
    config = transformers.T5Config(
        vocab_size=ROWS,
        **{"d_model": 32, "d_kv": 8, "num_heads": 3, "d_ff": 40, "num_layers": 2},
        num_decoder_layers=3,
        feed_forward_proj=request.param,
        tie_word_embeddings=tied,
        decoder_start_token_id=0,
    )
    reference = transformers.T5ForConditionalGeneration(config).eval()
    if not tied:
        reference.lm_head.weight = torch.nn.Parameter(torch.randn(ROWS, 32) / 4)
    for parameter in reference.parameters():  # Or the norms would all be 1.
        parameter.data *= 1 + torch.randn_like(parameter) / 5
    folder = tmp_path_factory.mktemp("hugging_face")
    reference.save_pretrained(folder, max_shard_size="1GB" if tied else "100KB")
    (folder / "spiece.model").write_bytes(tiny_spiece)
    return reference, folder


def test_logits_agree(pair):
    reference, folder = pair
    model = load_model(folder)
    batch = collate([[each] for each in FEATURES], RowShape(151, 141), 3)
    ours = jax.jit(T5(model.config).apply)({"params": model.params}, batch)
    real = batch["decoder_loss_weights"] > 0
    theirs = their_forward(reference).logits.detach().numpy()
    np.testing.assert_allclose(np.asarray(ours)[real], theirs[real], atol=2e-5)


def test_gradients_of_one_packed_row_agree_with_those_of_a_padded_batch(pair):
    reference, folder = pair
    model = load_model(folder)
    batch = collate([FEATURES], RowShape(192, 160), 2)
    gradient = jax.jit(jax.grad(lambda *given: token_losses(*given)[0].sum(), 1), static_argnums=0)
    ours = flatten_dict(gradient(T5(model.config), model.params, batch, NO_DROPOUT), sep="/")
    reference.zero_grad()
    (their_forward(reference).loss * batch["decoder_loss_weights"].sum().item()).backward()
    for path, slot in slots_of(model.config).items():
        theirs = reference.get_parameter(f"{slot.hugging_face}.weight").grad.numpy()
        theirs = theirs if path == "token_embedder/embedding" else theirs.T
        np.testing.assert_allclose(ours[path], theirs, atol=1e-4 * abs(theirs).max(), err_msg=path)


def test_the_listed_parameters_are_those_of_the_network(pair):
    config = load_model(pair[1]).config
    batch = collate([FEATURES[2:]], RowShape(24, 8), 1)
    built = jax.eval_shape(T5(config).init, jax.random.key(0), batch)["params"]
    shapes = {path: leaf.shape for path, leaf in flatten_dict(built, sep="/").items()}
    assert shapes == {path: slot.shape for path, slot in slots_of(config).items()}


@pytest.fixture
def altered(pair, tmp_path):
    """Copies the checkpoint without its weights, and returns those."""
    for name in "config.json", "spiece.model":
        (tmp_path / name).write_bytes((pair[1] / name).read_bytes())
    return {k: v for path in pair[1].glob("*.safetensors") for k, v in load_file(path).items()}


def assert_same_weights(first, second):
    assert first.config == second.config
    jax.tree.map(np.testing.assert_array_equal, first.params, second.params)


def test_the_embedding_may_be_stored_under_its_other_names(pair, altered, tmp_path):
    altered["encoder.embed_tokens.weight"] = altered.pop("shared.weight")
    save_file(altered, tmp_path / "model.safetensors")
    assert_same_weights(load_model(tmp_path), load_model(pair[1]))


def test_flax_checkpoints_load(pair, altered, tmp_path):
    def renamed(name, tensor):
        *path, _ = name.split(".")
        if path[-1] in ("shared", "relative_attention_bias"):
            return (*path, "embedding"), tensor
        return ((*path, "weight"), tensor) if tensor.ndim == 1 else ((*path, "kernel"), tensor.T)

    tree = unflatten_dict(dict(renamed(*item) for item in altered.items()))
    (tmp_path / "flax_model.msgpack").write_bytes(msgpack_serialize(tree))
    assert_same_weights(load_model(tmp_path), load_model(pair[1]))


def test_every_tensor_is_accounted_for(altered, tmp_path):
    altered["extra.weight"] = altered.pop("encoder.final_layer_norm.weight")
    altered["decoder.final_layer_norm.weight"] = np.ones(3, np.float32)
    save_file(altered, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match=r"missing: encoder\.final.*unused: extra.*wrong shape"):
        load_model(tmp_path)


def test_pickles_and_other_architectures_are_refused(altered, tmp_path):
    (tmp_path / "pytorch_model.bin").write_bytes(b"")
    with pytest.raises(ModelError, match="pickle"):
        load_model(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bart"}))
    with pytest.raises(ModelError, match="type 'bart'"):
        load_model(tmp_path)


TEXTS = [
    "translate English to German: The house is wonderful.",
    "summarize: Aarhus Airport serves the city of Aarhus. Its runway is 2,776 metres long.",
    "translate English to French: Where is the station?",
]


@pytest.mark.parametrize(
    ("name", "parameters", "strategy"),
    [
        ("google-t5/t5-small", 60_506_624, verbalize.Beam(1)),
        ("google-t5/t5-small", 60_506_624, verbalize.Beam(4)),
        ("google/flan-t5-small", 76_961_152, verbalize.Beam(3, alpha=0.6)),
    ],
)
def test_pretrained_models_write_what_transformers_writes(name, parameters, strategy):
    model = load_model(name)
    assert sum(leaf.size for leaf in jax.tree.leaves(model.params)) == parameters
    outputs = verbalize.Generator(model, "float32").generate(
        TEXTS, strategy, max_output_tokens=20, revise=False
    )

    features = Featurizer(model.vocabulary, 64, 64)
    source = padded(
        [features(Pair((verbalize.Fact("", "", text),), "", "")).source for text in TEXTS], 0
    )
    beams = {"length_penalty": strategy.alpha, "num_return_sequences": strategy.width}
    theirs = transformers.T5ForConditionalGeneration.from_pretrained(name).generate(
        source,
        attention_mask=source > 0,
        num_beams=strategy.width,
        max_new_tokens=20,
        suppress_tokens=[0, 2, *range(32000, 32128)],
        output_scores=True,
        return_dict_in_generate=True,
        **beams if strategy.width > 1 else {},
    )
    ours = [each for output in outputs for each in (output, *output.alternatives)]
    assert [each.text for each in ours] == list(map(model.vocabulary.decode, theirs.sequences))
    if strategy.width > 1:
        np.testing.assert_allclose(
            [each.score for each in ours], theirs.sequences_scores, atol=1e-4
        )
