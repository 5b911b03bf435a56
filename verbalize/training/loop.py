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
        self._unsaved, self._saved_at = False, time.monotonic()
        self._clock_start = time.monotonic() - self.history.seconds

    def run(self) -> Evaluation:
        """Leaves the best model in the folder and returns its evaluation."""
        history = self.history
        if history.step and self._share_done() >= 1:
            log.info("The run is at step %d, which meets its limit already.", history.step)
        elif history.step:
            log.info("Resuming from step %d.", history.step)
        steps = self._job.stream.steps(history.cursor)
        with (
            closing(Curves(self._folder.path / "curves", history.step + 1)) as curves,
            deferred_interrupts() as interrupted,
            progress_bar("Training", self._share_done()) as report,
        ):
            while self._share_done() < 1 and not interrupted.is_set():
                loss = self._take(next(steps), curves)
                remark = f"epoch {history.cursor.epoch + 1}, step {history.step}, loss {loss:.3f}"
                report(self._share_done(), remark)
            finished = self._share_done() >= 1
            if finished and history.evaluated_step < history.step:
                # Off the schedule, so that an extended run evaluates where an unbroken one would.
                self._evaluate(curves, scheduled=False)
            self._save()
            self._publish()
        if not finished:
            log.info("Saved at step %d. Run the same command to go on.", history.step)
            raise KeyboardInterrupt
        assert history.best is not None
        return history.best

    def _take(self, step: Step, curves: Curves) -> float:
        history, recipe, began = self.history, self._job.recipe, time.monotonic()
        self._state, loss = self._learner.step(self._state, step.rows, history.step + 1)
        history.step += 1
        history.cursor = step.following
        history.examples += step.examples
        self._unsaved = True
        pace = step.examples / (time.monotonic() - began)
        curves.add(history.step, "train", {"loss": loss, "examples_per_second": pace})
        improved = history.evaluation_is_due(recipe) and self._evaluate(curves, scheduled=True)
        history.seconds = time.monotonic() - self._clock_start
        if improved or time.monotonic() - self._saved_at >= 60 * recipe.checkpoint_minutes:
            self._save()
        if improved:
            self._publish()
        return loss

    def _evaluate(self, curves: Curves, *, scheduled: bool) -> bool:
        """Returns whether the present weights are the best so far."""
        job, began = self._job, time.monotonic()
        generator = Generator(replace(job.model, params=self._state.weights), job.recipe.precision)
        texts = [output.text for output in generator.generate(job.dev, Beam(1))]
        evaluation = Evaluation(self.history.step, score(texts, job.dev).scores, texts)
        self.history.evaluation_seconds = time.monotonic() - began
        curves.add(evaluation.step, "dev", evaluation.scores)
        log.info("Step %d: dev BLEU %.2f.", evaluation.step, evaluation.bleu)
        improved = self.history.record(evaluation, job.recipe, scheduled=scheduled)
        if improved:
            self._best_weights, self._unsaved = jax.tree.map(np.array, self._state.weights), True
        return improved

    def _save(self) -> None:
        if self._unsaved:
            state = jax.device_get(self._state)
            self._folder.save(Checkpoint(state, self._best_weights, self.history))
            self._unsaved, self._saved_at = False, time.monotonic()

    def _publish(self) -> None:
        if self.history.step:
            weights = self._best_weights or self._state.weights
            self._folder.publish(replace(self._job.model, params=weights))

    def _share_done(self) -> float:
        return self.history.share_done(self._job.recipe, len(self._job.stream.pairs))
