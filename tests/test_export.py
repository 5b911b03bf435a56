import ctranslate2
import jax
import numpy as np
import pytest
import transformers

import verbalize
from verbalize.errors import ModelError
from verbalize.models.loading import load_model
from verbalize.models.locating import load_vocabulary


def test_transformers_writes_our_texts_from_an_exported_folder(tiny_run, cafes, tmp_path):
    folder = verbalize.export(tiny_run.folder, tmp_path / "out")
    rows = cafes.with_name("new-cafes.csv")
    inputs = [each["input"] for each in verbalize.inspect(rows, model=tiny_run.folder).examples]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    ids = model.generate(**tokenizer(inputs, padding=True, return_tensors="pt"))
    ours = verbalize.load(tiny_run.folder, "float32").generate(rows, revise=False)
    assert tokenizer.batch_decode(ids, skip_special_tokens=True) == [each.text for each in ours]


def test_ctranslate2_writes_our_texts_from_an_exported_folder(tiny_run, tmp_path):
    folder = verbalize.export(tiny_run.folder, tmp_path / "out")
    examples = [example for example, _ in tiny_run.held_out]
    generator = verbalize.load(tiny_run.folder, "float32")
    ours = generator.generate(examples, verbalize.Beam(1), revise=False)
    shown = verbalize.inspect(examples, model=tiny_run.folder, show=len(examples)).examples
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(each["input"])) for each in shown]
    converted = ctranslate2.converters.TransformersConverter(folder).convert(str(tmp_path / "ct"))
    search = {"beam_size": 1, "max_decoding_length": generator.usage.max_output_tokens}
    results = ctranslate2.Translator(converted).translate_batch(sources, **search)
    texts = [tokenizer.convert_tokens_to_string(each.hypotheses[0]) for each in results]
    assert texts == [each.text for each in ours]


def test_an_exported_untied_model_and_its_tokenizer_lose_nothing(tmp_path):
    folder = verbalize.export("google/flan-t5-small", tmp_path / "out")
    original, again = load_model("google/flan-t5-small"), load_model(folder)
    assert (again.config, again.fingerprint()) == (original.config, original.fingerprint())
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    head = original.params["decoder"]["logits_dense"]["kernel"]
    np.testing.assert_array_equal(theirs.lm_head.weight.detach().T, head)
    assert not theirs.config.scale_decoder_outputs
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    text = "Tromsøya −3 °C, 10⁶  {x} 007 東京\n"
    assert tokenizer(text).input_ids == [*original.vocabulary.encode(text), 1]
    assert tokenizer.decode(tokenizer(text).input_ids, skip_special_tokens=True) == text


def test_a_t5x_checkpoint_is_read_back(tiny_base, tiny_model, tmp_path, run):
    assert run("export", tiny_base, "--out", tmp_path / "out", "--format", "t5x")[0] == 0
    moved = (tmp_path / "out/checkpoint_0").rename(tmp_path / "checkpoint_0")
    with pytest.raises(ModelError, match="BASE_MODEL"):
        load_model(moved)
    (tmp_path / "config.gin").write_text(
        f"BASE_MODEL = \\\n    ('{tiny_base.parent}/'\n     '{tiny_base.name}')\n"
    )
    jax.tree.map(np.testing.assert_array_equal, load_model(moved).params, tiny_model.params)
    assert load_vocabulary(moved).serialized == tiny_model.vocabulary.serialized


def test_export_overwrites_nothing(tiny_base):
    with pytest.raises(ModelError, match="not an empty folder"):
        verbalize.export(tiny_base, tiny_base)
