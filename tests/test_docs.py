"""The manual's examples run, its commands exist, and its links lead somewhere."""

import re
import shlex
from functools import partial
from pathlib import Path

import pytest
import typer

import verbalize
from verbalize.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def blocks(page, kinds):
    return re.findall(rf"(?s)```(?:{kinds})\n(.*?)```", PAGES[page].read_text())


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", PAGES)
def test_every_command_is_understood(page):
    commands, text = typer.main.get_command(app).commands, "".join(blocks(page, "sh|console"))
    for line in re.findall(r"(?m)^(?:\$ )?verbalize ([^>|\n]*)", text.replace("\\\n", " ")):
        name, *words = shlex.split(line.replace("--gin.", "--gin="), comments=True)
        with commands[name].make_context(name, words) as parsed:
            assert parsed.params
            for recipe in parsed.params.get("gin_files") or ():
                assert verbalize.read_recipe(recipe)


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        target = PAGES[page].parent / (file or page)
        assert target.exists()
        if anchor:
            headings = re.findall("(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_inspect_prints_what_is_shown(checkout, run):
    command, _, shown = blocks("data.md", "console")[0].partition("\n")
    assert run(*shlex.split(command)[2:])[1] == shown


def test_the_graph_is_read_as_its_twin(file):
    graph, twin = (blocks("data.md", kind)[0] for kind in ("turtle", "json"))
    (one,), (two,) = (
        verbalize.read(file(*f)).examples for f in [("a.ttl", graph), ("a.json", twin)]
    )
    assert (one.facts, one.references) == (two.facts, two.references)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["python.md", "tables.md"])
def test_the_python_runs(page, checkout, tiny_run, table_run, monkeypatch, capsys):
    (checkout / "writer").symlink_to(table_run.folder)
    tiny = partial(verbalize.train, model=tiny_run.folder)
    monkeypatch.setitem(vars(verbalize), "train", tiny)
    exec(code := "".join(blocks(page, "python")), {"verbalize": verbalize})
    assert len(capsys.readouterr().out.splitlines()) == code.count("print(")
