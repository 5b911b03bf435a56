import jax
import numpy as np
import pytest
import seqio
import tensorflow as tf

import verbalize
import verbalize.tasks
from verbalize.errors import SettingError
from verbalize.methods.batches import pack
from verbalize.methods.features import Featurizer
from verbalize.methods.pairs import pair_of
from verbalize.models.loading import load_model
from verbalize.tasks.t5x_model import T5XModel
from verbalize.training.corpus import Corpus
from verbalize.training.job import Job
from verbalize.training.layout import Layout
from verbalize.training.learner import Learner

LENGTHS = {"inputs": 128, "targets": 96}


def tokens(task, split="train", **options):
    dataset = task.get_dataset(None, split, shuffle=False, **options).as_numpy_iterator()
    return [(each["inputs"].tolist(), each["targets"].tolist()) for each in dataset]


def job_of(cafes, tiny_run, **settings):
    corpus = Corpus.read(cafes, None, verbalize.Columns(), 0)
    recipe = verbalize.Recipe(substitution=0, **settings)
    return Job.prepare(corpus, load_model(tiny_run.folder), recipe)


@pytest.mark.parametrize("order", ["file", "shuffled"])
def test_a_task_gives_the_tokens_of_the_built_in_pipeline(register, cafes, tiny_run, order):
    task, job = register(order=order), job_of(cafes, tiny_run, order=order, dev_order=order)
    featurizer = Featurizer(job.model.vocabulary, 512, 512)
    ours = [job.stream.varied(job.stream.first, item) for item in range(job.stream.epoch_size)]
    assert tokens(task, num_epochs=2) == [each[:2] for each in ours] * 2
    dev = [featurizer(pair_of(each)).source for each in job.dev]
    assert [source for source, _ in tokens(task, "validation")] == dev


def test_shuffling_each_epoch_follows_the_seed(register):
    task = register(order="shuffled_each_epoch")
    both = tokens(task, num_epochs=2, seed=1)
    assert both == tokens(task, num_epochs=2, seed=1)
    assert both[:144] != both[144:]
    assert [sorted(s) for s, _ in both[:144]] == [sorted(s) for s, _ in both[144:]]


def test_shards_divide_the_data_and_mixtures_join_it(register):
    task, _ = register(), register("other", order="shuffled")
    shards = [tokens(task, shard_info=seqio.ShardInfo(index, 5)) for index in range(5)]
    assert sorted(each for shard in shards for each in shard) == sorted(tokens(task))
    mixture = seqio.Mixture("both", ["cafes", "other"], default_rate=1)
    mixed = mixture.get_dataset(LENGTHS, "train", seed=0).take(200).as_numpy_iterator()
    plain = [source for source, _ in tokens(task)]
    assert 70 < sum(each["inputs"].tolist() in plain for each in mixed) < 150


def test_too_long_an_example_is_an_error_and_not_trimmed(register):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"cafes\.csv, row \d+: \d+ tokens"):
        list(register().get_dataset({"inputs": 10, "targets": 96}, shuffle=False))


def test_the_evaluator_scores_webnlg_against_all_references(real_data, t5_vocabulary):
    unseen = verbalize.read("webnlg-2017").examples[971:]
    outputs = [" ".join(map(" ".join, each.facts)) for each in unseen]
    padded = [[*t5_vocabulary.encode(text), *[0] * 256][:256] for text in outputs]
    converter = seqio.EncDecFeatureConverter(pack=False)
    evaluator = seqio.Evaluator("verbalize_webnlg_default", converter, "test_unseen")
    scores, _ = evaluator.evaluate(
        compute_metrics=True,
        predict_fn=lambda dataset: list(enumerate(padded)),
    )
    assert (
        scores.result()["verbalize_webnlg_default"]
        == verbalize.score(outputs, unseen, metrics="bleu,chrf").scores
    )


def test_any_metrics_serve_the_evaluator(register, tiny_run):
    metrics, (examples, texts) = "ter,cider,parent", zip(*tiny_run.held_out, strict=True)
    task = register(metric_fns=[verbalize.tasks.metric_fn(metrics)])
    ids = [[*task.output_features["targets"].vocabulary.encode(t), *[0] * 200][:200] for t in texts]
    evaluator = seqio.Evaluator("cafes", seqio.EncDecFeatureConverter(pack=False), "validation")
    scores, _ = evaluator.evaluate(compute_metrics=True, predict_fn=lambda _: list(enumerate(ids)))
    assert scores.result()["cafes"] == verbalize.score(texts, examples, metrics=metrics).scores
    assert verbalize.tasks.metric_fn("ter")(["a b"], ["a c"]) == {"ter": 50}


def test_the_t5x_model_refuses_a_task_of_another_vocabulary(tiny_base):
    with pytest.raises(SettingError, match="has another vocabulary"):
        T5XModel(str(tiny_base), "optimizer", task="verbalize_webnlg_default")


def batch_of(task, split, size, packed):
    converter = T5XModel.FEATURE_CONVERTER_CLS(pack=packed)
    dataset = converter(task.get_dataset(LENGTHS, split, shuffle=False).take(size), LENGTHS)
    return next(dataset.batch(size).as_numpy_iterator())


def test_the_t5x_model_keeps_its_contract_and_agrees_with_ours(register, cafes, tiny_run):
    task, job = register(), job_of(cafes, tiny_run, precision="float32", dropout_rate=0)
    model, params = (
        T5XModel(str(tiny_run.folder), "optimizer", precision="float32"),
        job.model.params,
    )
    packed = batch_of(task, "train", 20, packed=True)

    shapes = {name: array.shape for name, array in packed.items()}
    variables = jax.eval_shape(
        lambda key: model.get_initial_variables(key, shapes), jax.random.key(0)
    )
    assert set(variables) == {"params", "params_axes"}
    assert jax.tree.structure(variables["params"]) == jax.tree.structure(params)
    assert model.input_vocabulary == task.output_features["inputs"].vocabulary

    learner = Learner(
        Layout.over(jax.devices(), job.model.config, job.recipe), job.recipe, job.stream.shape, 8
    )
    rows = pack(job.stream.first.plain[:20], job.stream.shape)
    _, ours = learner.step(learner.initial(params), rows, job.stream.shape, 1)
    total, metrics = jax.jit(model.eval_fn)(params, packed)
    assert metrics["loss"].compute() == pytest.approx(float(ours), rel=1e-5)
    assert jax.jit(model.loss_fn)(params, packed, jax.random.key(0))[0] != total
    scores = jax.jit(model.score_batch)(params, batch_of(task, "train", 20, packed=False))
    np.testing.assert_allclose(-scores.sum(), total, rtol=1e-5)

    ids = jax.jit(model.predict_batch)(params, batch_of(task, "validation", 8, packed=False))
    outputs = verbalize.load(tiny_run.folder, "float32").generate(
        job.dev[:8], verbalize.Beam(1), revise=False
    )
    assert list(map(model.output_vocabulary.decode, ids.tolist())) == [o.text for o in outputs]
