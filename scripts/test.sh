#!/usr/bin/env bash
# Installs the test dependencies into .venv, then lints, checks types and runs the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
"${PYTHON:-python3}" -m venv .venv
# pip finds a local CPU build of PyTorch where there is one, and uv installs the rest much faster.
.venv/bin/pip install --quiet --disable-pip-version-check --no-compile uv torch==2.13.0
.venv/bin/uv pip install --quiet --python .venv --editable ".[test,beam]"
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
.venv/bin/pytest --numprocesses 2 "$@"
