"""Writes texts for examples with a loaded model."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verbalize import machine
from verbalize.decoding.engine import Engine, Request, Settings
from verbalize.decoding.outputs import Output, checked
from verbalize.decoding.revising import Brief, Drafts, Reviser
from verbalize.decoding.search import Hypotheses
from verbalize.decoding.strategies import Beam, Strategy
from verbalize.errors import ModelError, SettingError
from verbalize.methods.features import Featurizer
from verbalize.methods.order import reorder
from verbalize.models.loading import load_model
from verbalize.models.model import Model
from verbalize.progress import Report
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.reading import Data, read
from verbalize.text.vocabulary import END_ID

DEFAULT_STRATEGY = Beam(4)
MAX_OUTPUT_TOKENS = 4096


class Generator:
    """A model that is ready to write. Keep one for many calls: loading takes a second."""

    def __init__(self, model: Model, precision: str = "auto") -> None:
        machine.prepare()
        self.vocabulary, self.usage = model.vocabulary, model.usage
        self._engine = Engine(model, machine.product_dtype(precision))

    def generate(
        self,
        data: Data,
        strategy: Strategy = DEFAULT_STRATEGY,
        *,
        prefix: str | Sequence[str] | None = None,
        order: str | None = None,
        revise: bool = True,
        columns: Columns = ANY_COLUMNS,
        max_input_tokens: int | None = None,
        max_output_tokens: int | None = None,
        seed: int = 0,
        report: Report = lambda share, remark: None,
    ) -> list[Output]:
        """One output per input, in order. `prefix` begins every text, or is one per input.

        `order` is by default the one that the model was trained for. Without `revise`, and when
        sampling, the search's own best text is given, whatever the checks find in it.
        """
        if not hasattr(strategy, "propose"):
            raise SettingError(f"A strategy is a Beam or a Sampling, not {strategy!r}.")
        if (seed := int(seed)) < 0:
            raise SettingError(f"A seed is 0 or more, not {seed}.")
        examples = read(data, columns, trained=self.usage.columns).examples
        examples = reorder(examples, order or self.usage.order, seed, "test", self.usage.planner)
        limit = self.usage.max_output_tokens if max_output_tokens is None else max_output_tokens
        if not 1 <= limit <= MAX_OUTPUT_TOKENS:
            raise SettingError(f"The output limit is 1 to {MAX_OUTPUT_TOKENS} tokens, not {limit}.")
        prefixes = [prefix or ""] * len(examples) if isinstance(prefix, str | None) else prefix
        if len(prefixes) != len(examples):
            raise SettingError(f"There are {len(prefixes)} prefixes for {len(examples)} inputs.")
        features = Featurizer(
            self.vocabulary, max_input_tokens or self.usage.max_input_tokens, limit
        )
        write = partial(self._write, features=features, settings=Settings(strategy, limit, seed))
        briefs, checker = list(map(Brief, examples, prefixes)), self.usage.checker
        drafts = write(briefs, report=report)
        if revise and not strategy.independent:
            # With its dates in words, an input may be a little over the limit that it has met.
            again = partial(write, features=features.unlimited(), report=_revising(report))
            reviser = Reviser(again, checker, self.usage.planner)
            drafts = reviser.revised(briefs, drafts)
        else:
            pairs = zip(examples, drafts, strict=True)
            drafts = [[checked(each, example, checker) for each in own] for example, own in pairs]
        return [replace(best, alternatives=tuple(others)) for best, *others in drafts]

    def _write(
        self, briefs: Sequence[Brief], features: Featurizer, settings: Settings, report: Report
    ) -> list[Drafts]:
        if not briefs:
            return []
        requests = [
            Request(features.source(example.facts, example.origin), self.vocabulary.encode(prefix))
            for example, prefix in briefs
        ]
        if (longest := max(len(request.prefix) for request in requests)) >= settings.limit:
            raise SettingError(
                f"A prefix has {longest} tokens, but the output limit is {settings.limit}. "
                "Raise --max-output-tokens."
            )
        drafts: dict[int, Drafts] = {}
        total_tokens, done_tokens = sum(len(request.source) for request in requests), 0
        for place, found in self._engine.answer(dict(enumerate(requests)), settings):
            drafts[place] = self._drafts(found)
            done_tokens += len(requests[place].source)
            report(done_tokens / total_tokens, f"{len(drafts)} of {len(requests)} inputs")
        return [drafts[place] for place in range(len(requests))]

    def _drafts(self, found: Hypotheses) -> Drafts:
        texts = [
            Output(self.vocabulary.decode(ids), END_ID not in ids, score)
            for ids, score in zip(found.tokens.tolist(), found.scores.tolist(), strict=True)
            if np.isfinite(score)
        ]
        if not texts:
            raise ModelError("The model gives no text a finite score. Its weights are damaged.")
        return texts


def _revising(report: Report) -> Report:
    return lambda share, remark: report(1, f"revising {remark}")


def load(model: str | os.PathLike[str], precision: str = "auto") -> Generator:
    """Opens a model folder, or a T5 in Hugging Face's format by folder or Hub name."""
    machine.prepare()
    return Generator(load_model(model), precision)
