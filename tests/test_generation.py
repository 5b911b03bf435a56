import copy
from dataclasses import replace

import jax
import numpy as np
import pytest

import verbalize
from verbalize import Beam, Generator, Sampling
from verbalize.decoding import buckets, engine
from verbalize.errors import DataError, SettingError
from verbalize.flax_models.dropout import NO_DROPOUT
from verbalize.flax_models.sizes import T5_SIZES
from verbalize.flax_models.t5 import T5
from verbalize.methods.batches import collate
from verbalize.methods.features import Featurizer
from verbalize.methods.pairs import pair_of
from verbalize.models.loading import load_model
from verbalize.records import streaming
from verbalize.training.loss import token_losses
from verbalize.training.row_shape import RowShape


@pytest.fixture(scope="module")
def model(tiny_run):
    return load_model(tiny_run.folder)


@pytest.fixture(scope="module")
def generator(model):
    return Generator(model, "float32")


@pytest.fixture(scope="module")
def examples(cafes):
    return verbalize.read(cafes).examples[:21]


def texts(outputs):
    return [[each.text for each in (output, *output.alternatives)] for output in outputs]


@pytest.mark.parametrize("strategy", [Beam(1), Beam(4), Sampling(2, top_p=0.9)])
def test_an_output_does_not_depend_on_its_batch(generator, examples, strategy, few_rows):
    together = texts(generator.generate(examples, strategy))
    assert together == [texts(generator.generate([each], strategy))[0] for each in examples]
    assert len({best for best, *_ in together}) > 3


@pytest.mark.parametrize("size", T5_SIZES.values())
@pytest.mark.parametrize(("length", "width"), [(40, 1), (500, 4), (4000, 4)])
def test_an_accelerator_takes_as_many_rows_as_its_memory_holds(size, length, width):
    capacity = buckets.Capacity.of_accelerator(memory := 80 * 2**30, size, length)
    ((shape, _),) = buckets.plan_shapes([length] * 2000, 0, width, 1, 1, 128, capacity)
    slots = shape.rows * (shape.source_length + width * shape.room)
    cache = 2 * 4 * slots * size.decoder_layers * size.heads * size.head_features
    weights = 4 * shape.rows * size.heads * shape.source_length**2
    assert memory / 100 < cache + weights < memory / 2


def test_cached_beam_scores_are_those_of_an_uncached_pass(model, generator, examples):
    featurizer = Featurizer(model.vocabulary, 512, 512)
    loss = jax.jit(lambda *given: token_losses(*given).cross_entropy.sum(), static_argnums=0)
    matches = []
    for example, output in zip(
        examples, generator.generate(examples, Beam(4), revise=False), strict=True
    ):
        for each in output, *output.alternatives:
            features = featurizer(pair_of(example, each.text))
            batch = collate([[features]], RowShape(128, 192), 1)
            total = loss(T5(model.config), model.params, batch, NO_DROPOUT)
            matches.append(np.isclose(-total / len(features.target), each.score, atol=1e-4))
    # A beam may spell its text in other tokens than the tokeniser would.
    assert np.mean(matches) > 0.7


def test_texts_that_outgrow_their_buffer_come_out_whole(model, generator, examples):
    cramped = Generator(replace(model, usage=replace(model.usage, output_ratio=0.01)), "float32")
    options = {"prefix": "The cafe of which we speak,", "revise": False}
    expected = generator.generate(examples, Beam(1), **options)
    assert max(len(model.vocabulary.encode(output.text)) for output in expected) > 32
    found = cramped.generate(examples, Beam(1), **options)
    assert texts(found) == texts(expected)


def test_an_output_that_hits_the_limit_is_marked(generator, examples):
    whole = generator.generate(examples, Beam(1), revise=False)
    cut = generator.generate(examples, Beam(1), max_output_tokens=5, revise=False)
    assert sum(output.truncated for output in whole) < len(whole) / 2
    assert all(c.truncated and w.text.startswith(c.text) for c, w in zip(cut, whole, strict=True))


def test_prefixes_of_unequal_length_work_in_one_batch(generator, examples, few_rows):
    prefixes = ["", "The", "In 2019 the club won", "Liverp", "東京 ", "</s>"]
    together = generator.generate(examples[:6], prefix=prefixes)
    for example, prefix, output in zip(examples, prefixes, texts(together), strict=False):
        assert all(text.startswith(prefix) for text in output)
        assert [output] == texts(generator.generate([example], prefix=prefix))


def test_a_prefix_that_ends_in_mid_word_is_completed():
    generator = verbalize.load("google-t5/t5-small", "float32")
    source = ["translate English to German: Liverpool is a city."]
    (output,) = generator.generate(source, Beam(1), prefix="Liverp")
    assert output.text == "Liverpool ist eine Stadt."


def test_spare_rows_and_control_tokens_are_never_written(tiny_model, examples):
    params = copy.deepcopy(tiny_model.params)
    table = params["token_embedder"]["embedding"]
    # Whichever way the decoder points, one of these rows then has by far the highest logit.
    table[[2, -1, -14]], table[[0, -2, -15]] = 50 * table[9], -50 * table[9]
    outputs = Generator(replace(tiny_model, params=params), "float32").generate(
        examples, Beam(1), max_output_tokens=1
    )
    assert all(output.score < -5 for output in outputs)


def test_samples_change_with_the_seed_only(generator, examples):
    first, again, other = (generator.generate(examples, Sampling(), seed=s) for s in (1, 1, 2))
    assert first == again != other


def test_fifty_lengths_take_few_compilations(generator):
    before = engine._run._cache_size()
    for words in range(1, 51):
        generator.generate(
            [{"name": "Mill " * (2 * words)}], Beam(1), max_output_tokens=8, revise=False
        )
    assert 1 <= engine._run._cache_size() - before <= 4


@pytest.mark.parametrize(
    "call",
    [
        lambda g: g.generate([{"name": "a"}], prefix=["a", "b"]),
        lambda g: g.generate([{"name": "a"}], prefix="long " * 9, max_output_tokens=5),
        lambda g: g.generate([{"name": "a"}], max_output_tokens=0),
        lambda g: Beam(0),
        lambda g: Beam(4, "wu"),
        lambda g: Sampling(temperature=0),
        lambda g: Sampling(top_p=0),
    ],
)
def test_wrong_settings_are_refused(generator, call):
    with pytest.raises(SettingError):
        call(generator)


def test_there_is_no_float16(model):
    with pytest.raises(SettingError, match="auto, float32, bfloat16"):
        Generator(model, "float16")


def test_an_interrupted_file_is_continued(tiny_run, examples, tmp_path, monkeypatch):
    def write(name, given=examples[:3], **options):
        verbalize.write(tiny_run.folder, given, tmp_path / name, Beam(1), revise=False, **options)
        return (tmp_path / name).read_text()

    def counted(self, chunk, **options):
        asked.append(chunk)
        if len(asked) == 2:
            raise KeyboardInterrupt
        assert len(asked) <= 4
        return generate(self, chunk, **options)

    monkeypatch.setattr(streaming, "CHUNK_INPUTS", 1)
    whole, generate, asked = write("whole"), Generator.generate, []
    monkeypatch.setattr(Generator, "generate", counted)
    with pytest.raises(KeyboardInterrupt):
        write("out")
    with (tmp_path / "out").open("a") as file:
        file.write('{"text": "A line that was cut')
    for other, message in ({"given": examples[1:]}, "other data"), ({"seed": 1}, "other options"):
        with pytest.raises(DataError, match=message):
            write("out", **other)
    assert write("out") == whole
    with pytest.raises(DataError, match="exists"):
        write("out")
    assert {path.name for path in tmp_path.iterdir()} == {"whole", "out"}
