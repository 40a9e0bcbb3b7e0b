PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# The tests start Patchroom hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bubblewrap

demo: .venv/installed bubblewrap
	$(BIN)/patchroom demo

test: .venv/installed-dev bubblewrap
	bash tests/support/install-tools
	$(BIN)/pytest -q -n 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

bubblewrap:
	@command -v bwrap >/dev/null || bash .ci/install-packages bubblewrap \
	  || echo "Could not install bubblewrap. Install it with your package manager."
