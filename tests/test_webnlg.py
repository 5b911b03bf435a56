import shutil
from dataclasses import replace

import pytest

from verbalize import Fact, read
from verbalize.errors import DataError
from verbalize.records import catalog

ENTRY = """<benchmark><entries><entry category="Artist" eid="Id1" size="1">
<originaltripleset><otriple>not | this | one</otriple></originaltripleset>
<modifiedtripleset><mtriple>Agustín_Barboza | associatedBand | "Trío (band)"</mtriple>
</modifiedtripleset><lex>One.</lex><lex>Two.</lex></entry></entries></benchmark>"""


def test_an_entry_gives_plain_names_all_texts_and_its_category(file):
    (example,) = read(file("a.xml", ENTRY)).examples
    assert example.facts == (Fact("Agustín Barboza", "associated band", "Trío (band)"),)
    assert example.references == ("One.", "Two.")
    assert example.tags == {"category": "Artist", "subset": "unseen"}


@pytest.mark.parametrize(
    ("name", "inputs", "pairs", "unseen"),
    [
        ("webnlg-2017:train", 6940, 18102, 0),
        ("webnlg-2017:dev", 872, 2268, 0),
        ("webnlg-2017", 1862, 4928, 891),
        ("webnlg-3.0:train", 13211, 35426, 0),
        ("webnlg-3.0:dev", 1667, 4464, 0),
        ("webnlg-3.0:test", 1779, 5150, 813),
    ],
)
def test_the_releases_have_their_published_sizes(real_data, name, inputs, pairs, unseen):
    examples = read(name).examples
    assert len(examples) == inputs
    assert sum(len(example.references) for example in examples) == pairs
    assert sum(example.tags["subset"] == "unseen" for example in examples) == unseen


def test_the_overlapping_test_files_are_read_once(real_data):
    assert len(read(real_data / "webnlg/webnlg_challenge_2017/test").examples) == 1862
    assert len(read(real_data / "webnlg/release_v3.0", split="train").examples) == 13211


@pytest.fixture
def published(file, tmp_path, monkeypatch):
    """A release whose publisher is a local archive."""
    source = file("site/top/release/test/a.xml", ENTRY)
    archive = tmp_path / "release.zip"
    splits = {"test": (1, catalog.fingerprint(read(source).examples))}
    file("site/top/release/train/a.xml", ENTRY)
    shutil.make_archive(tmp_path / "release", "zip", tmp_path / "site")
    release = catalog.Release(archive.as_uri(), "demo", "release", splits)
    monkeypatch.setitem(catalog.RELEASES, "demo", release)
    monkeypatch.setattr(catalog, "user_cache_path", lambda name: tmp_path / "cache")
    return archive


def test_a_known_name_is_downloaded_once(published):
    first = read("demo").examples
    published.unlink()
    assert read("demo").examples == first


def test_a_failed_download_says_what_to_do(published):
    published.write_bytes(b"<html>")
    with pytest.raises(DataError, match="set VERBALIZE_DATA"):
        read("demo")


def test_data_that_differs_from_the_release_is_refused(published, monkeypatch):
    other = replace(catalog.RELEASES["demo"], splits={"test": (1, "0")})
    monkeypatch.setitem(catalog.RELEASES, "demo", other)
    with pytest.raises(DataError, match="differs from the release"):
        read("demo")
