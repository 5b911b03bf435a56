"""`verbalize train`, and what shows its inputs: `inspect` and `paraphrases`."""

import csv
import json
import logging
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import verbalize
from verbalize.cli import options
from verbalize.records.examples import Fact


def train(
    data: options.TrainingData,
    out: Annotated[Path, Option(metavar="DIR", help="The model folder to make.")],
    dev: options.Dev = None,
    target: options.Target = None,
    source: options.Input = None,
    ignore: options.Ignore = None,
    model: options.Model = None,
    minutes: options.Minutes = None,
    epochs: options.Epochs = None,
    steps: options.Steps = None,
    seed: options.Seed = None,
    order: options.Order = None,
    paraphrases: options.Paraphrases = None,
    gaps: options.Gaps = None,
    precision: options.Precision = None,
    max_input_tokens: options.MaxInputTokens = None,
    task_module: options.TaskModule = None,
    gin_files: options.GinFiles = None,
    bindings: options.GinBindings = None,
    distributed: Annotated[
        bool, Option("--distributed", help="Join the other hosts of a TPU pod or a cluster's job.")
    ] = False,
    coordinator: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Of process 0, where no cluster tells it.")
    ] = None,
    processes: Annotated[int | None, Option(min=1, help="How many the job has.")] = None,
    process: Annotated[int | None, Option(min=0, help="Which this one is, from 0.")] = None,
) -> None:
    """Train a model on records and their sentences. Run it again to resume."""
    from verbalize import hosts
    from verbalize.metrics.protocols import spelled_scores
    from verbalize.training.validation import SHOWN_OUTPUTS

    if distributed or (coordinator, processes, process) != (None, None, None):
        hosts.join(coordinator, processes, process)
    if not hosts.is_leader():
        logging.getLogger("verbalize").setLevel(logging.WARNING)
    limits = {"minutes": minutes, "epochs": epochs, "steps": steps}
    with hosts.together():
        recipe = options.recipe_of(
            gin_files,
            bindings,
            model=model,
            seed=seed,
            order=order,
            paraphrases=paraphrases,
            gaps=gaps,
            precision=precision,
            max_input_tokens=max_input_tokens,
            task_module=task_module,
            **limits,
        )
        examples = options.training_data_of(data, recipe)
    columns = options.columns_of(target, source, ignore)
    trained = verbalize.train(examples, out, recipe, dev=dev, columns=columns)
    if not hosts.is_leader():
        return
    for example, text in trained.held_out[:SHOWN_OUTPUTS]:
        given = "; ".join(map(_spelled, example.facts)) or f"{example.origin}: {example.prefix}…"
        print(given, f"  -> {text}", sep="\n")
    print(
        f"\n{spelled_scores(trained.scores)} on "
        f"{trained.dev_inputs} held-out inputs (greedy, step {trained.best_step} of "
        f"{trained.steps}). The model is in {trained.folder}."
    )


def inspect(
    data: options.TrainingData,
    show: Annotated[int, Option(min=0, help="How many examples to print.")] = 5,
    as_json: options.Json = False,
    dev: options.Dev = None,
    target: options.Target = None,
    source: options.Input = None,
    ignore: options.Ignore = None,
    model: options.Model = None,
    seed: options.Seed = None,
    order: options.Order = None,
    paraphrases: options.Paraphrases = None,
    gaps: options.Gaps = None,
    max_input_tokens: options.MaxInputTokens = None,
    task_module: options.TaskModule = None,
    gin_files: options.GinFiles = None,
    bindings: options.GinBindings = None,
    # The rest of train's options change nothing here, but let one command line serve both.
    out: Annotated[str | None, Option(hidden=True)] = None,
    minutes: Annotated[float | None, Option(hidden=True)] = None,
    epochs: Annotated[int | None, Option(hidden=True)] = None,
    steps: Annotated[int | None, Option(hidden=True)] = None,
    precision: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Show what the model would be given, decoded back from its token ids."""
    recipe = options.recipe_of(
        gin_files,
        bindings,
        model=model,
        seed=seed,
        order=order,
        paraphrases=paraphrases,
        gaps=gaps,
        max_input_tokens=max_input_tokens,
        task_module=task_module,
    )
    columns = options.columns_of(target, source, ignore)
    examples = options.training_data_of(data, recipe)
    found = verbalize.inspect(examples, recipe, dev=dev, columns=columns, show=show)
    if as_json:
        print(json.dumps(asdict(found), ensure_ascii=False))
        return
    for example in found.examples:
        print(example.get("lattice") or f"input:  {example['input']}")
        print(f"target: {example['target'] or '(none)'}\n")
    print(f"{found.inputs} inputs, {found.pairs} pairs.")
    if found.columns.facts:
        print(f"Facts: {', '.join(found.columns.facts)}. Target: {found.columns.target or 'none'}.")
    for side, lengths in ("Input", found.input_tokens), ("Target", found.target_tokens):
        if lengths:
            print(f"{side} tokens: {lengths['mean']} on average, {lengths['max']} at most.")
    if found.tables_cut:
        print(f"In {found.tables_cut} pairs, not all rows of the table fit.")
    if found.documents_cut:
        print(f"In {found.documents_cut} pairs, not all sentences of the document fit.")
    print(*found.problems or ["No problems."], sep="\n")


def paraphrases(
    data: options.Data,
    threshold: Annotated[float | None, Option(help="The least score. By default 5.3.")] = None,
    target: options.Target = None,
    source: options.Input = None,
) -> None:
    """Print the dictionary that pivoting makes of parallel text, with tabs between its columns."""
    columns = options.columns_of(target, source, None)
    rules = verbalize.paraphrases(data, threshold=threshold, columns=columns)
    csv.writer(sys.stdout, "excel-tab").writerows([("phrase", "paraphrase", "score"), *rules])


def _spelled(fact: Fact) -> str:
    return " | ".join(fact) if fact.subject else ": ".join(filter(None, fact)) or "…"
