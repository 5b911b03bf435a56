"""The Colab notebook at a tiny size, with a stand-in for Colab's Drive and upload dialog."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[1] / "notebooks/colab.ipynb"
COLAB = """
import sys, types
from pathlib import Path
sys.modules["google.colab"] = types.SimpleNamespace(
    drive=types.SimpleNamespace(mount=lambda place: None, flush_and_unmount=lambda: None),
    files=types.SimpleNamespace(upload=lambda: {{"rows.csv": Path({upload!r}).read_bytes()}}),
)
"""


def execute(upload, **settings):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells[1].source += COLAB.format(upload=str(upload))
    notebook.cells[1].source += "".join(f"{name} = {value!r}\n" for name, value in settings.items())
    NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert "image/png" in outputs[-1]["data"]
    return "".join(output.get("text", "") for output in outputs)


@pytest.mark.slow
def test_the_notebook_trains_on_an_upload_and_goes_on_in_a_new_kernel(tiny_run, cafes, tmp_path):
    settings = {"DATA": "upload", "MODEL": str(tiny_run.folder), "FOLDER": str(tmp_path)}
    first = execute(cafes, MINUTES=1e-6, **settings)
    assert "Upload the data file." in first
    assert len((tmp_path / "texts.jsonl").read_text().splitlines()) == 160
    second = execute("gone with the old machine", MINUTES=1e-6, **settings)
    assert "The run is at step 1" in second
