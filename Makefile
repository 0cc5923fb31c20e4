BIN := .venv/bin
LAB := tests/lab/lab
# Without compiled modules every command starts a second later.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup lint test test-all bench demo docs facts screenshots

setup:
	@tests/lab/setup

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(CURDIR)/$(BIN):$$PATH" ansible-lint --offline --strict playbooks/*.yml </dev/null
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest -m "not slow"

test-all: lint
	$(BIN)/pytest

# make bench ONLY="scan cluster"
bench: setup
	$(BIN)/python -m tests.bench $(ONLY)

demo: setup
	@tests/lab/demo

docs: setup
	$(BIN)/python -m tests.docs.generate

facts: setup
	tests/facts/record-all

screenshots: setup
	$(BIN)/python -m tests.tui.screenshots
