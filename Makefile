# Needs only Python 3.15 or later. Without uv on PATH, one is installed in .tools/.
PYTHON ?= python3
LOCAL_UV := .tools/bin/uv
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo $(LOCAL_UV))
NEEDS_UV := $(filter $(LOCAL_UV),$(UV))

.PHONY: demo test test-slow lint schema pins install-pins

demo: $(NEEDS_UV)
	$(UV) run enrich demo

test: $(NEEDS_UV)
	$(UV) run pytest

# The fault harness checks how soon work resumes, so it must not share the cores with other tests.
test-slow: $(NEEDS_UV)
	$(UV) run pytest -m slow --ignore tests/faults/test_harness.py
	$(UV) run pytest -m slow -n0 tests/faults/test_harness.py

lint: $(NEEDS_UV)
	$(UV) run ruff check .
	$(UV) run ruff format --check .
	$(UV) run mypy
	$(UV) run lint-imports

# Run after adding a migration.
schema: $(NEEDS_UV)
	$(UV) run python scripts/dump_schema.py

# Run after changing a dependency.
pins: $(NEEDS_UV)
	$(UV) export --quiet --no-header --no-annotate --no-hashes --no-emit-project --output-file requirements.txt

# Fails if the pins and pyproject.toml disagree. Set UV_NO_SYNC=1 to keep `uv run` on these versions.
install-pins: $(NEEDS_UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --python .venv --requirements requirements.txt --editable . --group dev

# Debian and Ubuntu package venv and pip separately from Python, so either may be the one that is there.
$(LOCAL_UV):
	@echo "Installing uv in .tools/"
	@if $(PYTHON) -m ensurepip --version >/dev/null 2>&1; then \
		$(PYTHON) -m venv --clear .tools && .tools/bin/python -m pip install --quiet --disable-pip-version-check uv; \
	elif $(PYTHON) -m pip --version >/dev/null 2>&1; then \
		$(PYTHON) -m pip install --quiet --disable-pip-version-check --upgrade --target .tools uv; \
	else \
		echo "$(PYTHON) has neither venv nor pip. Install uv, or python3-venv, and try again." >&2; exit 1; \
	fi
