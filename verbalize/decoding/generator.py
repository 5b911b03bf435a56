"""Writes texts for examples with a loaded model."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verbalize import machine
from verbalize.decoding.engine import Engine, Settings
from verbalize.decoding.outputs import Output, checked
from verbalize.decoding.requests import Brief, Request
from verbalize.decoding.reranking import Reranker
from verbalize.decoding.revising import Drafts, Reviser
from verbalize.decoding.search import Hypotheses
from verbalize.decoding.strategies import Beam, Strategy
from verbalize.errors import ModelError, SettingError
from verbalize.methods.features import Featurizer
from verbalize.methods.order import reorder
from verbalize.models.loading import load_model
from verbalize.models.model import Model
from verbalize.progress import Report
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.examples import Example, fact_of, table_example
from verbalize.records.reading import Data, read
from verbalize.records.table_files import TableData, read_table

DEFAULT_STRATEGY, GREEDY = Beam(4), Beam(1)


class Generator:
    """A model that is ready to write. Keep one for many calls: loading takes a second."""

    def __init__(self, model: Model, precision: str = "auto") -> None:
        machine.prepare()
        self.vocabulary, self.usage = model.vocabulary, model.usage
        self._featurizer = replace(model, params={}).featurizer
        self._engine = Engine(model, machine.product_dtype(precision))

    def generate(
        self,
        data: Data,
        strategy: Strategy = DEFAULT_STRATEGY,
        *,
        prefix: str | Sequence[str] | None = None,
        order: str | None = None,
        revise: bool = True,
        rerank: Reranker | None = None,
        columns: Columns = ANY_COLUMNS,
        max_input_tokens: int | None = None,
        max_output_tokens: int | None = None,
        seed: int = 0,
        report: Report = lambda share, remark: None,
    ) -> list[Output]:
        """One output per input, in order. `prefix` begins every text, or is one per input.

        `order` is by default the one that the model was trained for. Without `revise`, and when
        sampling, the search's own best text is given, whatever the checks find in it. `rerank`
        has the last word among all that was written.
        """
        if not hasattr(strategy, "propose"):
            raise SettingError(f"A strategy is a Beam or a Sampling, not {strategy!r}.")
        if (seed := int(seed)) < 0:
            raise SettingError(f"A seed is 0 or more, not {seed}.")
        examples = read(data, columns, trained=self.usage.columns).examples
        examples = reorder(examples, order or self.usage.order, seed, "test", self.usage.planner)
        limit = self.usage.max_output_tokens if max_output_tokens is None else max_output_tokens
        if limit < 1:
            raise SettingError(f"The output limit is at least 1 token, not {limit}.")
        features = self._featurizer(max_input_tokens or self.usage.max_input_tokens, limit)
        examples = [_as_given(each, features) for each in _with_prefixes(examples, prefix)]
        prompted = features.method.reads_tables or any(each.prefix for each in examples)
        write = partial(
            self._write, features=features, settings=Settings(strategy, limit, seed, prompted)
        )
        checker = self.usage.checker
        if rerank:
            rerank.check(examples)
        drafts = write(examples, report=report)
        if revise and not strategy.independent:
            # With its dates in words, an input may be a little over the limit that it has met.
            again = partial(write, features=features.unlimited(), report=_revising(report))
            reviser = Reviser(again, checker, self.usage.planner)
            drafts = reviser.revised(examples, drafts)
        else:
            pairs = zip(examples, drafts, strict=True)
            drafts = [[checked(each, example, checker) for each in own] for example, own in pairs]
        drafts = rerank(examples, drafts) if rerank else drafts
        return [replace(best, alternatives=tuple(others)) for best, *others in drafts]

    def complete(
        self,
        table: TableData,
        prefix: str = "",
        strategy: Strategy = GREEDY,
        *,
        title: str | None = None,
        **options: Any,
    ) -> Output:
        """Finishes a sentence about a table. `options` are those of `generate`.

        The last few tables stay encoded, so the next prefix costs only its own words.
        """
        example = table_example(read_table(table, title), prefix=prefix)
        return self.generate([example], strategy, **options)[0]

    def _write(
        self, examples: Sequence[Example], features: Featurizer, settings: Settings, report: Report
    ) -> list[Drafts]:
        if not examples:
            return []
        briefs = [Brief.of(example, features) for example in examples]
        requests = [brief.request() for brief in briefs]
        if (longest := max(len(each.features.target) for each in requests) - 1) >= settings.limit:
            raise SettingError(
                f"A prefix has {longest} tokens, but the output limit is {settings.limit}. "
                "Raise --max-output-tokens."
            )
        drafts: dict[int, Drafts] = {}
        total_tokens, done_tokens = sum(len(each.features.source) for each in requests), 0
        for place, found in self._engine.answer(dict(enumerate(requests)), settings):
            drafts[place] = _drafts(briefs[place], requests[place], found)
            done_tokens += len(requests[place].features.source)
            report(done_tokens / total_tokens, f"{len(drafts)} of {len(requests)} inputs")
        return [drafts[place] for place in range(len(requests))]


def _with_prefixes(examples: list[Example], prefix: str | Sequence[str] | None) -> list[Example]:
    if prefix is None:
        return examples
    prefixes = [prefix] * len(examples) if isinstance(prefix, str) else prefix
    if len(prefixes) != len(examples):
        raise SettingError(f"There are {len(prefixes)} prefixes for {len(examples)} inputs.")
    return [replace(each, prefix=own) for each, own in zip(examples, prefixes, strict=True)]


def _as_given(example: Example, features: Featurizer) -> Example:
    """A table's text is checked against the cells that the model saw, and need tell none."""
    if not features.method.reads_tables:
        return example
    cells = Brief.of(example, features).source.cells
    return replace(example, facts=(), background=tuple(map(fact_of, cells)))


def _drafts(brief: Brief, request: Request, found: Hypotheses) -> Drafts:
    texts = [
        brief.output(request, ids, score)
        for ids, score in zip(found.tokens.tolist(), found.scores.tolist(), strict=True)
        if np.isfinite(score)
    ]
    if not texts:
        raise ModelError("The model gives no text a finite score. Its weights are damaged.")
    return texts


def _revising(report: Report) -> Report:
    return lambda share, remark: report(1, f"revising {remark}")


def load(model: str | os.PathLike[str], precision: str = "auto") -> Generator:
    """Opens a model folder, or a model in Hugging Face's format by folder or Hub name."""
    machine.prepare()
    return Generator(load_model(model), precision)
