"""How far a run has come, and when it evaluates and ends."""

import math
from dataclasses import dataclass, field

from verbalize.metrics.protocols import METRICS
from verbalize.models.locating import NEW
from verbalize.training.recipe import PERPLEXITY, Recipe
from verbalize.training.stream import Cursor

# Without a limit: so many examples, but at least and at most so many epochs.
_FINE_TUNING, _FROM_SCRATCH = (8000, 3, 20), (100_000, 10, 300)


@dataclass(frozen=True)
class Evaluation:
    step: int
    scores: dict[str, float]
    texts: list[str]

    def merit(self, metric: str) -> float:
        """More is better."""
        is_loss = metric == PERPLEXITY or METRICS[metric].lower_is_better
        return -self.scores[metric] if is_loss else self.scores[metric]


@dataclass
class History:
    """All that a checkpoint holds besides arrays."""

    step: int = 0
    cursor: Cursor = field(default_factory=Cursor)
    examples: int = 0
    seconds: float = 0.0
    evaluated_step: int = 0
    evaluation_seconds: float = 0.0
    best: Evaluation | None = None
    failures: int = 0
    """Evaluations in a row that have not beaten the best."""
    rate_share: float = 1.0
    """What the plateaus so far have left of the learning rate."""

    def record(self, evaluation: Evaluation, recipe: Recipe, *, scheduled: bool = True) -> bool:
        """Returns whether it is the new best.

        A tie counts against patience. Without patience, the longer training wins it.
        """
        merit = evaluation.merit(recipe.dev_metric)
        to_beat = self.best.merit(recipe.dev_metric) if self.best else -math.inf
        improved = merit > to_beat or (merit == to_beat and not recipe.patience)
        if improved:
            self.best = evaluation
        if scheduled:
            self.evaluated_step = evaluation.step
            self.failures = 0 if improved else self.failures + 1
            if recipe.plateau and self.failures and self.failures % recipe.plateau == 0:
                self.rate_share *= recipe.plateau_decay
        return improved

    def evaluation_is_due(self, recipe: Recipe) -> bool:
        since = self.step - self.evaluated_step
        if recipe.eval_period:
            return since >= recipe.eval_period
        return self.cursor == Cursor(self.cursor.epoch) and since >= recipe.min_eval_steps

    def share_done(self, recipe: Recipe, pairs: int, chunks: float = 1) -> float:
        """Of whichever limit is nearest. The run ends at 1."""
        epochs = recipe.epochs
        if not recipe.has_limit:
            examples, least, most = _FROM_SCRATCH if recipe.model.startswith(NEW) else _FINE_TUNING
            epochs = min(max(round(examples / pairs), least), most)
        # Of a corpus in several chunks, the number of pairs is only an estimate.
        passes = self.examples / pairs if chunks == 1 else self.cursor.epoch / chunks
        # The time limit leaves room for the last evaluation, and never ends a run before step 1.
        seconds = self.seconds + self.evaluation_seconds if self.step else 0
        return max(
            passes / epochs if epochs else 0,
            self.step / recipe.steps if recipe.steps else 0,
            seconds / (60 * recipe.minutes) if recipe.minutes else 0,
            float(recipe.patience is not None and self.failures >= recipe.patience),
        )
