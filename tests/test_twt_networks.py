"""TWT's four techniques on both backbones, and BERT2BERT against transformers."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest
import torch
import transformers
from scipy.special import log_softmax

from verbalize import Table
from verbalize.flax_models.copying import Pointing
from verbalize.flax_models.dropout import NO_DROPOUT
from verbalize.flax_models.networks import network_of
from verbalize.flax_models.stacks import Sight
from verbalize.methods.batches import collate
from verbalize.methods.features import Method
from verbalize.methods.pairs import Pair
from verbalize.models.folder import save_model
from verbalize.models.loading import load_model
from verbalize.models.methods import with_method
from verbalize.training.loss import token_losses

FULL = Method.named("cells", None)
TEXTS = [("bo chen led from 1878 .", "bo chen led "), ("the green won .", ""), ("cy left", "cy ")]


@pytest.fixture(scope="module")
def bert_folder(tmp_path_factory):
    folder, letters = tmp_path_factory.mktemp("bert"), "abcdefghijklmnopqrstuvwxyz0123456789|.,"
    pieces = ["[PAD]", *(f"[unused{n}]" for n in range(20)), "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces += [*letters, *(f"##{letter}" for letter in letters), "name", "year", "party", "green"]
    transformers.BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_attention_heads": 4, "intermediate_size": 48}
    config = transformers.BertConfig(vocab_size=len(pieces), num_hidden_layers=2, **sizes)
    bert = transformers.BertForMaskedLM(config)
    for parameter in bert.parameters():
        parameter.data += torch.randn_like(parameter) / 5
    bert.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module", params=["t5", "bert2bert"])
def base(request, tiny_model):
    if request.param == "t5":
        return tiny_model
    return load_model(request.getfixturevalue("bert_folder"))


@pytest.fixture(scope="module")
def model(base):
    """With its additions no longer zero."""
    full, rng = with_method(base, FULL), np.random.default_rng(0)
    added = {name: own for name, own in full.params.items() if name.startswith("with_")}
    moved = jax.tree.map(lambda x: x + rng.normal(0, 0.3, x.shape).astype(x.dtype), added)
    return replace(full, params=full.params | moved)


def features_of(model, table):
    return [model.featurizer(128, 64)(Pair((), text, "", table, prefix)) for text, prefix in TEXTS]


def logits_of(model, batch):
    return np.asarray(jax.jit(network_of(model.config).apply)({"params": model.params}, batch))


def test_the_decoders_mask_is_that_of_the_worked_example():
    sight = Sight.causal(np.ones((1, 5), int), np.array([[1, 1, 1, 0, 0]], bool))
    rows = ["".join(map(str, row)) for row in np.asarray(sight.visible[0], int)]
    assert rows == ["11100", "11100", "11100", "11110", "11111"]


def test_the_copy_step_is_that_of_the_worked_example():
    pointing = Pointing(np.array([[0.25]]), np.array([[[0.5, 0.3, 0.2]]]))
    logits, source = np.log([[[0.1, 0.2, 0.3, 0.4]]]), np.array([[2, 0, 2]])
    mixed = np.exp(pointing.mixed(logits, source))
    np.testing.assert_allclose(mixed[0, 0], [0.15, 0.15, 0.4, 0.3], rtol=1e-5)
    entropy, uncopied = pointing.losses(-logits[..., 2], np.array([[2]]), source)
    assert (entropy + 0.4 * uncopied).item() == pytest.approx(1.216291, abs=1e-6)


def test_bert2bert_agrees_with_transformers(bert_folder, leaders):
    model = with_method(load_model(bert_folder), Method("cells"))
    theirs = transformers.EncoderDecoderModel.from_encoder_decoder_pretrained(*[bert_folder] * 2)
    for number, layer in enumerate(theirs.decoder.bert.encoder.layer):  # Each draws its own.
        ours, cross = model.params["decoder"][f"layers_{number}"], layer.crossattention
        modules = {"out": cross.output.dense, **dict(cross.self.named_children())}
        for name, weights in ours["encoder_decoder_attention"].items():
            modules[name].weight.data = torch.tensor(weights["kernel"].T)
    features, vocabulary = features_of(model, leaders), model.vocabulary
    ours = logits_of(model, collate([features], (384, 64), 1))[0]
    ids = np.array([vocabulary.traded.get(n, n) for n in range(len(vocabulary))])
    start = 0
    for source, target, _ in features:
        inputs = (
            torch.tensor(ids[each])[None] for each in (source, [*vocabulary.opening, *target[:-1]])
        )
        logits = theirs.eval()(next(inputs), decoder_input_ids=next(inputs)).logits[0].detach()
        own = ours[start : (start := start + len(target))]
        np.testing.assert_allclose(own[:, 1:], logits.numpy()[:, ids[1:]], atol=1e-4)


def test_table_embeddings_start_as_the_backbone(base, leaders):
    marked = with_method(base, Method("cells", ("table_embeddings",)))
    batch = collate([features_of(marked, leaders)], (384, 64), 1)
    assert batch["encoder_rows"].max() == 3
    np.testing.assert_allclose(logits_of(marked, batch), logits_of(base, batch), atol=1e-5)


def test_packed_losses_and_cached_steps_are_those_of_a_plain_pass(model, leaders):
    features, network = features_of(model, leaders), network_of(model.config)
    batch = collate([[each] for each in features], (128, 32), 3)
    whole = logits_of(model, batch)
    np.testing.assert_allclose(np.exp(whole).sum(axis=-1), 1, atol=1e-4)

    packed = collate([features], (384, 64), 1)
    losses = jax.jit(partial(token_losses, network))(model.params, packed, NO_DROPOUT)
    chosen = np.take_along_axis(whole, batch["decoder_target_tokens"][..., None], -1)[..., 0]
    counted = batch["decoder_loss_weights"] > batch["decoder_known"]
    assert losses.cross_entropy.sum() == pytest.approx(-chosen[counted].sum(), rel=1e-5)
    assert losses.uncopied.sum() > 0

    apply = partial(network.apply, {"params": model.params})
    prompt = batch | {"decoder_segment_ids": batch["decoder_causal_attention"]}
    start = jax.jit(lambda: apply(apply(batch, method="remember"), prompt, 2, 4, method="start"))
    (cache, tokens), step = start(), jax.jit(partial(apply, method="step"))
    rows, known = np.arange(3), batch["decoder_known"].sum(axis=1)
    for written in range(3):
        logits, cache = step(cache, np.stack([0 * tokens, tokens], 1), np.ones((3, 2), int))
        expected = whole[rows, known + written]
        np.testing.assert_allclose(log_softmax(logits[:, 1], axis=-1), expected, atol=2e-4)
        tokens = batch["decoder_target_tokens"][rows, known + written]


def test_the_continuation_and_hidden_cells_reach_nothing_before_them(model, leaders):
    batch = collate([features_of(model, leaders)[:1]], (128, 32), 1)
    known, before = batch["decoder_known"].sum(), logits_of(model, batch)[0]
    batch["decoder_input_tokens"][0, known + 1] += 1
    changed = np.abs(logits_of(model, batch)[0] - before).max(axis=-1) > 1e-6
    assert changed.argmax() == known + 1
    batch["decoder_input_tokens"][0, known] += 1
    assert np.abs(logits_of(model, batch)[0, 0] - before[0]).max() > 1e-6

    hidden = batch["encoder_hidden"][0] > 0
    cells = model.vocabulary.decode(batch["encoder_input_tokens"][0][hidden])
    assert cells == "year | 1874 party | green year | 1882 party | green"
    apply = jax.jit(partial(network_of(model.config).apply, capture_intermediates=True))
    _, state = apply({"params": model.params}, batch)
    (pointing,) = state["intermediates"]["with_copy"]["__call__"]
    assert not np.asarray(pointing.attention)[0, :known][:, hidden].any()


def test_a_model_folder_keeps_the_backbone_and_the_additions(model, tmp_path):
    save_model(model, tmp_path)
    again = load_model(tmp_path)
    assert (again.config, again.usage, again.fingerprint()) == (
        model.config,
        model.usage,
        model.fingerprint(),
    )


def test_a_long_cell_costs_no_other_row(tiny_model):
    table = Table.of_rows([["name", "note"], ["Al", "x"], ["Bo", "long " * 99], ["Cy", "y"]])
    featurizer = with_method(tiny_model, Method("cells")).featurizer(128, 64)
    for prefix, values in ("", "Al x Cy y"), ("Bo ", "Al x Bo Cy y"):
        source = featurizer.source(Pair((), "", "", table, prefix))
        assert ([cell.value for cell in source.cells], source.rows_left_out) == (values.split(), 1)


def test_a_large_table_keeps_the_rows_that_the_prefix_names(t5_vocabulary, tiny_model):
    table = Table.of_rows(
        [["club", "founded"], *([f"Club{n}x", str(1000 + n)] for n in range(900))]
    )
    for input in "cells", "tagged_cells":
        model = with_method(replace(tiny_model, vocabulary=t5_vocabulary), Method(input))
        source = model.featurizer(128, 64).source(Pair((), "", "", table, "In 1850 and 1700, "))
        rows = sorted({cell.row for cell in source.cells})
        assert rows == [*range(1, len(rows) - 1), 701, 851]
        assert 90 < len(source.tokens) <= 128
        assert source.rows_left_out == 900 - len(rows)
