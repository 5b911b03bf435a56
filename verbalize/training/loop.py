"""Steps, evaluations and checkpoints, until a limit is reached."""

import logging
import time
from contextlib import closing
from dataclasses import replace

import jax
import numpy as np

from verbalize.decoding.generator import Generator
from verbalize.decoding.strategies import Beam
from verbalize.metrics.scoring import score
from verbalize.models.model import Params
from verbalize.progress import progress_bar
from verbalize.training.curves import Curves
from verbalize.training.history import Evaluation
from verbalize.training.interrupts import deferred_interrupts
from verbalize.training.job import Job
from verbalize.training.learner import Learner
from verbalize.training.run_folder import Checkpoint, RunFolder
from verbalize.training.stream import Step

log = logging.getLogger(__name__)


class Loop:
    """A run in progress. All that decides its course is in the checkpoint."""

    def __init__(self, job: Job, folder: RunFolder) -> None:
        self._job, self._folder = job, folder
        stream = job.stream
        self._learner = Learner(job.model.config, job.recipe, stream.shape, stream.step_rows)
        state, self._best_weights, self.history = folder.restore(
            self._learner.initial(job.model.params)
        )
        self._state = self._learner.place(state)
        self._saved_step, self._saved_at = self.history.step, time.monotonic()
        self._clock_start = time.monotonic() - self.history.seconds

    def run(self) -> Evaluation:
        """Leaves the best model in the folder and returns its evaluation."""
        history = self.history
        if history.step:
            log.info("Resuming from step %d.", history.step)
        steps = self._job.stream.steps(history.cursor)
        with (
            self._folder.writing(),
            closing(Curves(self._folder.path / "curves", history.step + 1)) as curves,
            deferred_interrupts() as interrupted,
            progress_bar("Training", self._share_done()) as report,
        ):
            while self._share_done() < 1 and not interrupted.is_set():
                loss = self._take(next(steps), curves)
                remark = f"epoch {history.cursor.epoch + 1}, step {history.step}, loss {loss:.3f}"
                report(self._share_done(), remark)
            self._save()
            if interrupted.is_set():
                self._publish(self._best_weights or self._state.weights)
                log.info("Saved at step %d. Run the same command to go on.", history.step)
                raise KeyboardInterrupt
            return self._finish(curves)

    def _take(self, step: Step, curves: Curves) -> float:
        history, recipe, began = self.history, self._job.recipe, time.monotonic()
        self._state, loss = self._learner.step(self._state, step.rows, history.step + 1)
        history.step += 1
        history.cursor = step.following
        history.examples += step.examples
        pace = step.examples / (time.monotonic() - began)
        curves.add(history.step, "train", {"loss": loss, "examples_per_second": pace})
        improved = history.evaluation_is_due(recipe) and history.record(
            self._evaluate(curves), recipe
        )
        history.seconds = time.monotonic() - self._clock_start
        if improved:
            self._best_weights = jax.tree.map(np.array, self._state.weights)
            self._save()
            self._publish(self._state.weights)
        elif time.monotonic() - self._saved_at >= 60 * recipe.checkpoint_minutes:
            self._save()
        return loss

    def _finish(self, curves: Curves) -> Evaluation:
        """The last weights compete too, but stay out of the history: a longer run would not have
        evaluated them, and an extended run must end where that one would."""
        history = self.history
        if history.evaluated_step < history.step:
            last = self._evaluate(curves)
            if history.is_best(last, self._job.recipe):
                self._publish(self._state.weights)
                return last
        assert history.best is not None and self._best_weights is not None
        self._publish(self._best_weights)
        return history.best

    def _evaluate(self, curves: Curves) -> Evaluation:
        job, began = self._job, time.monotonic()
        generator = Generator(replace(job.model, params=self._state.weights), job.recipe.precision)
        texts = [output.text for output in generator.generate(job.dev, Beam(1))]
        evaluation = Evaluation(self.history.step, score(texts, job.dev).scores, texts)
        self.history.evaluation_seconds = time.monotonic() - began
        curves.add(evaluation.step, "dev", evaluation.scores)
        log.info("Step %d: dev BLEU %.2f.", evaluation.step, evaluation.bleu)
        return evaluation

    def _save(self) -> None:
        if self.history.step > self._saved_step:
            state = jax.device_get(self._state)
            self._folder.save(Checkpoint(state, self._best_weights, self.history))
            self._saved_step, self._saved_at = self.history.step, time.monotonic()

    def _publish(self, weights: Params) -> None:
        if self.history.step:
            self._folder.publish(replace(self._job.model, params=weights))

    def _share_done(self) -> float:
        return self.history.share_done(self._job.recipe, len(self._job.stream.pairs))
