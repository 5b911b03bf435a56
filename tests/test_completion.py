"""Finishing sentences about a table, with a tiny model that was trained for it."""

import json
from dataclasses import replace

import jax
import numpy as np
import pytest
import seqio

import verbalize
import verbalize.tasks
from verbalize import Beam, Generator
from verbalize.decoding import engine
from verbalize.errors import DataError, ModelError
from verbalize.methods.batches import collate
from verbalize.methods.pairs import pairs_of
from verbalize.models.loading import load_model
from verbalize.tasks.t5x_model import T5XModel


@pytest.fixture(scope="module")
def generator(table_run):
    return verbalize.load(table_run.folder, "float32")


@pytest.fixture(scope="module")
def known(table_sentences):
    return verbalize.read(table_sentences).examples


def test_it_learns_to_read_the_row_that_the_prefix_names(table_run):
    examples, texts = zip(*table_run.held_out, strict=True)
    assert verbalize.score(texts, examples, metrics="fact_coverage").scores["fact_coverage"] > 60


def test_the_command_gives_continuations_with_their_cells(run, table_run, known, file):
    (name, city), (other, elsewhere) = ([c.value for c in known[0].table.rows[n]] for n in (1, 2))
    table = file("t.csv", f"Cafes\n\nname;city\n{other};{elsewhere}\n{name};{city}\n")
    prefix = f"{name} is a cafe in {city[:2]}"
    status, printed, _ = run("complete", table_run.folder, table, "--prefix", prefix, "--n-best=2")
    line = json.loads(printed)
    assert (status, line["text"], line["continuation"]) == (
        0,
        f"{prefix}{city[2:]}.",
        f"{city[2:]}.",
    )
    assert line["cells"] == [{"row": 2, "column": 2, "header": "city", "value": city}]
    assert (line["missing"], line["rows_left_out"], len(line["alternatives"])) == ([], 0, 1)


def test_any_prefix_is_kept_and_the_table_is_encoded_once(generator, known, monkeypatch):
    calls, remember = [], engine._remember
    generator.complete(known[3].table)
    monkeypatch.setattr(engine, "_remember", lambda *given: calls.append(1) or remember(*given))
    for prefix in "", " ", "WELL,  “So”\t", "東京", "x" * 40, known[0].references[0][:3]:
        assert generator.complete(known[6].table, prefix).text.startswith(prefix)
    assert len(calls) == 1


def test_a_continuation_does_not_depend_on_its_batch(generator, known, few_rows, monkeypatch):
    monkeypatch.setattr(engine, "_LONG_SOURCE", 1)
    examples = [replace(e, prefix=e.references[0][: 2 * n]) for n, e in enumerate(known[:13])]
    alone = [generator.complete(each.table, each.prefix, Beam(2)) for each in examples]
    together = generator.generate(examples, Beam(2))
    assert [each.text for each in together] == [each.text for each in alone]
    assert [each.score for each in together] == pytest.approx([o.score for o in alone], abs=1e-4)


def test_a_model_of_lower_case_gives_copied_words_the_cells_capitals(table_run, known):
    model = load_model(table_run.folder)
    usage = replace(model.usage, method=replace(model.usage.method, lower_case=True))
    table = verbalize.Table.of_rows([["name", "city"], ["Mill", "CAFE"]])
    output = Generator(replace(model, usage=usage), "float32").complete(table, "MILL is a C")
    assert output.text.startswith("MILL is a CAFE")


def test_a_model_of_the_other_kind_is_refused(generator, tiny_run, table_run, known, tmp_path):
    with pytest.raises(DataError, match="reads facts"):
        verbalize.load(tiny_run.folder).complete(known[0].table)
    with pytest.raises(DataError, match="reads tables"):
        generator.generate([{"name": "Mill"}])
    with pytest.raises(ModelError, match="--format t5x"):
        verbalize.export(table_run.folder, tmp_path / "out")


def test_a_task_gives_t5x_our_batches_and_our_texts(
    register, table_sentences, table_run, generator
):
    task = verbalize.tasks.register_tables("tables", table_sentences, model=table_run.folder)
    corpus, lengths = task.source.records.corpus, {"inputs": 256, "targets": 96}
    ours = load_model(table_run.folder)
    model = T5XModel(str(table_run.folder), "", precision="float32", input="cells", task="tables")

    dataset = task.get_dataset(lengths, "train", shuffle=False).take(2)
    packed = next(model.FEATURE_CONVERTER_CLS(pack=True)(dataset, lengths).as_numpy_iterator())
    features = list(map(ours.featurizer(256, 96), pairs_of(corpus.train[:2])))
    for name, array in collate([features], (256, 96), 1).items():
        real = packed[f"{name[:7]}_segment_ids"] > 0
        np.testing.assert_array_equal(packed[name][real], array[0][real], name)

    def predict(dataset):
        places, batch = next(dataset.batch(100).as_numpy_iterator())
        return list(
            zip(places, jax.jit(model.predict_batch)(ours.params, batch).tolist(), strict=True)
        )

    converter = model.FEATURE_CONVERTER_CLS(pack=False)
    evaluator = seqio.Evaluator("tables", converter, "validation", sequence_length=lengths)
    scores, _ = evaluator.evaluate(compute_metrics=True, predict_fn=predict)
    outputs = generator.generate(corpus.dev, Beam(1), revise=False)
    expected = verbalize.score(outputs, corpus.dev, protocol="twt").scores
    assert scores.result()["tables"].items() <= expected.items()

    seqio.MixtureRegistry.add("mixed", ["tables"], default_rate=1)
    read = verbalize.tasks.TaskData("mixed").corpus(None, verbalize.Recipe())
    drawn, every = ({(e.table, e.prefix) for e in each.train} for each in (read, corpus))
    assert len(drawn) > len(every) / 2  # A mixture draws from an endless shuffle.
    assert drawn <= every
