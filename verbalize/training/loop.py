"""Steps, evaluations and checkpoints, until a limit is reached."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from verbalize import hosts
from verbalize.decoding.generator import Generator
from verbalize.decoding.strategies import Beam
from verbalize.errors import TrainingError
from verbalize.metrics.protocols import spelled_scores
from verbalize.progress import progress_bar
from verbalize.training.curves import Curves
from verbalize.training.history import Evaluation, History
from verbalize.training.interrupts import deferred_interrupts
from verbalize.training.job import Job
from verbalize.training.layout import Layout
from verbalize.training.learner import Learner
from verbalize.training.run_folder import Checkpoint, RunFolder
from verbalize.training.stream import Step

log = logging.getLogger(__name__)


class Loop:
    """A run in progress. All that decides its course is in the checkpoint."""

    def __init__(self, job: Job, layout: Layout, folder: RunFolder) -> None:
        self._job, self._folder = job, folder
        self._learner = Learner(layout, job.recipe, job.stream.shape, job.stream.step_rows)
        self._state, self._best_weights, self.history = folder.restore(
            self._learner.outline
        ) or Checkpoint(self._learner.initial(job.model.params), None, History())
        self._steps: Iterator[Step] = job.stream.steps(self.history.cursor)
        self._upcoming = next(self._steps)
        self._unsaved, self._saved_at = False, self.history.seconds
        self._clock_start = time.monotonic() - self.history.seconds

    def run(self) -> Evaluation:
        """Leaves the best model in the folder and returns its evaluation."""
        history = self.history
        if history.step and self._share_done() >= 1:
            log.info("The run is at step %d, which meets its limit already.", history.step)
        elif history.step:
            log.info("Resuming from step %d.", history.step)
        with (
            closing(Curves(self._folder.path / "curves", history.step + 1)) as curves,
            deferred_interrupts() as interrupted,
            progress_bar("Training", self._share_done()) as report,
        ):
            while self._share_done() < 1 and not hosts.greatest(interrupted.is_set()):
                loss = self._take_step(curves)
                epoch = history.examples // self._job.pairs + 1
                remark = f"epoch {epoch}, step {history.step}, loss {loss:.3f}"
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

    def _take_step(self, curves: Curves) -> float:
        history, recipe, step = self.history, self._job.recipe, self._upcoming
        began = time.monotonic()
        rate_share = history.rate_share * recipe.rate_share(history.step + 1)
        self._state, pending = self._learner.step(
            self._state, step.rows, step.shape, history.step + 1, rate_share
        )
        self._upcoming = next(self._steps)  # While the devices work.
        if not math.isfinite(loss := float(pending)):
            raise TrainingError(
                f"The loss became {loss} at step {history.step + 1}. What was saved before is "
                "kept. Train into a new folder with a lower --gin.LEARNING_RATE."
            )
        history.step += 1
        history.cursor = step.following
        history.examples += step.examples
        self._unsaved = True
        pace = step.examples / (time.monotonic() - began)
        curves.add(history.step, "train", {"loss": loss, "examples_per_second": pace})
        improved = history.evaluation_is_due(recipe) and self._evaluate(curves, scheduled=True)
        history.seconds = self._seconds()
        if improved or history.seconds - self._saved_at >= 60 * recipe.checkpoint_minutes:
            self._save()
        if improved:
            self._publish()
        return loss

    def _evaluate(self, curves: Curves, *, scheduled: bool) -> bool:
        """Returns whether the present weights are the best so far."""
        job, began = self._job, self._seconds()
        generator = Generator(replace(job.model, params=self._state.weights), job.recipe.precision)
        # The dev inputs are in their order already.
        outputs = generator.generate(job.validation.written, Beam(1), order="file", revise=False)
        texts, metric = [output.text for output in outputs], job.recipe.dev_metric
        loss = partial(self._learner.mean_entropy, self._state.weights)
        # Hosts that each hold all the weights may round differently, and so write other texts.
        scores = {name: hosts.greatest(n) for name, n in job.validation.scores(texts, loss).items()}
        evaluation = Evaluation(self.history.step, scores, texts)
        self.history.evaluation_seconds = self._seconds() - began
        curves.add(evaluation.step, "dev", evaluation.scores)
        log.info("Step %d: dev %s.", evaluation.step, spelled_scores({metric: scores[metric]}))
        improved = self.history.record(evaluation, job.recipe, scheduled=scheduled)
        if improved:
            self._best_weights, self._unsaved = hosts.on_host(self._state.weights), True
        return improved

    def _save(self) -> None:
        if self._unsaved:
            self._folder.save(Checkpoint(self._state, self._best_weights, self.history))
            self._unsaved, self._saved_at = False, self._seconds()

    def _publish(self) -> None:
        if self.history.step:
            weights = self._best_weights or hosts.on_host(self._state.weights)
            self._folder.publish(replace(self._job.model, params=weights))

    def _seconds(self) -> float:
        return hosts.greatest(time.monotonic() - self._clock_start)

    def _share_done(self) -> float:
        return self.history.share_done(self._job.recipe, self._job.pairs, self._job.chunks)
