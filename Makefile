PYTHON ?= python3
BIN := .venv/bin
PIP := python -m pip install --quiet --disable-pip-version-check
INSTALL := $(BIN)/$(PIP) --constraint constraints.txt

.PHONY: run test lint gate baselines manual wheel

run: .venv/installed
	$(BIN)/python -m scenarios.forest_trail $(ARGS)

test: .venv/installed-dev .venv-airsim/installed .venv-cosysairsim/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each scenario, briefly, against its baseline in results/gate.
gate: .venv/installed
	$(BIN)/python .ci/gate.py

baselines: .venv/installed
	$(BIN)/python .ci/gate.py --record

# The commands and the Python that the manual shows.
manual: .venv/installed-dev
	$(BIN)/python .ci/manual.py

wheel:
	PYTHON=$(PYTHON) .ci/wheel

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Skyloop into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Skyloop, torch and the test tools into .venv"
	@$(INSTALL) --editable ".[dev,torch]"
	@touch $@ .venv/installed

# The stock AirSim clients, which the tests fly against our server. They need homes of their own.
.venv-airsim/installed:
	$(PYTHON) -m venv $(@D)
	@$(@D)/bin/$(PIP) "numpy<2.3" rpc-msgpack==0.6 setuptools wheel
	@$(@D)/bin/$(PIP) --no-build-isolation --no-deps airsim==1.8.1
	@touch $@

.venv-cosysairsim/installed:
	$(PYTHON) -m venv $(@D)
	@$(@D)/bin/$(PIP) cosysairsim==3.5.0
	@touch $@
