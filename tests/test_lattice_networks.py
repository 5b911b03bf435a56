"""Lattice attention beside brute force, and lattices in the trainer, the search and SeqIO."""

import csv
import json
from dataclasses import replace
from itertools import combinations, pairwise

import jax
import numpy as np
import pytest

import verbalize
from verbalize import Beam, Example, Fact, Generator
from verbalize.flax_models.lattice import Lattice, LatticeMask, LatticeSelfAttention
from verbalize.flax_models.networks import network_of
from verbalize.methods.batches import collate
from verbalize.methods.features import Method
from verbalize.methods.lattice.paraphraser import Paraphraser
from verbalize.methods.pairs import pairs_of
from verbalize.models.loading import load_model
from verbalize.models.methods import with_method
from verbalize.models.scratch import config_named, new_model
from verbalize.records.paraphrases import Rule
from verbalize.training.history import Evaluation, History

TEXTS = "the cafe is in Ghent", "a cafe opened", "seats"
EXAMPLES = [Example((Fact("", "", text),), (text.title(),)) for text in TEXTS]
RULES = [Rule("cafe", "coffee house"), Rule("the cafe", "it"), Rule("is in", "lies in")]
TINY = "new:prenorm,features=16,heads=2,mlp_features=16,layers=1"


def lattice_of(edges):
    return Lattice(np.float32(edges)[None], np.eye(len(edges), dtype="f4")[:1])


@pytest.fixture(scope="module")
def worked():
    edges = np.zeros((5, 5))
    edges[[0, 0, 1, 1, 2, 3], [1, 2, 3, 4, 3, 4]] = 0.6, 0.4, 0.5, 0.5, 1, 1
    return lattice_of(edges)


def attention_of(lattice, options):
    sight = jax.jit(LatticeMask.named(options).sight, static_argnums=2)
    weights = np.exp(sight(lattice, np.ones((1, 5), int), 2).bias[0])
    return weights / weights.sum(axis=-1, keepdims=True)


def test_the_worked_example(worked):
    rows = [10, 6, 4, 7, 10], [2, 2, 0, 1, 2], [1, 0, 1, 1, 1], [7, 3, 4, 7, 7], [10, 6, 4, 7, 10]
    expected = np.array([np.divide(row, sum(row)) for row in rows])
    np.testing.assert_allclose(attention_of(worked, "")[0], expected, atol=1e-6)
    assert np.argwhere(attention_of(worked, "binary")[0] == 0).tolist() == [[1, 2], [2, 1]]
    np.testing.assert_allclose(
        attention_of(worked, "directional")[:, 3],
        [[0, 0, 0, 1 / 2, 1 / 2], [7 / 21, 3 / 21, 4 / 21, 7 / 21, 0]],
        atol=1e-6,
    )
    assert np.flatnonzero(attention_of(worked, "neighbours")[0, 2]).tolist() == [0, 2, 3]


@jax.jit
def described(lattice):
    forward = lattice.forward()
    return lattice.positions(), lattice.marginals(), forward, lattice.reversed(forward)


@pytest.mark.parametrize("seed", range(20))
def test_reachability_is_that_of_all_paths(seed):
    rng, size = np.random.default_rng(seed), 7
    edges = np.triu(rng.random((size, size)) * (rng.random((size, size)) < 0.4), 1)
    edges[0, 1:] += 0.1 * ~edges[:, 1:].any(axis=0)
    edges[:-1, -1] += ~edges[:-1].any(axis=1)
    edges[:-1] /= edges[:-1].sum(axis=1, keepdims=True)
    together, longest = np.zeros((size, size)), np.zeros(size)
    for inner in (each for n in range(size) for each in combinations(range(1, size - 1), n)):
        path = [0, *inner, size - 1]
        if chance := np.prod([edges[edge] for edge in pairwise(path)]):
            together[np.ix_(path, path)] += chance
            longest[path] = np.maximum(longest[path], range(len(path)))
    given = together / together.diagonal()[:, None]
    expected = longest, together.diagonal(), np.triu(given), np.tril(given)
    for found, right in zip(described(lattice_of(edges)), expected, strict=True):
        np.testing.assert_allclose(found[0], right, atol=1e-6)


def test_the_module_does_not_mix_rival_words(worked):
    module, x = LatticeSelfAttention(2), np.random.default_rng(0).normal(size=(1, 5, 4))

    @jax.jit
    def attended(x):
        return module.init_with_output(jax.random.key(0), x, worked)[0][0]

    moved = np.abs(attended(x + np.eye(5)[2, :, None]) - attended(x)).sum(axis=-1)
    assert np.flatnonzero(moved == 0).tolist() == [1]


@pytest.fixture(scope="module", params=["t5", "prenorm"])
def plain(request, tiny_model):
    vocabulary = tiny_model.vocabulary
    new = new_model(config_named(TINY)(len(vocabulary)), vocabulary, 0)
    return tiny_model if request.param == "t5" else new


def reading(model, rules):
    paraphraser = Paraphraser.fit(rules, TEXTS)
    return with_method(replace(model, paraphraser=paraphraser), Method("lattice"))


def logits_of(model, *rows):
    """For the first example. All batches have one shape, so that they share a program."""
    features = [list(map(model.featurizer(64, 64), pairs_of(row))) for row in rows]
    return applied(model, collate(features, (64, 64), 1))[: len(features[0][0].target)]


def applied(model, batch, apply=jax.jit(lambda n, p, b: n.apply(p, b), static_argnums=0)):  # noqa: B008
    return np.array(apply(network_of(model.config), {"params": model.params}, batch)[0])


def test_one_path_is_the_plain_model_and_packing_changes_nothing(plain):
    expected = logits_of(plain, EXAMPLES)
    np.testing.assert_allclose(logits_of(reading(plain, []), EXAMPLES), expected, atol=1e-4)
    alone = logits_of(model := reading(plain, RULES), EXAMPLES[:1])
    np.testing.assert_allclose(logits_of(model, EXAMPLES), alone, atol=1e-4)
    assert np.abs(alone - expected).max() > 0.01


def test_dividing_a_node_between_two_copies_changes_nothing(plain):
    model = reading(plain, [])
    model.paraphraser.rules["is"] = {"is": 1.0}
    np.testing.assert_allclose(logits_of(model, EXAMPLES), logits_of(plain, EXAMPLES), atol=1e-4)


def test_the_search_gives_the_score_of_the_whole_pass(tiny_run):
    model, steps = reading(load_model(tiny_run.folder), RULES), 4
    options = {"revise": False, "max_output_tokens": steps}
    (output,) = Generator(model, "float32").generate(EXAMPLES[:1], Beam(1, alpha=0), **options)
    example = replace(EXAMPLES[0], references=(output.text,))
    target = model.featurizer(64, 64)(*pairs_of([example])).target[:steps]
    expected = jax.nn.log_softmax(logits_of(model, [example]))[np.arange(steps), target]
    assert output.score == pytest.approx(float(expected.sum()), abs=1e-3)


def test_the_rate_falls_each_time_a_plateau_has_passed():
    history, shares = History(), []
    recipe = verbalize.Recipe(dev_metric="perplexity", plateau=2, plateau_decay=0.5)
    for step, perplexity in enumerate([9, 8, 8.5, 7, 7.5, 7.5, 7.5, 7.5]):
        history.record(Evaluation(step, {"perplexity": perplexity}, []), recipe)
        shares.append(history.rate_share)
    assert shares == [1, 1, 1, 1, 1, 0.5, 0.5, 0.25]


@pytest.fixture
def parallel(file):
    for split, texts in {"train": TEXTS * 2, "dev": TEXTS, "test": TEXTS}.items():
        file(f"data/{split}.src", "\n".join(texts))
        folder = file(f"data/{split}.tgt", "\n".join(texts).upper()).parent
    return folder, file("rules.tsv", "".join(f"{a}\t{b}\t6\n" for a, b, _ in RULES))


def test_a_dictionary_that_matches_nothing_stops_the_run(run, parallel, file, tmp_path):
    options = "--model", TINY, "--paraphrases", file("other.tsv", "tea\tchai\n")
    status, _, messages = run("train", parallel[0], "--out", tmp_path / "out", *options)
    assert (status, (tmp_path / "out").exists()) == (1, False)
    assert "None of the dictionary's 1 phrases, such as 'tea'" in messages


def test_the_study_leaves_models_that_need_nothing_else(run, parallel, tmp_path):
    (data, rules), out = parallel, tmp_path / "out"
    options = "--model", TINY, f"--gin.PARAPHRASES={rules}", "--gin.PRECISION=float32"
    assert "└ coffee house" in run("inspect", data, *options)[1]
    status, _, messages = run(
        "study", "lattice", "--out", out, "--data", data, "--steps=2", "--only=lattice", *options
    )
    assert status == 0, messages
    with (out / "thresholds.csv").open() as lines:
        assert list(csv.reader(lines))[1][-1] == "66.7"
    assert "2 of the 3 test inputs" in (out / "report.html").read_text()

    rules.unlink()
    model, losses = load_model(out / "models/lattice-0"), []
    for example in verbalize.read(data).examples:
        target = model.featurizer(64, 64)(*pairs_of([example])).target
        losses += [
            *-jax.nn.log_softmax(logits_of(model, [example]))[np.arange(len(target)), target]
        ]
    assert f"dev perplexity {np.exp(np.mean(losses)):.2f}"[:-1] in messages
    printed = run(
        "generate", out / "models/lattice-0", data / "test.src", "--beams=5", "--no-revise"
    )[1]
    (written,) = out.glob("outputs/*")
    ours, theirs = (map(json.loads, t.splitlines()) for t in (printed, written.read_text()))
    assert [each["text"] for each in ours] == [each["text"] for each in theirs]


def test_a_task_has_the_lattices_of_the_built_in_pipeline(register, parallel, tmp_path):
    from verbalize.tasks import TaskData, register_lattices
    from verbalize.tasks.converter import MarkingConverter

    data, recipe = parallel[0], verbalize.Recipe(paraphrases=parallel[1])
    base = verbalize.export(TINY, tmp_path / "base", "t5x", data=data, recipe=recipe)
    task, lengths = register_lattices("mine", data, model=base), {"inputs": 64, "targets": 64}
    dataset = task.get_dataset(lengths, "test", shuffle=False)
    theirs = next(MarkingConverter(pack=False)(dataset, lengths).batch(1).as_numpy_iterator())
    features = load_model(base).featurizer(64, 64)(pairs_of(verbalize.read(data).examples)[0])
    ours = collate([[features]], (64, 64), 1)
    for name in "input_tokens", "strides", "shares", "entries":
        np.testing.assert_array_equal(theirs[f"encoder_{name}"], ours[f"encoder_{name}"])
    shown = verbalize.inspect(TaskData("mine"), model=base, show=9).examples
    assert verbalize.inspect(data, model=base).examples[0] in shown
