"""Every setting of a training run."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Annotated, Any, get_type_hints

import msgspec
import numpy as np
from msgspec import Meta

from verbalize.errors import SettingError, choose
from verbalize.flax_models.attention import ATTENTIONS
from verbalize.flax_models.lattice import LatticeMask
from verbalize.flax_models.networks import Config
from verbalize.methods.cuts import CUTS
from verbalize.methods.features import DOCUMENT, FACTS, PLAIN, Method
from verbalize.methods.gaps.examples import Gaps
from verbalize.methods.gaps.selection import NO_GAPS
from verbalize.methods.lattice.graph import MOST_EDGES
from verbalize.methods.lattice.spelling import LATTICE
from verbalize.methods.order import ORDERS
from verbalize.metrics.protocols import METRICS, PROTOCOLS
from verbalize.models.model import Model
from verbalize.records.examples import Example
from verbalize.text.sentence_pieces import KINDS
from verbalize.training.loss import Objective
from verbalize.training.optimizers import OPTIMIZERS, Updates

PERPLEXITY = "perplexity"
_USUAL_LENGTH = 512

Count = Annotated[int, Meta(ge=1, lt=2**31)]
Length = Annotated[int, Meta(ge=2, le=4096)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]


@dataclass(frozen=True)
class Recipe:
    """The defaults suit a few hundred to some thousand rows on a CPU.

    In a gin file each field is a macro. `docs/training.md` lists them.
    """

    model: str = "google-t5/t5-small"
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0

    order: str | None = None
    dev_order: str | None = None
    substitution: Share = 0.5
    renaming: Share = 0.4
    input: str | None = None
    techniques: str | None = None
    copy_loss: Annotated[float, Meta(ge=0, le=100)] = 0.4
    cuts: str = "each_epoch"
    vocabulary: str = "bpe"
    vocabulary_size: Annotated[int, Meta(ge=1, le=2**18)] = 4000
    max_input_tokens: Length = _USUAL_LENGTH
    max_target_tokens: Length = _USUAL_LENGTH

    paraphrases: str | None = None
    paraphrase_threshold: Annotated[float, Meta(ge=-1e9, le=1e9)] | None = None
    paraphrase_labels: str | None = None
    paraphrases_per_span: Annotated[int, Meta(ge=1, lt=MOST_EDGES)] | None = None
    language_model: str | None = None
    lattice_floor: Annotated[float, Meta(ge=1e-6, le=1)] | None = None
    lattice_attention: str | None = None

    gaps: str | None = None
    gap_ratio: Share = Gaps.ratio
    least_gap_ratio: Share | None = None
    gap_noise: Share = Gaps.noise
    gap_stop_words: bool = Gaps.stop_words
    gaps_left: Share = Gaps.left
    gaps_swapped: Share = Gaps.swapped
    gaps_deleted: Share = Gaps.deleted
    masked_words: Annotated[float, Meta(ge=0, le=0.25)] = 0.0
    language: Annotated[str, Meta(pattern="^[a-z]{2,3}(-[a-z]+)*$")] | None = None

    batch_size: Count | None = None
    batch_tokens: Count | None = None
    optimizer: str | None = None
    learning_rate: Positive | None = None
    warmup_steps: Annotated[int, Meta(ge=0, lt=2**31)] | None = None
    decay_steps: Count | None = None
    plateau: Count | None = None
    plateau_decay: Annotated[float, Meta(gt=0, le=1)] = 0.7
    label_smoothing: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    source_loss: bool = False
    dropout_rate: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    average_weights: bool = True
    attention: str = "plain"
    eval_period: Count | None = None
    min_eval_steps: Count = 50
    dev_metric: str = "bleu"
    dev_protocol: str = "default"
    dev_options: str = ""

    epochs: Count | None = None
    steps: Count | None = None
    minutes: Positive | None = None
    patience: Count | None = None

    precision: str = "auto"
    microbatch_tokens: Count | None = None
    checkpoint_minutes: Annotated[float, Meta(ge=0)] = 3.0
    fsdp_shards: Count | None = None
    tensor_shards: Count = 1
    remat: bool = False
    task_module: str | None = None

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(Recipe, include_extras=True).items():
            value = getattr(self, name)
            value = value.item() if isinstance(value, np.generic) else value
            value = os.fspath(value) if isinstance(value, os.PathLike) else value
            try:
                object.__setattr__(self, name, msgspec.convert(value, kind))
            except msgspec.ValidationError as error:
                raise SettingError(f"{macro_of(name)} cannot be {value!r}. {error}.") from None
        for order in filter(None, (self.order, self.dev_order)):
            choose("order", order, ORDERS)
        Method.named(self.input or FACTS, self.techniques)
        LatticeMask.named(self.lattice_attention or "")
        choose("vocabulary", self.vocabulary, dict.fromkeys(KINDS))
        choose("optimizer", self.optimizer or "adam", OPTIMIZERS)
        choose("cuts", self.cuts, CUTS)
        choose("attention", self.attention, ATTENTIONS)
        choose("metric", self.dev_metric, dict.fromkeys([*METRICS, PERPLEXITY]))
        choose("protocol", self.dev_protocol, PROTOCOLS)
        if self.gap_settings.strategy == NO_GAPS and not self.masked_words:
            raise SettingError("With GAPS 'none' there is nothing to learn. Set MASKED_WORDS.")
        if self.batch_size and self.batch_tokens:
            raise SettingError("Set either BATCH_SIZE or BATCH_TOKENS to None.")

    def updated(self, settings: Mapping[str, Any]) -> "Recipe":
        names = {field.name: field.name for field in fields(self)}
        changes = {choose("setting", name, names): value for name, value in settings.items()}
        return Recipe(**asdict(self) | changes)

    @property
    def objective(self) -> Objective:
        masks_words = self.masked_words > 0
        return Objective(self.copy_loss, self.label_smoothing, self.source_loss, masks_words)

    @property
    def gap_settings(self) -> Gaps:
        ratios = self.gap_ratio, self.least_gap_ratio
        treatments = self.gaps_left, self.gaps_swapped, self.gaps_deleted
        strategy = self.gaps or Gaps.strategy
        return Gaps(strategy, *ratios, self.gap_noise, self.gap_stop_words, *treatments)

    @property
    def has_limit(self) -> bool:
        return bool(self.epochs or self.steps or self.minutes or self.patience)

    def rate_share(self, step: int) -> float:
        """What `decay_steps` leaves of the learning rate."""
        return math.sqrt(min(1, (self.decay_steps or step) / step))

    @property
    def paraphrase_settings(self) -> list[str]:
        """Those that are given, of the ones that make a paraphraser."""
        return [macro_of(name) for name in _OF_PARAPHRASER if getattr(self, name) is not None]

    def updates_for(self, config: Config) -> Updates:
        name, rate, warmup = Updates.usual(config, self.optimizer)
        warmup = warmup if self.warmup_steps is None else self.warmup_steps
        return Updates(name, self.learning_rate or rate, warmup)

    def suited_to(self, model: Model) -> "Recipe":
        """With the defaults that depend on the model."""
        name, rate, warmup = self.updates_for(model.config)
        limits = {
            limit: min(_USUAL_LENGTH, model.longest_text)
            for limit in ("max_input_tokens", "max_target_tokens")
            if getattr(self, limit) == _USUAL_LENGTH
        }
        own = {"optimizer": name, "learning_rate": rate, "warmup_steps": warmup}
        return self.updated(own | limits)

    def method_for(self, examples: Sequence[Example], trained: Method = PLAIN) -> Method:
        """Tables with no highlighted cells are read whole, and in lower case if all text is.

        A model that is trained further keeps its method, as far as the recipe names none.
        """
        has_facts = any(each.facts for each in examples)
        has_texts = all(each.facts and not each.facts[0].attribute for each in examples)
        suits = (
            trained.reads_paraphrases
            or (trained.reads_tables and all(e.table for e in examples))
            or (trained.input == DOCUMENT and has_texts and not self.paraphrases)
        )
        usual = LATTICE if self.paraphrases else FACTS if has_facts else "cells"
        input = self.input or (trained.input if suits else usual)
        keeps = self.techniques is None and input == trained.input
        method = trained if keeps else Method.named(input, self.techniques)
        if self.lattice_attention is not None:
            method = replace(method, lattice_attention=self.lattice_attention)
        texts = (text for each in examples for text in each.references)
        lower_case = method.reads_tables and all(text == text.lower() for text in texts)
        return replace(method, lower_case=lower_case, language=self.language or trained.language)

    def identity(self) -> dict[str, Any]:
        """The settings that make this run what it is. The others may change when it resumes."""
        return {name: value for name, value in asdict(self).items() if name not in _MAY_CHANGE}


def macro_of(name: str) -> str:
    """A field's name in gin: in capitals, or as T5X has it. There, MODEL is taken."""
    return _IN_T5X.get(name, name.upper())


_IN_T5X = {
    "model": "BASE_MODEL",
    "seed": "RANDOM_SEED",
    "steps": "TRAIN_STEPS",
    "task_module": "MIXTURE_OR_TASK_MODULE",
}
_OF_PARAPHRASER = (
    *("paraphrases", "paraphrase_threshold", "paraphrase_labels", "paraphrases_per_span"),
    *("language_model", "lattice_floor"),
)
_MAY_CHANGE = {
    *("model", "paraphrases", "language_model"),  # What they hold counts, and not their names.
    *("epochs", "steps", "minutes", "patience"),
    *("precision", "microbatch_tokens", "checkpoint_minutes"),
    *("fsdp_shards", "tensor_shards", "remat", "task_module"),
}

DEFAULT_RECIPE = Recipe()
