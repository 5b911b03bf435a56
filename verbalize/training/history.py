"""How far a run has come, and when it evaluates and ends."""

from dataclasses import dataclass, field

from verbalize.training.recipe import Recipe
from verbalize.training.stream import Cursor

_DEFAULT_EXAMPLES, _LEAST_EPOCHS, _MOST_EPOCHS = 8000, 3, 20


@dataclass(frozen=True)
class Evaluation:
    step: int
    scores: dict[str, float]
    texts: list[str]

    @property
    def bleu(self) -> float:
        return self.scores["bleu"]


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

    def is_best(self, evaluation: Evaluation, recipe: Recipe) -> bool:
        """A tie counts against patience. Without patience, the longer training wins it."""
        if self.best is None or evaluation.bleu > self.best.bleu:
            return True
        return recipe.patience is None and evaluation.bleu == self.best.bleu

    def record(self, evaluation: Evaluation, recipe: Recipe) -> bool:
        """Returns whether the evaluation is the new best."""
        improved = self.is_best(evaluation, recipe)
        self.evaluated_step = evaluation.step
        self.best, self.failures = (evaluation, 0) if improved else (self.best, self.failures + 1)
        return improved

    def evaluation_is_due(self, recipe: Recipe) -> bool:
        since = self.step - self.evaluated_step
        if recipe.eval_period:
            return since >= recipe.eval_period
        return self.cursor == Cursor(self.cursor.epoch) and since >= recipe.min_eval_steps

    def share_done(self, recipe: Recipe, pairs: int) -> float:
        """Of whichever limit is nearest. The run ends at 1."""
        epochs = recipe.epochs
        if not (epochs or recipe.steps or recipe.minutes or recipe.patience):
            epochs = min(max(round(_DEFAULT_EXAMPLES / pairs), _LEAST_EPOCHS), _MOST_EPOCHS)
        # The time limit leaves room for the last evaluation, and never ends a run before step 1.
        seconds = self.seconds + self.evaluation_seconds if self.step else 0
        return max(
            self.examples / (epochs * pairs) if epochs else 0,
            self.step / recipe.steps if recipe.steps else 0,
            seconds / (60 * recipe.minutes) if recipe.minutes else 0,
            float(recipe.patience is not None and self.failures >= recipe.patience),
        )
