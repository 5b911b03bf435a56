#!/usr/bin/env bash
# Installs verbalize into .venv, trains on the example file, and prints held-out sentences.
set -euo pipefail
cd "$(dirname "$0")/.."
"${PYTHON:-python3}" -m venv .venv
.venv/bin/pip install --quiet --disable-pip-version-check --editable .
.venv/bin/verbalize train examples/cafes.csv --out runs/cafes --epochs 6
