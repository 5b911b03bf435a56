#!/usr/bin/env bash
# Installs the test dependencies into .venv, then lints, checks types and runs the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
"${PYTHON:-python3}" -m venv .venv
.venv/bin/pip install --quiet --disable-pip-version-check --no-compile --editable ".[test,beam]"
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
.venv/bin/pytest --numprocesses 2 "$@"
