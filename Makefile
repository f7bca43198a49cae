PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
UNIT := -n auto --maxprocesses 4 --dist loadfile --ignore tests/integration

.PHONY: serve test test-lowest test-integration lint openapi bench pin

serve: .venv/runtime.installed
	$(BIN)/classmetrics serve $(ARGS)

test: .venv/dev.installed
	$(BIN)/pytest $(UNIT) -m 'not slow' $(ARGS)

test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest $(UNIT) $(ARGS)

test-integration: .venv/dev.installed .venv/integration.installed .venv/torch.installed
	$(BIN)/pytest $(UNIT) -m slow
	$(BIN)/pytest tests/integration $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: .venv/runtime.installed
	$(BIN)/python -m classmetrics.api.spec > openapi/openapi.json

bench: .venv/dev.installed .venv/bench.installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
pin: .venv/dev.installed
	$(COMPILE) pyproject.toml --extra otlp --extra sql -o requirements/runtime.txt $(ARGS)
	$(COMPILE) --group dev -c requirements/runtime.txt -o requirements/dev.txt $(ARGS)
	$(COMPILE) --group integration -c requirements/runtime.txt -c requirements/dev.txt -o requirements/integration.txt $(ARGS)
	@# Alone, because what torch needs depends on its build: pip takes the CPU one where its indexes offer that.
	$(COMPILE) --group torch --no-deps -o requirements/torch.txt $(ARGS)
	$(COMPILE) --group bench -c requirements/runtime.txt -c requirements/dev.txt -o requirements/bench.txt $(ARGS)
	$(COMPILE) --resolution lowest-direct pyproject.toml --all-extras -o requirements/lowest.txt $(ARGS)
	$(COMPILE) --group test -c requirements/lowest.txt -o requirements/lowest-test.txt $(ARGS)

.venv/runtime.installed: requirements/runtime.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r $<
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.venv/%.installed: requirements/%.txt .venv/runtime.installed
	$(BIN)/pip install --quiet -r $<
	touch $@

$(LOWEST)/installed: requirements/lowest.txt requirements/lowest-test.txt pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet -r requirements/lowest.txt -r requirements/lowest-test.txt --editable .
	touch $@
