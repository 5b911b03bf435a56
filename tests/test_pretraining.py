"""PEGASUS beside transformers, and gap sentences in the trainer and in SeqIO."""

import csv
import json
from dataclasses import replace

import jax
import numpy as np
import pytest
import sentencepiece
import torch
import transformers
from jax.flatten_util import ravel_pytree

import verbalize
from verbalize import Beam, Generator
from verbalize.errors import ModelError
from verbalize.flax_models.dropout import NO_DROPOUT
from verbalize.flax_models.networks import network_of
from verbalize.methods.batches import collate
from verbalize.methods.features import Features
from verbalize.models.loading import load_model
from verbalize.models.scratch import config_named
from verbalize.models.tensors import shapes_of
from verbalize.studies.running import STUDIES
from verbalize.training.loss import Objective

TINY = "new:prenorm,features=16,heads=2,mlp_features=16,layers=1"
TEXT = "The cafe is in Ghent. It has 12 seats."


@pytest.fixture(scope="module")
def documents(cafes, tmp_path_factory):
    texts = [each.references[0] for each in verbalize.read(cafes).examples]
    path = tmp_path_factory.mktemp("documents") / "cafes.jsonl"
    rows = ({"text": " ".join(texts[n : n + 2])} for n in range(0, len(texts), 2))
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture(scope="module")
def pegasus(tiny_spiece, tmp_path_factory):
    """Random weights, saved as the published ones are."""
    torch.manual_seed(0)
    sizes = {"attention_heads": 2, "ffn_dim": 24}
    config = transformers.PegasusConfig(
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
        **{"vocab_size": 343, "d_model": 16, "encoder_layers": 2, "decoder_layers": 1},
        **{"scale_embedding": True, "activation_function": "relu"},
    )
    theirs, folder = transformers.PegasusForConditionalGeneration(config).eval(), tmp_path_factory
    for name, weights in theirs.named_parameters():
        if "positions" not in name:
            weights.data += 0.3 * torch.randn_like(weights) * (0.2 if "shared" in name else 1)
    theirs.save_pretrained(folder := folder.mktemp("pegasus"))
    (folder / "spiece.model").write_bytes(tiny_spiece)
    return theirs, folder


def test_pegasus_has_the_logits_of_transformers(pegasus, tiny_spiece):
    theirs, ours = pegasus[0], load_model(pegasus[1])
    ids = sentencepiece.SentencePieceProcessor(model_proto=tiny_spiece).encode(TEXT)
    shifted, mask = [n + 103 for n in ids], ours.vocabulary.id_of("<mask_1>")
    expected = theirs(torch.tensor([[2, *shifted, 1]]), labels=torch.tensor([[*shifted, 1]])).logits
    assert ours.vocabulary.encode(TEXT) == ids
    batch = collate([[Features([mask, *ids, 1], [*ids, 1])]], (32, len(ids) + 1), 1)
    found = jax.jit(network_of(ours.config).apply)({"params": ours.params}, batch)
    np.testing.assert_allclose(found[..., 2:240], expected.detach()[..., 105:], atol=1e-4)
    assert ours.usage.method.input == "document"


def test_an_exported_pegasus_writes_our_texts(pegasus, tmp_path):
    ours, folder = load_model(pegasus[1]), verbalize.export(pegasus[1], tmp_path / "out")
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = theirs.generate(**tokenizer(TEXT, return_tensors="pt"), num_beams=3, max_new_tokens=6)
    options = {"revise": False, "max_output_tokens": 6}
    (output,) = Generator(ours, "float32").generate([TEXT], Beam(3), **options)
    assert output.text == ours.vocabulary.decode(ids[0].tolist()) != ""
    assert load_model(folder).fingerprint() == ours.fingerprint()


def test_a_bias_that_we_would_drop_is_refused(pegasus, tiny_spiece, tmp_path):
    theirs = transformers.PegasusForConditionalGeneration(pegasus[0].config)
    theirs.final_logits_bias += 1
    theirs.save_pretrained(tmp_path)
    (tmp_path / "spiece.model").write_bytes(tiny_spiece)
    with pytest.raises(ModelError, match="unused: final_logits_bias"):
        load_model(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "pieces", "millions"), [("base", 32e3, 223), ("large", 96e3, 568)]
)
def test_the_published_sizes(name, pieces, millions):
    shapes = shapes_of(config_named(f"new:pegasus-{name}")(int(pieces)))
    assert sum(map(np.prod, shapes.values())) / 1e6 == pytest.approx(millions, abs=1)


def test_the_loss_of_masked_words_is_that_of_the_encoder_in_transformers(pegasus, tmp_path):
    ours = load_model(pegasus[1])
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        verbalize.export(pegasus[1], tmp_path / "out")
    )
    features = Features([5, 6, 7, 8, 9, 1], [7, 1], {"encoder_masked": [0, 30, 0, 8, 0, 0]})
    passed = theirs(torch.tensor([[5, 30, 7, 8, 9, 1]]), labels=torch.tensor([[7, 1]]))
    logits = theirs.lm_head(passed.encoder_last_hidden_state[0, [1, 3]])
    expected = passed.loss + torch.nn.functional.cross_entropy(logits, torch.tensor([6, 8]))
    objective, batch = Objective(), collate([[features]], (8, 2), 1)
    totals, network = objective.totals(batch), network_of(ours.config)
    found = jax.jit(objective.summed, static_argnums=0)(
        network, ours.params, batch, NO_DROPOUT, totals
    )
    assert float(found / totals.tokens) == pytest.approx(expected.item(), abs=1e-4)


def test_inspect_shows_the_gaps(run, file):
    central = "Cats chase mice and dogs chase birds."
    text = f"Cats sleep. {central} Mice hide. Dogs bark. Dr. X paid $3.50 for birds."
    data = file("texts.jsonl", "\n".join(json.dumps(each) for each in (text, "Held. Out.")))
    printed = run("inspect", data, "--gaps=ind_orig", "--gin.GAPS_LEFT=0", "--model", TINY)[1]
    assert f"input:  {text.replace(central, '<mask_1>')}\ntarget: {central}\n" in printed


@pytest.mark.slow
def test_pretraining_resumes_in_a_later_chunk(documents, tmp_path, monkeypatch):
    monkeypatch.setattr("verbalize.training.pretraining.CHUNK_DOCUMENTS", 16)
    recipe = verbalize.read_recipe("gsg_mlm.gin", model=TINY, batch_size=8)
    for out, steps in ("whole", 12), ("parts", 5), ("parts", 12):
        trained = verbalize.train(documents, tmp_path / out, recipe, steps=steps)
    whole, parts = (ravel_pytree(load_model(tmp_path / n).params)[0] for n in ("whole", "parts"))
    assert trained.best_step == 12 and np.array_equal(whole, parts)


def test_pretraining_and_fine_tuning_are_two_commands(run, documents, file, tmp_path):
    first, second, long = tmp_path / "first", tmp_path / "second", " ".join([TEXT] * 200)
    options = "--steps=2", "--gin.DEV_METRIC=perplexity"
    assert not run("train", documents, "--gaps=lead", "--model", TINY, "--out", first, *options)[0]
    pairs = file("pairs.csv", f"Document,Summary\n{long},a\nA {long},b\nB {long},c\n")
    status, _, messages = run("train", pairs, "--model", first, "--out", second, *options)
    assert not status and "2 of 2 documents do not fit whole" in messages
    assert load_model(second).usage.method.input == "document"


@pytest.mark.slow
def test_the_study_draws_a_curve(run, cafes, tmp_path, file, monkeypatch):
    texts = [each.references[0] for each in verbalize.read(cafes).examples]
    for split, own in {"train": texts[:30], "dev": texts[30:33], "test": texts[33:36]}.items():
        rows = ({"document": f"{text} {TEXT}", "summary": text[:20]} for text in own)
        data = file(f"data/{split}.jsonl", "\n".join(map(json.dumps, rows))).parent
    plan = STUDIES["gsg"]
    short = {n: replace(own, settings={"steps": 1}) for n, own in plan.fine_tunings.items()}
    monkeypatch.setitem(STUDIES, "gsg", replace(plan, fine_tunings=short))
    options = "--data", data, "--only=lead", "--steps=1", "--model", TINY
    status, printed, messages = run("study", "gsg", "--out", tmp_path / "out", *options)
    assert not status, messages
    with (tmp_path / "out/curve.csv").open() as lines:
        assert [row[0] for row in csv.reader(lines)][1:] == ["none", "lead"]
    assert "lead-100 minus none-100" in (tmp_path / "out/scores-tests.csv").read_text()
    assert "first-sentence" in printed
