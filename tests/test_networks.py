"""The GRU, the Transformer, GPT and GPT-2, beside PyTorch's, and in the one trainer and search."""

import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import verbalize
from verbalize import Beam, Example, Fact, Generator
from verbalize.decoding.constraints import Writable
from verbalize.decoding.engine import search_whole
from verbalize.errors import ModelError, SettingError
from verbalize.flax_models.dropout import NO_DROPOUT
from verbalize.flax_models.gru import GruConfig
from verbalize.flax_models.networks import network_of
from verbalize.flax_models.transformer import TransformerConfig
from verbalize.methods.batches import collate
from verbalize.methods.pairs import pairs_of
from verbalize.models.folder import save_model
from verbalize.models.loading import load_model
from verbalize.models.locating import load_vocabulary, locate
from verbalize.models.scratch import new_model, vocabulary_for
from verbalize.training.loss import Objective, token_losses

TEXTS = {
    "A dog runs.": "An animal moves.",
    "Two men in red = blue coats lift a sack onto a boat!": "Men lift a sack.",
    "Rain": 'It is "wet" outside today.',
}
EXAMPLES = [Example((Fact("", "", premise),), (text,)) for premise, text in TEXTS.items()]
GPTS = {"gpt": "openai-community/openai-gpt", "gpt2": "openai-community/gpt2"}


@pytest.fixture(scope="module")
def gpts(tmp_path_factory):
    """Random weights with the published tokenisers."""
    made = {}
    for kind, name in GPTS.items():
        torch.manual_seed(0)
        published, folder = locate(name, weights=False), tmp_path_factory.mktemp(kind)
        sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 128}
        config = transformers.AutoConfig.from_pretrained(published, **sizes)
        theirs = transformers.AutoModelForCausalLM.from_config(config).eval()
        for weights in theirs.parameters():
            weights.data += 0.3 * torch.randn_like(weights)
        theirs.save_pretrained(folder)
        shutil.copy(published / "tokenizer.json", folder)
        made[kind] = theirs, folder
    return made


@pytest.fixture(scope="module")
def models(gpts):
    vocabulary, rng = vocabulary_for(EXAMPLES, 60), np.random.default_rng(0)
    configs = {
        "gru": GruConfig(len(vocabulary), 8, 12),
        "transformer": TransformerConfig(len(vocabulary), 16, 2, 24, 2),
    }
    made = {kind: load_model(folder) for kind, (_, folder) in gpts.items()}
    for kind, config in configs.items():
        model = new_model(config, vocabulary, 0)
        noisy = jax.tree.map(lambda w: w + 0.1 * rng.standard_normal(w.shape, "f4"), model.params)
        made[kind] = replace(model, params=noisy)
    return made


def packed(model):
    features = list(map(model.featurizer(64, 64), pairs_of(EXAMPLES)))
    return features, collate([features], (64, 56), 1)


def logits_of(model):
    """For each example, from one packed row."""
    features, batch = packed(model)
    logits = jax.jit(network_of(model.config).apply)({"params": model.params}, batch)[0]
    return [(f, logits[batch["decoder_segment_ids"][0] == n]) for n, f in enumerate(features, 1)]


def test_gpt2_reads_the_papers_worked_example(models):
    (source, target, _), *_ = packed(model := models["gpt2"])[0]
    ids = [model.vocabulary.origins[n] for n in (*source, model.config.separator, *target)]
    assert ids == [32, 3290, 4539, 13, 796, 1052, 5044, 6100, 13, 50256]
    batch = collate([packed(model)[0][:1]], (8, 8), 1)
    assert [Objective(source_loss=whole).totals(batch).tokens for whole in (True, False)] == [9, 5]


@pytest.mark.parametrize("kind", GPTS)
def test_a_gpt_has_the_logits_and_the_loss_of_transformers(kind, gpts, models):
    (theirs, folder), model, expected_loss = gpts[kind], models[kind], 0
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    origins = model.vocabulary.origins
    ours, published = np.array([(n, own) for n, own in enumerate(origins) if own is not None]).T
    new_rows = torch.tensor(np.delete(model.params["tokens"]["embedding"], ours, axis=0))
    for (premise, text), (features, logits) in zip(TEXTS.items(), logits_of(model), strict=True):
        ids = torch.tensor([[*tokenizer(f"{premise} = {text}").input_ids, origins[1]]])
        with torch.no_grad():
            states = theirs.base_model(ids[:, :-1]).last_hidden_state[0]
            expected = theirs.lm_head(states)
        after_separator = expected[-len(features.target) :, published]
        np.testing.assert_allclose(logits[:, ours], after_separator, atol=1e-4)
        with_new = torch.cat([expected, states @ new_rows.T], 1)
        expected_loss += torch.nn.functional.cross_entropy(with_new, ids[0, 1:], reduction="sum")
    objective, batch = Objective(source_loss=True), packed(model)[1]
    summed = jax.jit(objective.summed, static_argnums=0)
    loss = summed(
        network_of(model.config), model.params, batch, NO_DROPOUT, objective.totals(batch)
    )
    assert loss == pytest.approx(expected_loss.item(), rel=1e-5)


@pytest.mark.parametrize("kind", GPTS)
def test_an_exported_gpt_is_the_one_that_was_imported(kind, gpts, tmp_path):
    theirs, folder = gpts[kind]
    data = [{"premise": f"A {pet} runs.", "hypothesis": "It moves."} for pet in ("dog", "cat")]
    exported = verbalize.export(folder, tmp_path / "out", data=data)
    ids = transformers.AutoTokenizer.from_pretrained(exported)("A dog =", return_tensors="pt")
    again = transformers.AutoModelForCausalLM.from_pretrained(exported)
    torch.testing.assert_close(again(**ids).logits, theirs(**ids).logits)


def as_torch(params):
    return jax.tree.map(torch.tensor, params)


def test_the_gru_is_pytorchs_with_bahdanaus_attention(models):
    p = as_torch((model := models["gru"]).params)

    def dense(layer, x):
        return x @ layer["kernel"] + layer.get("bias", 0)

    def gates(part, ending, *more):
        given = torch.cat([part[name]["kernel"] for name in ("from_input", *more)])
        named = {"weight_ih": given.T, "weight_hh": part["from_state"]["kernel"].T}
        named |= {"bias_ih": part["from_input"]["bias"], "bias_hh": part["from_state"]["bias"]}
        return {name + ending: weights for name, weights in named.items()}

    encoder, cell = torch.nn.GRU(8, 12, bidirectional=True), torch.nn.GRUCell(8 + 24, 12)
    encoder.load_state_dict(gates(p["forward"], "_l0") | gates(p["backward"], "_l0_reverse"))
    cell.load_state_dict(gates(writer := p["writer"], "", "from_context"))
    embeddings = p["tokens"]["embedding"] * 8**0.5
    for (source, target, _), logits in logits_of(model):
        read = encoder(embeddings[source])[0]
        state, expected = dense(writer["first"], read.mean(0)).tanh(), []
        for token in 0, *target[:-1]:
            sums = dense(writer["query"], state) + dense(p["key"], read)
            context = (sums.tanh() @ writer["scores"]).softmax(0) @ read
            state = cell(torch.cat([embeddings[token], context]), state)
            expected.append(dense(p["output"], torch.cat([state, context])))
        np.testing.assert_allclose(logits, torch.stack(expected).detach(), atol=1e-4)


def test_the_transformer_is_pytorchs_and_so_is_label_smoothing(models):
    p = as_torch((model := models["transformer"]).params)

    def layer(kind, ours, attentions):
        state = {}
        for theirs, name in attentions.items():
            parts = [ours[name][part] for part in ("query", "key", "value")]
            state[f"{theirs}.in_proj_weight"] = torch.cat([each["kernel"].T for each in parts])
            state[f"{theirs}.in_proj_bias"] = torch.cat([each["bias"] for each in parts])
        dense = {f"{theirs}.out_proj": ours[name]["out"] for theirs, name in attentions.items()}
        for theirs, own in (
            dense | {"linear1": ours["mlp"]["wi"], "linear2": ours["mlp"]["wo"]}
        ).items():
            state |= {f"{theirs}.weight": own["kernel"].T, f"{theirs}.bias": own["bias"]}
        for n, name in enumerate([*attentions.values(), "mlp"], start=1):
            norm = ours[f"{name}_norm"]
            state |= {f"norm{n}.weight": norm["scale"], f"norm{n}.bias": norm["bias"]}
        (made := kind(16, 2, 24, dropout=0)).load_state_dict(state)
        return made

    def embedded(ids):
        angles = torch.tensor([[n / 10_000 ** (d // 2 / 8) for d in range(16)] for n in range(64)])
        positions = torch.where(torch.arange(16) % 2 == 0, angles.sin(), angles.cos())
        return 4 * p["tokens"]["embedding"][ids] + positions[: len(ids)]

    own, expected_loss = {"self_attn": "attention"}, 0
    both = own | {"multihead_attn": "encoder_decoder_attention"}
    for (source, target, _), logits in logits_of(model):
        read, x = embedded(source), embedded([0, *target[:-1]])
        causal = torch.nn.Transformer.generate_square_subsequent_mask(len(x))
        for ours in p["encoder"].values():
            read = layer(torch.nn.TransformerEncoderLayer, ours, own)(read)
        for ours in p["decoder"].values():
            x = layer(torch.nn.TransformerDecoderLayer, ours, both)(x, read, causal)
        expected = (x @ p["tokens"]["embedding"].T).detach()
        np.testing.assert_allclose(logits, expected, atol=1e-4)
        loss = torch.nn.CrossEntropyLoss(reduction="sum", label_smoothing=0.1)
        expected_loss += loss(expected, torch.tensor(target)).item()
    objective, batch = Objective(label_smoothing=0.1), packed(model)[1]
    summed = jax.jit(objective.summed, static_argnums=0)
    loss = summed(
        network_of(model.config), model.params, batch, NO_DROPOUT, objective.totals(batch)
    )
    assert loss == pytest.approx(expected_loss, rel=1e-5)


@pytest.mark.parametrize("kind", ["gru", "transformer", "gpt2"])
def test_cached_beams_after_unequal_prompts_score_as_an_uncached_pass(kind, models):
    model, known, steps = models[kind], [0, 3, 1], 5
    network, features = network_of(model.config), packed(model)[0]
    prompts = [f._replace(target=f.target[: n + 1]) for f, n in zip(features, known, strict=True)]
    writable = Writable.of(model.vocabulary, model.config.vocabulary_size)
    batch, variables = collate([[each] for each in prompts], (40, 6), 3), {"params": model.params}
    found = search_whole(network, Beam(3, alpha=0), steps, variables, batch, writable)
    rows = [
        [each._replace(target=each.target[:-1] + (ids[: ids.index(1) + 1] if 1 in ids else ids))]
        for each, own in zip(prompts, found.tokens.tolist(), strict=True)
        for ids in own
    ]
    losses = jax.jit(token_losses, static_argnums=0)
    entropy = losses(network, model.params, collate(rows, (40, 12), 9), NO_DROPOUT).cross_entropy
    expected = [-row[n:].sum() for row, n in zip(entropy, np.repeat(known, 3), strict=True)]
    np.testing.assert_allclose(found.scores.ravel(), expected, rtol=1e-4)


@pytest.mark.parametrize("kind", GPTS)
def test_a_gpt_keeps_a_prefix_and_writes_no_prompt(kind, models):
    prefixes = ["An anim", "Men, ", ""]
    outputs = Generator(models[kind], "float32").generate(
        EXAMPLES, Beam(1), prefix=prefixes, revise=False, max_output_tokens=6
    )
    for output, prefix, premise in zip(outputs, prefixes, TEXTS, strict=True):
        assert output.text.startswith(prefix)
        assert output.continuation
        assert premise.lower() not in output.text.lower()
        assert "  " not in output.text


@given(st.text())
def test_gpt2s_and_a_trained_vocabulary_lose_nothing(models, text):
    for kind in "gpt2", "gru":
        vocabulary, text = models[kind].vocabulary, f'!"<|endoftext|> <S>{text}'
        assert vocabulary.decode(ids := vocabulary.encode(text)) == text
        assert all(vocabulary.spellings[n] for n in ids)


def test_gpts_vocabulary_loses_case_and_mends_the_spaces():
    vocabulary = load_vocabulary(GPTS["gpt"])
    assert (
        vocabulary.decode(vocabulary.encode("A man's dog (3.5), wet.")) == "a man's dog (3.5), wet."
    )
    assert (
        vocabulary.decode(vocabulary.encode(text := "may 5, 2013: 1,200 girls' red t-shirts"))
        == text
    )
    whole, begun = vocabulary.unfinished(vocabulary.encode("The Tromsoy"), after_space=False)
    assert (vocabulary.decode(whole), b"".join(begun)) == ("the", b"tromsoy")


@pytest.mark.parametrize("kind", ["gru", "gpt"])
def test_the_one_trainer_teaches_them_and_the_folder_opens(kind, models, tmp_path):
    save_model(models[kind], tmp_path)
    recipe = verbalize.read_recipe(f"entailment_{kind}.gin", model=tmp_path, dropout_rate=0)
    settings = {"learning_rate": 0.03, "steps": 80, "epochs": None, "min_eval_steps": 1000}
    trained = verbalize.train(EXAMPLES[:2], tmp_path / "run", recipe, dev=EXAMPLES[:2], **settings)
    outputs = verbalize.load(trained.folder).generate(EXAMPLES[:2], Beam(1), revise=False)
    assert [each.text.lower() for each in outputs] == ["an animal moves.", "men lift a sack."]


def test_what_a_network_cannot_do_is_refused(models, tiny_base, tmp_path):
    save_model(models["gru"], tmp_path)
    with pytest.raises(SettingError, match="no place for copy"):
        verbalize.train(EXAMPLES, tmp_path / "a", model=tmp_path, techniques="copy")
    with pytest.raises(SettingError, match="SOURCE_LOSS needs a GPT"):
        verbalize.train(EXAMPLES, tmp_path / "b", model=tiny_base, source_loss=True)
    with pytest.raises(ModelError, match="no vocabulary before it is given data"):
        verbalize.load("new:gru")


def test_a_new_model_is_the_same_each_time(cafes, tmp_path):
    folders = [verbalize.export("new:gru", tmp_path / name, "t5x", data=cafes) for name in "ab"]
    assert len({load_model(folder / "checkpoint_0").fingerprint() for folder in folders}) == 1
    assert verbalize.inspect(cafes, model="new:transformer").problems == []
