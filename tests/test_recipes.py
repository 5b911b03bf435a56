import re
from dataclasses import fields
from pathlib import Path

import pytest

from verbalize import Recipe, read_recipe
from verbalize.errors import SettingError
from verbalize.training.history import Evaluation, History
from verbalize.training.recipe import macro_of


@pytest.mark.parametrize("name", ["order_paper.gin", "gin/order_paper.gin"])
def test_the_papers_recipe_is_found_from_anywhere(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe = read_recipe(name)
    assert (recipe.batch_size, recipe.learning_rate, recipe.patience) == (512, 0.001, 3)
    assert (recipe.substitution, recipe.average_weights, recipe.min_eval_steps) == (0, False, 1)


def test_a_named_option_acts_like_its_macro():
    assert read_recipe("order_paper.gin", order="shuffled").dev_order == "shuffled"


def test_later_settings_win(file):
    mine = file("mine.gin", "include 'order_paper.gin'\nBATCH_SIZE = 64\nPATIENCE = 5\n")
    recipe = read_recipe(mine, bindings=["PATIENCE=None", "BASE_MODEL=google/flan-t5-base"])
    assert (recipe.batch_size, recipe.patience, recipe.model) == (64, None, "google/flan-t5-base")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("BATCHSIZE = 3", "Unknown setting 'BATCHSIZE'.*BATCH_SIZE"),
        ("BATCH_SIZE = 0", "BATCH_SIZE cannot be 0"),
        ("LEARNING_RATE = 'fast'", "LEARNING_RATE cannot be 'fast'"),
        ("ORDER = 'random'", "file, shuffled"),
        ("ORDER = %OTHER", "gives it no value"),
        ("ORDER = %ORDER", "gives it no value"),
        ("train.steps = 3", "line 1: a recipe holds only"),
        ("ORDER = (", "not valid gin"),
        ("include 'bad.gin'", "includes itself"),
        ("include 'none.gin'", "no gin file none.gin.*order_paper"),
    ],
)
def test_a_wrong_recipe_is_explained(file, text, message):
    with pytest.raises(SettingError, match=message):
        read_recipe(file("bad.gin", text + "\n"))


def test_patience_counts_failures_in_a_row_and_a_tie_is_one():
    history, recipe = History(), Recipe(patience=3)
    for epoch, bleu in enumerate([50, 55, 54, 55, 53, 60], start=1):
        history.record(Evaluation(epoch, {"bleu": bleu}, []), recipe)
        if history.share_done(recipe, pairs=100) >= 1:
            break
    assert (epoch, history.best.step) == (5, 2)


def test_the_manual_lists_every_setting():
    pages = (Path(__file__).parents[1] / f"docs/{name}.md" for name in ("training", "summaries"))
    manual = "".join(page.read_text() for page in pages)
    listed = set(re.findall(r"^\| `([A-Z_]+)`", manual, re.MULTILINE))
    assert listed == {macro_of(field.name) for field in fields(Recipe)}
