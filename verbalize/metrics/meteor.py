"""METEOR 1.5 (Denkowski and Lavie 2014): its own Java program aligns the texts."""

import shutil
import subprocess
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from verbalize.errors import MissingExtraError
from verbalize.metrics.metric import Metric, Rows, Totals, UnavailableError
from verbalize.metrics.treebank import as_coco
from verbalize.records.examples import Example

_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # Exact, stem, synonym, paraphrase.
# A row has the output's value before the reference's: lengths, function words, then for each stage
# content and function matches, then the number of chunks, and all matches.
_LENGTHS, _FUNCTION_WORDS, _STAGES, _CHUNKS, _MATCHES = (
    *(slice(0, 2), slice(2, 4), slice(4, 20)),
    *(20, slice(21, 23)),
)
_START_SECONDS, _SECONDS_PER_REFERENCE = 120, 0.05


@dataclass(frozen=True)
class Meteor(Metric):
    label = "METEOR 1.5"
    tokenize: Literal["coco", "none"] = "coco"
    jar: str | None = None
    seconds: Annotated[float, Meta(gt=0, le=1e6)] | None = None

    def check(self) -> None:
        self._command()

    def signature(self, examples: Sequence[Example]) -> str:
        jar = f"|jar:{zlib.crc32(Path(self.jar).read_bytes()):08x}" if self.jar else ""
        return f"variant:meteor-1.5{jar}|lang:en|norm:yes|tok:{self.tokenize}"

    def statistics(self, outputs: Sequence[str], examples: Sequence[Example]) -> Rows:
        if self.tokenize == "coco":
            outputs, examples = as_coco(outputs, examples)
        lines = [
            " ||| ".join(["SCORE", *map(_line, example.references), _line(output)])
            for output, example in zip(outputs, examples, strict=True)
        ]
        references = sum(len(example.references) for example in examples)
        printed = self._run(lines, _START_SECONDS + _SECONDS_PER_REFERENCE * references)
        rows = np.array([line.split() for line in printed], float)
        # A whole match in one chunk has no penalty, nor does it add to that of the corpus.
        rows[(rows[:, _MATCHES] == rows[:, _LENGTHS]).all(1) & (rows[:, _CHUNKS] == 1), _CHUNKS] = 0
        return rows

    def reduce(self, totals: Totals) -> float:
        if not totals[_MATCHES].all():
            return 0.0
        shares, function_words = np.array([_DELTA, 1 - _DELTA]), totals[_FUNCTION_WORDS]
        matched = shares @ (_STAGE_WEIGHTS @ totals[_STAGES].reshape(4, 4)).reshape(2, 2)
        precision, recall = matched / (shares @ [totals[_LENGTHS] - function_words, function_words])
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        fragmentation = totals[_CHUNKS] / totals[_MATCHES].mean()
        return float(100 * mean * (1 - _GAMMA * fragmentation**_BETA))

    def _command(self) -> list[str]:
        package = find_spec("pycocoevalcap")
        if self.jar is None and package is None:
            raise UnavailableError(str(MissingExtraError("It needs Java and", "meteor")))
        folders = package and package.submodule_search_locations
        jar = (
            Path(self.jar) if self.jar else Path(next(iter(folders or ())), "meteor/meteor-1.5.jar")
        )
        if not jar.is_file():
            raise UnavailableError(f"{jar} does not exist. Give the path of meteor-1.5.jar.")
        if (java := shutil.which("java")) is None:
            raise UnavailableError("It needs Java. Install a Java runtime, with java on the PATH.")
        settings = ["-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-XX:+UseParallelGC"]
        return [java, *settings, "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"]

    def _run(self, lines: list[str], usual_seconds: float) -> list[str]:
        seconds = self.seconds or usual_seconds
        try:
            ended = subprocess.run(
                self._command(),
                input="\n".join(lines) + "\n",
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise UnavailableError(
                f"It did not finish in {seconds:.0f} s. Allow more with --option meteor.seconds=N."
            ) from None
        printed = ended.stdout.splitlines()
        if ended.returncode or len(printed) != len(lines):
            raise UnavailableError(f"Java failed: {(ended.stderr or ended.stdout).strip():.300}")
        return printed


def _line(text: str) -> str:
    """Line breaks and three bars would break the program's protocol."""
    return " ".join(text.replace("|", " | ").split())
