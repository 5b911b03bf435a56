"""Data sets known by name: where they are, and what each split must hold."""

import os
import shutil
import tempfile
import urllib.request
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path

from platformdirs import user_cache_path

from verbalize.errors import DataError
from verbalize.progress import progress_bar
from verbalize.records.entailment import Labelled, pooled_split
from verbalize.records.examples import Example, fingerprint

DATA_VARIABLE = "VERBALIZE_DATA"
_WEBNLG = "https://gitlab.com/shimorina/webnlg-dataset/-/archive/master/webnlg-dataset-master.zip"
_TOTTO = "https://storage.googleapis.com/totto-public/totto_data.zip"
_SNLI = "https://nlp.stanford.edu/projects/snli/snli_1.0.zip"
_GITHUB = "https://github.com/{}/archive/HEAD.zip"


@dataclass(frozen=True)
class Release:
    url: str
    """A zip archive with one top folder, which holds `folder`."""
    project: str
    folder: str
    splits: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    """The number of inputs and the fingerprint of each split, if they are pinned."""
    in_archive: str | None = None
    """Where the archive has it, if not at `folder`."""
    redivide: Callable[[Sequence[Labelled], str], list[Labelled]] | None = None
    """Chooses a split from all its pairs, in place of the published one."""
    sides: tuple[str, str] | None = None
    """Of parallel text: the endings of its sources' files, and of its targets'."""

    def locate(self) -> Path:
        """The folder under `VERBALIZE_DATA`, or else a downloaded copy."""
        cached = user_cache_path("verbalize") / "data" / self.project / self.folder
        if root := os.environ.get(DATA_VARIABLE):
            if not Path(root).is_dir():
                raise DataError(
                    f"{DATA_VARIABLE} is {root}, which is no folder. Set it to the one that holds "
                    f"{Path(self.project, self.folder)}, or unset it to download the data."
                )
            local = Path(root, self.project, self.folder)
            if local.is_dir():
                return local
        if not cached.is_dir():
            self._download(cached)
        return cached

    def check(self, split: str, examples: Sequence[Example], folder: Path) -> None:
        if split not in self.splits:
            return
        count, digest = self.splits[split]
        if (len(examples), fingerprint(examples)) != (count, digest):
            raise DataError(
                f"The {split} split in {folder} differs from the release: {len(examples)} inputs "
                f"with fingerprint {fingerprint(examples)}, not {count} with {digest}. Its scores "
                "would not be comparable. To use it anyway, give its path in place of the name."
            )

    def _download(self, destination: Path) -> None:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
            try:
                with progress_bar("Downloading") as report:
                    archive, _ = urllib.request.urlretrieve(
                        self.url,
                        Path(scratch, "release.zip"),
                        lambda blocks, size, total: report(
                            blocks * size / total if total > 0 else 0, f"{blocks * size >> 20} MiB"
                        ),
                    )
                with zipfile.ZipFile(archive) as members:
                    members.extractall(scratch)
                # Not __MACOSX, which SNLI's archive has beside its top folder.
                found = Path(scratch).glob(f"[!_]*/{self.in_archive or self.folder}/")
                shutil.move(next(found), destination)
            except (OSError, HTTPException, zipfile.BadZipFile, StopIteration) as error:
                raise DataError(
                    f"Could not get {self.folder} from {self.url}: {error!r}. Download it "
                    f"yourself, put it at {Path('DIR', self.project, self.folder)}, and set "
                    f"{DATA_VARIABLE} to DIR."
                ) from None


RELEASES = {
    "webnlg-2017": Release(
        f"{_WEBNLG}?path=webnlg_challenge_2017",
        "webnlg",
        "webnlg_challenge_2017",
        {
            "train": (6940, "fa74c4d06fcb336f"),
            "dev": (872, "b58f2984e9f8ef09"),
            "test": (1862, "1a4e87471788bfea"),
        },
    ),
    "webnlg-3.0": Release(
        f"{_WEBNLG}?path=release_v3.0/en",
        "webnlg",
        "release_v3.0/en",
        {
            "train": (13211, "31d493fafc003769"),
            "dev": (1667, "13dc8778954e6033"),
            "test": (1779, "35e90a8c615db763"),
        },
    ),
    "totto": Release(_TOTTO, "", "totto", in_archive="."),
    "tabfact": Release(
        _GITHUB.format("wenhuchen/Table-Fact-Checking"), "", "tabfact", in_archive="."
    ),
    "fetaqa": Release(_GITHUB.format("Yale-LILY/FeTaQA"), "", "fetaqa", in_archive="data"),
    "snli": Release(_SNLI, "", "snli", in_archive="."),
    "snli-pooled": Release(_SNLI, "", "snli", in_archive=".", redivide=pooled_split),
    "enja": Release(
        _GITHUB.format("odashi/small_parallel_enja"), "", "enja", in_archive=".", sides=("en", "ja")
    ),
    "asset": Release(
        _GITHUB.format("facebookresearch/asset"), "asset", "dataset", sides=("orig", "simp")
    ),
    "aeslc": Release(_GITHUB.format("ryanzhumich/AESLC"), "", "aeslc", in_archive="."),
}


def is_release(name: str) -> bool:
    """A file or folder of that name goes first, unless it is a model that is named after it."""
    is_model = any(Path(name, file).exists() for file in ("run.json", "verbalize.json"))
    return name in RELEASES and (is_model or not Path(name).exists())
