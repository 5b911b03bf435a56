"""Gap sentences and summaries as SeqIO tasks."""

import json
import os
import subprocess
import sys

import pytest
import seqio
import tensorflow_datasets as tfds

import verbalize
from verbalize.tasks import TaskData, documents_in, register_documents, register_summaries
from verbalize.tasks.summaries import PUBLISHED
from verbalize.text.sentences import sentences_in
from verbalize.training.pretraining import Rounds

LENGTHS = {"inputs": 512, "targets": 512}


def text(number):
    return f"Cafe {number} is new. It has seats. The seats of cafe {number} are new. Come in."


@pytest.fixture
def corpus(file, tiny_base, tmp_path, monkeypatch):
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    monkeypatch.setattr(seqio.utils, "_TFDS_DATA_DIR_OVERRIDE", str(tmp_path / "tfds"))
    for registry in seqio.TaskRegistry, seqio.MixtureRegistry:
        monkeypatch.setattr(registry, "_REGISTRY", dict(registry._REGISTRY))
    return lambda size: file(f"{size}.jsonl", "\n".join(json.dumps(text(n)) for n in range(size)))


def pairs_in(task, split="train", **options):
    display = task.output_features["inputs"].vocabulary.lossless.display
    dataset = task.get_dataset(LENGTHS, split, shuffle=False, **options).as_numpy_iterator()
    return sorted((display(e["inputs"]), e["targets_pretokenized"].decode()) for e in dataset)


def test_a_task_has_the_pairs_of_the_built_in_pipeline(corpus, tiny_base):
    data, settings = corpus(20), {"model": tiny_base, "gaps": "ind_orig", "gaps_left": 0}
    task = register_documents("mine", data, **settings)
    shown = verbalize.inspect(data, show=99, **settings).examples
    halves = (pairs_in(task, shard_info=seqio.ShardInfo(n, 2)) for n in range(2))
    assert sorted(pair for half in halves for pair in half) == sorted(
        map(tuple, map(dict.values, shown))
    )
    assert len(shown) == 18 and len(pairs_in(task, "validation")) == 2
    assert verbalize.inspect(TaskData("mine"), show=99, model=tiny_base).examples == shown


def test_a_mixture_weights_corpora_by_their_sizes(corpus, tiny_base):
    mixture = register_documents("both", {"a": corpus(10), "b": corpus(30)}, model=tiny_base)
    assert [mixture.get_rate(task) for task in mixture.tasks] == [10, 30]


def test_a_task_of_summaries_keeps_whole_sentences(corpus, file, tiny_base):
    rows = ({"article": text(n), "highlights": "New. " * 20} for n in range(3))
    task = register_summaries("mine", file("a.json", json.dumps(list(rows))), model=tiny_base)
    (found,) = task.get_dataset({"inputs": 32, "targets": 16}, "validation").as_numpy_iterator()
    decode, whole = task.output_features["inputs"].vocabulary.decode, found["values"][0].decode()
    assert 0 < (left_out := found["left_out"][0]) < 4 and found["targets"][-1] == 1
    assert decode(found["inputs"]) == " ".join(sentences_in(whole)[:-left_out])


@pytest.mark.slow
def test_the_papers_data_sets_have_these_features(corpus):
    for name, document, summary, _ in PUBLISHED.values():
        assert tfds.builder(name).info.supervised_keys == (document, summary)


@pytest.mark.slow
def test_prepared_documents_are_streamed_from_any_place(corpus, tmp_path):
    class WebPages(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = tfds.features.FeaturesDict({"text": tfds.features.Text()})
            return tfds.core.DatasetInfo(builder=self, features=features)

        def _split_generators(self, manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            return ((number, {"text": text(number)}) for number in range(30))

    in_three = tfds.download.DownloadConfig(num_shards=3, try_download_gcs=False)
    WebPages(data_dir=tmp_path / "tfds").download_and_prepare(download_config=in_three)
    rounds = Rounds(documents_in("tfds:web_pages").shards("train"), 0)
    whole = rounds.taken(0, 30)
    assert sorted(each.text for each in whole) == sorted(map(text, range(30)))
    assert rounds.taken(13, 12) == whole[13:25]


@pytest.mark.slow
def test_gaps_cached_on_beam_are_the_same(corpus, tiny_base, file, tmp_path):
    arguments = f"'mine', '{corpus(20)}', model='{tiny_base}', gaps_left=0, masked_words=0.15"
    file("mine.py", f"import verbalize.tasks\nverbalize.tasks.register_documents({arguments})")
    options = ["--module_import=mine", "--tasks=mine", f"--output_cache_dir={tmp_path}"]
    command = [sys.executable, "-m", "seqio.scripts.cache_tasks_main", *options]
    command.append("--pipeline_options=--runner=FnApiRunner")
    subprocess.run(command, env=os.environ | {"PYTHONPATH": tmp_path}, check=True)
    seqio.add_global_cache_dirs([str(tmp_path)])
    task = register_documents("mine", corpus(20), model=tiny_base, gaps_left=0, masked_words=0.15)
    assert pairs_in(task, use_cached=True) == pairs_in(task) != []
