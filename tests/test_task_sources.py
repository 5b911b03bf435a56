"""TensorFlow Datasets, prepared here by their own builders, and SeqIO's cache on Beam."""

import gzip
import json
import os
import subprocess
import sys
from itertools import islice
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import seqio
import tensorflow_datasets as tfds

import verbalize
from verbalize.errors import DataError, SettingError
from verbalize.tasks.records import Tfds


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """Runs a builder on local files in place of its download."""
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    monkeypatch.setattr(seqio.utils, "_TFDS_DATA_DIR_OVERRIDE", str(tmp_path / "tfds"))

    def prepare(name, downloaded):
        monkeypatch.setattr(
            tfds.download.DownloadManager, "download_and_extract", lambda *_: downloaded()
        )
        return Tfds(name)

    return prepare


def pairs(examples):
    return sorted((e.facts, text, e.tags["subset"]) for e in examples for text in e.references)


@pytest.mark.slow
def test_web_nlg_holds_the_2017_release(prepare, real_data, tmp_path, register, t5_vocabulary):
    (tmp_path / "webnlg-dataset-master").symlink_to(real_data / "webnlg")
    records = prepare("web_nlg", lambda: tmp_path)
    splits = {"train": records.corpus.train, "dev": records.corpus.dev}
    for split, examples in (splits | {"test": records.test_examples()}).items():
        assert pairs(examples) == pairs(verbalize.read(f"webnlg-2017:{split}").examples)
    task = verbalize.tasks.register("from_tfds", "tfds:web_nlg")
    assert len(list(task.get_dataset(None, "test_unseen", shuffle=False))) == 891


def test_tfds_and_the_task_have_the_same_snli(prepare, real_data, tmp_path, t5_vocabulary):
    (tmp_path / "snli_1.0").mkdir()
    for split, name in ("train", "train_first1024"), ("dev", "dev"), ("test", "test"):
        with gzip.open(real_data / f"snli/snli_1.0_{name}.jsonl.gz") as lines:
            columns = "gold_label", "sentence1", "sentence2"
            rows = [[row[each] for each in columns] for row in map(json.loads, islice(lines, 300))]
        text = "\n".join(map("\t".join, [columns, *rows]))
        (tmp_path / f"snli_1.0/snli_1.0_{split}.txt").write_text(text)
    records = prepare("snli", lambda: tmp_path)
    for split, examples in ("train", records.corpus.train), ("test", records.test_examples()):
        ours = verbalize.read(tmp_path / "snli_1.0", split=split).examples
        assert {e.facts: set(e.references) for e in examples} == {
            e.facts: set(e.references) for e in ours
        }
    task = seqio.get_mixture_or_task("verbalize_snli_entailment")
    first = next(task.get_dataset(None, "test", shuffle=False).as_numpy_iterator())
    assert t5_vocabulary.decode(first["inputs"]) == rows[0][1]
    assert t5_vocabulary.decode(first["targets"]) == rows[1][2]


def test_gem_holds_release_3_in_its_order(prepare, real_data, tmp_path):
    release, files = real_data / "webnlg/release_v3.0/en", {"challenge_set": str(tmp_path)}
    sources = {
        "train": release / "train/2triples/Airport.xml",
        "validation": release / "dev/3triples/Airport.xml",
        "test": release / "test/rdf-to-text-generation-test-data-with-refs-en.xml",
    }
    for split, source in sources.items():
        values = [
            {
                "input": [triple.text for triple in entry.iter("mtriple")],
                "target": [lex.text for lex in entry.iter("lex")],
                "category": entry.get("category"),
                "webnlg-id": f"{split}/{entry.get('eid')}",
            }
            for entry in ElementTree.parse(source).iter("entry")
        ]
        files[split] = tmp_path / f"{split}.json"
        files[split].write_text(json.dumps({"values": values}))
    (tmp_path / "web_nlg_en").mkdir()
    unused = dict.fromkeys(["gem_id", "category", "webnlg_id", "target"], "")
    for name in [
        *("train_web_nlg_en_RandomSample500", "validation_web_nlg_en_RandomSample500"),
        *("test_web_nlg_en_ScrambleInputStructure500", "test_web_nlg_en_replace_numbers_500"),
    ]:
        challenge = [unused | {"input": [], "references": []}]
        (tmp_path / f"web_nlg_en/{name}.json").write_text(json.dumps(challenge))
    records = prepare("gem/web_nlg_en", lambda: files)
    found = records.corpus.train, records.corpus.dev, records.test_examples()
    for examples, source in zip(found, sources.values(), strict=True):
        expected = verbalize.read(source).examples
        assert [(e.facts, e.references, e.tags) for e in examples] == [
            (e.facts, e.references, e.tags) for e in expected
        ]


def test_a_data_set_that_cannot_be_had_is_explained(prepare):
    with pytest.raises(DataError, match=r"could not give web_nlg:0\.1\.0.*TFDS_DATA_DIR"):
        prepare("web_nlg", lambda: SimpleNamespace().download).test_examples()
    with pytest.raises(SettingError, match="Choose from: web_nlg, gem/web_nlg_en"):
        Tfds("mnist")


@pytest.mark.slow
def test_tasks_cached_on_beam_give_the_same_examples(register, cafes, tiny_run, tmp_path):
    orders = "shuffled", "shuffled_each_epoch"
    (tmp_path / "cafe_tasks.py").write_text(
        f"import verbalize.tasks\nfor order in {orders}:\n"
        f"    verbalize.tasks.register(order, '{cafes}', model='{tiny_run.folder}', order=order)\n"
    )
    options = ["--module_import=cafe_tasks", f"--tasks={','.join(orders)}"]
    options += [f"--output_cache_dir={tmp_path}", "--pipeline_options=--runner=FnApiRunner"]
    command = [sys.executable, "-m", "seqio.scripts.cache_tasks_main", *options]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": tmp_path}, check=True)
    seqio.add_global_cache_dirs([str(tmp_path)])

    def examples(task, split, use_cached):
        dataset = task.get_dataset(None, split, use_cached, shuffle=False).as_numpy_iterator()
        arranged = list if task.name == "shuffled" else sorted
        return sorted(
            (arranged(e["inputs"]), list(e["targets"]), *e["references"]) for e in dataset
        )

    for task in (register(order, order=order) for order in orders):
        for split in task.splits:
            assert examples(task, split, True) == examples(task, split, False)
