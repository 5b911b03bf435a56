import io
import json
import logging
import os
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
from flax.traverse_util import unflatten_dict
from hypothesis import settings

import verbalize
from verbalize.cli.main import main
from verbalize.decoding.buckets import Capacity
from verbalize.decoding.engine import Engine
from verbalize.flax_models.t5 import T5Config
from verbalize.models.folder import save_model
from verbalize.models.locating import load_vocabulary
from verbalize.models.model import Model
from verbalize.models.tensors import slots_of
from verbalize.text.sentence_pieces import SentencePieces

# Or TensorFlow and JAX may ask a cloud's metadata service where they are.
os.environ |= {"NO_GCE_CHECK": "true", "TPU_SKIP_MDS_QUERY": "1"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def cafes():
    return EXAMPLES / "cafes.csv"


@pytest.fixture(scope="session")
def real_data():
    if not Path(os.environ.get("VERBALIZE_DATA", "unset"), "webnlg").is_dir():
        pytest.skip("VERBALIZE_DATA names no folder with the real data sets.")
    return Path(os.environ["VERBALIZE_DATA"])


@pytest.fixture(scope="session")
def t5_vocabulary():
    return load_vocabulary("google-t5/t5-small")


@pytest.fixture(scope="session")
def tiny_spiece(cafes):
    """A SentencePiece model with T5's layout and its lossy normalisation."""
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(cafes.read_text().replace(",", " ").splitlines()),
        model_writer=written,
        vocab_size=240,
        num_threads=1,
        minloglevel=2,
        **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
    )
    return written.getvalue()


@pytest.fixture(scope="session")
def tiny_model(tiny_spiece):
    """Random weights, and a few spare rows, as T5 has."""
    vocabulary = SentencePieces.lossless(tiny_spiece)
    config = T5Config(len(vocabulary) + 13, 48, 2, 16, 128, encoder_layers=1, decoder_layers=1)
    rng = np.random.default_rng(0)
    params = {}
    for path, (shape, _) in slots_of(config).items():
        scale = shape[0] ** -0.5 if path.endswith("kernel") else 1
        scale *= 0.25 if "query" in path else 1
        values = np.ones(shape) if path.endswith("scale") else rng.normal(0, scale, shape)
        params[path] = values.astype(np.float32)
    return Model(config, unflatten_dict(params, sep="/"), vocabulary)


@pytest.fixture(scope="session")
def tiny_base(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    save_model(tiny_model, folder)
    return folder


@pytest.fixture(scope="session")
def tiny_run(tiny_base, cafes, tmp_path_factory):
    """Trained until it writes sentences of varied length that end."""
    out = tmp_path_factory.mktemp("run")
    settings = {"learning_rate": 0.03, "substitution": 0, "dropout_rate": 0, "min_eval_steps": 1000}
    return verbalize.train(cafes, out, model=str(tiny_base), steps=300, **settings)


@pytest.fixture
def few_rows(monkeypatch):
    """So that a search's rows are refilled in its course."""
    monkeypatch.setattr(Engine, "_capacity", lambda *given: Capacity(rows=8, intake=2))


@pytest.fixture
def register(cafes, tiny_run):
    """Registers the example file as a task. SeqIO's registries are restored after the test."""
    import seqio

    import verbalize.tasks

    def register(name="cafes", **options):
        return verbalize.tasks.register(name, cafes, model=tiny_run.folder, **options)

    before = {each: set(each.names()) for each in (seqio.TaskRegistry, seqio.MixtureRegistry)}
    yield register
    for registry, names in before.items():
        for name in set(registry.names()) - names:
            registry.remove(name)


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the command line in this process; returns its status, output and messages."""

    for setting in "handlers", "propagate", "level":  # Restored after the test.
        log = logging.getLogger("verbalize")
        monkeypatch.setattr(log, setting, getattr(log, setting))

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def leaders():
    rows = "name,year,party", "ada king,1874,green", "bo chen,1878,blue", "cy diaz,1882,green"
    return verbalize.read_table([row.split(",") for row in rows], "springfield leaders")


@pytest.fixture(scope="session")
def table_sentences(cafes, tmp_path_factory):
    """Tables of three cafes, each with a sentence about one."""
    rows = [dict(fact[1:] for fact in each.facts) for each in verbalize.read(cafes).examples]
    rows = [[row["name"], row["city"]] for row in rows if "city" in row][:90]
    records = [
        {
            "table": [["name", "city"], *rows[start : start + 3]],
            "title": "Cafes",
            "text": f"{name} is a cafe in {city}.",
        }
        for start in range(0, len(rows), 3)
        for name, city in rows[start : start + 3]
    ]
    path = tmp_path_factory.mktemp("tables") / "cafes.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.fixture(scope="session")
def table_run(tiny_run, table_sentences, tmp_path_factory):
    settings = {"learning_rate": 0.03, "dropout_rate": 0, "min_eval_steps": 1000}
    out = tmp_path_factory.mktemp("table_run")
    return verbalize.train(table_sentences, out, model=tiny_run.folder, steps=150, **settings)
