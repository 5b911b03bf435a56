"""Applies chosen metrics under a protocol, and keeps their statistics per input."""

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

import verbalize
from verbalize.errors import SettingError, choose
from verbalize.metrics.learned.entailed import Entailed
from verbalize.metrics.metric import Metric, Rows, UnavailableError
from verbalize.metrics.protocols import METRICS, PROTOCOLS, VS_PREMISE, Preparation
from verbalize.records.examples import Example

log = logging.getLogger(__name__)


class Texts(NamedTuple):
    outputs: Sequence[str]
    examples: Sequence[Example]

    def of(self, places: Sequence[int]) -> "Texts":
        return Texts([self.outputs[p] for p in places], [self.examples[p] for p in places])


@dataclass(frozen=True)
class Measurement:
    """One system's statistics, with the texts as the protocol prepared them for each metric."""

    metrics: Mapping[str, Metric]
    texts: Mapping[str, Texts]
    rows: Mapping[str, Rows]
    unavailable: Mapping[str, str]
    """Why each metric that has no rows has none."""

    @property
    def inputs(self) -> int:
        return len(next(iter(self.rows.values())))

    @property
    def scores(self) -> dict[str, float]:
        return {name: self.metrics[name].reduce(rows.sum(0)) for name, rows in self.rows.items()}

    def scores_per_input(self, name: str) -> list[float]:
        return [self.metrics[name].reduce(row) for row in self.rows[name]]

    def only(self, names: Iterable[str]) -> "Measurement":
        return replace(self, rows={name: self.rows[name] for name in names})

    def of(self, places: Sequence[int]) -> "Measurement":
        """As if only those inputs had been scored."""
        texts = {name: each.of(places) for name, each in self.texts.items()}
        rows = {
            name: self.metrics[name].statistics(*texts[name])
            if self.metrics[name].weighs_by_corpus
            else rows[np.array(places)]
            for name, rows in self.rows.items()
        }
        return Measurement(self.metrics, texts, rows, self.unavailable)


def pooled(runs: Sequence[Measurement]) -> Measurement:
    """Of several trainings on the same inputs. An input keeps one row, so it is resampled whole."""
    names = [name for name in runs[0].rows if all(name in run.rows for run in runs)]
    return replace(runs[0], rows={n: np.sum([run.rows[n] for run in runs], axis=0) for n in names})


class Scorer:
    def __init__(
        self,
        metrics: str | Iterable[str] | None = None,
        protocol: str = "default",
        options: Mapping[str, Any] | None = None,
    ) -> None:
        """`options` are named `metric.option`. Nothing slow happens before `measure`."""
        self.protocol, self._rules = protocol, choose("protocol", protocol, PROTOCOLS)
        listed = metrics.replace(",", " ").split() if isinstance(metrics, str) else metrics
        settings: dict[str, dict[str, Any]] = {name: {} for name in METRICS}
        for key, value in {**self._rules.options, **(options or {})}.items():
            name, _, option = key.partition(".")
            known = {field.name: field for field in fields(METRICS[_known(name)])}
            if option not in known:
                listing = ", ".join(f"{name}.{each}" for each in known) or "none"
                raise SettingError(f"Unknown option '{key}'. Those of {name} are: {listing}.")
            settings[_known(name)][option] = _plain(value)
        names = map(_known, listed or self._rules.metrics)
        kin = VS_PREMISE | {"entailment_probability": "entailed"}
        settings |= {name: settings[other] | settings[name] for name, other in kin.items()}
        configured = {name: _configured(name, own) for name, own in settings.items()}
        self.metrics = {name: configured[name] for name in names}
        self._reported: set[str] = set()
        self._partial: set[str] = set()
        """The metrics whose judge has reranked some of the texts."""

    def measure(self, outputs: Sequence[str], examples: Sequence[Example]) -> Measurement:
        """A metric that cannot be computed is left out, unless none can."""
        return self.measure_all([outputs], examples)[0]

    def measure_all(
        self, systems: Sequence[Sequence[str]], examples: Sequence[Example]
    ) -> list[Measurement]:
        """Of several systems' outputs for the same inputs."""
        judges = {getattr(text, "reranked_by", None) for own in systems for text in own}
        if any(example.prefix for example in examples):
            cut = [_continuations(outputs, examples) for outputs in systems]
            systems, examples = [each.outputs for each in cut], cut[0].examples

        @cache
        def prepared(how: Preparation) -> list[Texts]:
            own = list(map(how.example, examples))
            return [Texts(list(map(how.output, outputs)), own) for outputs in systems]

        texts, rows, unavailable = {}, {}, {}
        for name, metric in self.metrics.items():
            try:
                texts[name] = own = prepared(self._rules.preparation_for(name))
                metric.check()
                rows[name] = metric.statistics_of_all([t.outputs for t in own], own[0].examples)
            except UnavailableError as error:
                unavailable[name] = f"{metric.label} is not available. {error}"
            if isinstance(metric, Entailed) and metric.is_among(judges):
                self._partial.add(name)
                self._warn(f"{metric.model} reranked texts that it now judges. That flatters them.")
        if not rows:
            raise UnavailableError("\n".join(unavailable.values()))
        for reason in unavailable.values():
            self._warn(reason)
        return [
            Measurement(
                self.metrics,
                {name: texts[name][system] for name in rows},
                {name: own[system] for name, own in rows.items()},
                unavailable,
            )
            for system in range(len(systems))
        ]

    def _warn(self, message: str) -> None:
        if message not in self._reported:
            log.warning("%s", message)
            self._reported.add(message)

    def signatures(self, measured: Measurement) -> dict[str, str]:
        def signature(name: str, examples: Sequence[Example]) -> str:
            counts = {len(example.references) for example in examples}
            first = f"protocol:{self.protocol}|nrefs:{counts.pop() if len(counts) == 1 else 'var'}"
            first += "|reranked-by-this-judge:yes" * (name in self._partial)
            own = self.metrics[name].signature(examples)
            return f"{first}|{own}|verbalize:{verbalize.__version__}"

        return {n: signature(n, measured.texts[n].examples) for n in measured.rows}


def _continuations(outputs: Sequence[str], examples: Sequence[Example]) -> Texts:
    """The prefix's whole words are not scored. An output may have them, in any case, or not."""

    def rest(text: str, example: Example) -> str:
        words = example.prefix.split()
        begun = words.pop() if words and not example.prefix[-1].isspace() else ""
        pattern = r"\s*".join(map(re.escape, ["", *words, ""])) + f"(?={re.escape(begun)})"
        typed = re.match(pattern, text, re.IGNORECASE)
        return (text[typed.end() :] if typed else begun + text).strip()

    references = (tuple(rest(text, each) for text in each.references) for each in examples)
    cut = [replace(e, references=own) for e, own in zip(examples, references, strict=True)]
    return Texts(list(map(rest, outputs, examples)), cut)


def options_in(bindings: Iterable[str]) -> dict[str, str]:
    """
    >>> options_in(["bleu.case=lower"])
    {'bleu.case': 'lower'}
    """
    pairs = [binding.partition("=") for binding in bindings]
    if bare := [key for key, equals, _ in pairs if not equals]:
        raise SettingError(f"Write a metric's option as METRIC.NAME=VALUE, not as {bare[0]}.")
    return {key.strip(): value.strip() for key, _, value in pairs}


def _known(name: str) -> str:
    """`BLEU` is `bleu`, but `rouge-l` could be either variant and so is neither."""
    spellings = {known.lower(): known for known in METRICS}
    return spellings.get(name.lower()) or choose("metric", name, {n: n for n in METRICS})


def _plain(value: Any) -> Any:
    return (
        os.fspath(value) if isinstance(value, os.PathLike) else None if value == "None" else value
    )


def _configured(name: str, options: Mapping[str, Any]) -> Metric:
    try:
        return msgspec.convert(options, METRICS[name], strict=False)
    except msgspec.ValidationError as error:
        raise SettingError(f"An option of {name} is wrong: {error}.") from None
