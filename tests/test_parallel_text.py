import pytest

import verbalize
from verbalize import Columns
from verbalize.errors import DataError
from verbalize.records.reading import splits_of


def pairs(data, *columns, **options):
    examples = verbalize.read(data, Columns(*columns), **options).examples
    return [(each.facts[0].value, *each.references) for each in examples]


def test_the_published_sets_have_their_sizes(real_data):
    assert [len(pairs(f"enja:{split}")) for split in ("dev", "test")] == [500, 500]
    assert pairs(real_data / "enja", "ja", "en") == pairs("enja")
    assert pairs("enja", "en", "ja") == [pair[::-1] for pair in pairs("enja")]
    assert [len(pair) for pair in pairs("asset")] == [11] * 359
    assert splits_of("asset") == ["dev", "test"]


def test_gyafc_is_read_in_both_directions(file, tmp_path):
    contents = {"train/informal": "hi", "train/formal": "Hello.", "tune/informal": "yo\nyo"}
    contents |= {"tune/formal": "Good day.", "tune/informal.ref0": "hey"}
    contents |= {"tune/formal.ref0": "Hello.\nHi.", "tune/formal.ref1": "Greetings.\n."}
    for name, content in (contents | {"model_outputs/formal.nmt": "Hm."}).items():
        file(name, content)
    assert splits_of(tmp_path) == ["train", "dev"]
    assert pairs(tmp_path, split="train") == [("hi", "Hello.")]
    assert pairs(f"{tmp_path}:dev") == [("yo", "Hello.", "Greetings."), ("yo", "Hi.", ".")]
    assert pairs(f"{tmp_path}:dev", "informal", "formal") == [("Good day.", "hey")]


@pytest.mark.parametrize("name", ["test.{}", "Test_{}.txt", "test/{}"])
def test_line_ends_and_empty_lines_change_nothing(file, tmp_path, name):
    file(name.format("EN"), "\ufeffa\u2028b\r\n\r\nc\r\n\r\n")
    file(name.format("de"), "x\n\ny")
    assert pairs(tmp_path, "de", "en") == [("a\u2028b", "x"), ("c", "y")]


def test_a_model_knows_a_file_of_its_source_side(file):
    assert pairs(file("new.en", "a\nb\n"), trained=Columns("de", "en")) == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("source", "sides", "message"),
    [
        ("a\n", ("de", "en"), "has 1 lines, but .*train.de has 2"),
        ("\na\n", ("de", "en"), "line 1 is empty"),
        ("a\nb\n", (), "--input and --target. They may be: de, en"),
        ("a\nb\n", (None, "en"), "Name their side with --target"),
    ],
)
def test_bad_parallel_text_is_explained(file, tmp_path, source, sides, message):
    file("train.en", source), file("train.de", "x\ny\n")
    with pytest.raises(DataError, match=message):
        verbalize.read(tmp_path, Columns(*sides)).require_references()
