# Each target sets up .venv itself. All that it needs is Python 3.11 or later;
# `make lint` also needs npm, for the linter of the pages' scripts.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# PNGs need a browser. On a Linux machine with none, take the kaleido that brings its own.
BROWSERS := chromium chromium-browser google-chrome google-chrome-stable microsoft-edge brave-browser
BROWSER := $(BROWSER_PATH)$(shell for name in $(BROWSERS); do command -v $$name || true; done)
HEADLESS := $(if $(BROWSER),,$(if $(filter Linux,$(shell uname)),headless))
comma := ,

.PHONY: demo test test-slow lint schema docs bench clean

demo: $(VENV)/.run$(HEADLESS)
	rm -rf demo
	$(BIN)/logpipe ingest sample_data --layout '{device}/{build}' --db demo/logpipe.duckdb
	@echo
	$(BIN)/logpipe report --db demo/logpipe.duckdb --out demo/report
	@echo
	@echo "Build 412 has a planted slowdown, so this exits 3, for a regression."
	$(BIN)/logpipe compare build=409 build=412 --where device=camera-a \
		--db demo/logpipe.duckdb --out demo/comparison; test $$? -eq 3
	@echo
	@echo "Open demo/report/index.html, then follow docs/tour.md."

test: $(VENV)/.dev$(HEADLESS)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m 'not slow'

test-slow: $(VENV)/.dev$(HEADLESS)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m slow

lint: $(VENV)/.dev$(HEADLESS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.12 check --error-on-warnings logpipe

schema: $(VENV)/.dev$(HEADLESS)
	$(BIN)/python -c 'from logpipe.store import template; template.build()'

docs: $(VENV)/.dev$(HEADLESS)
	$(BIN)/python -m docs.generate

bench: $(VENV)/.dev$(HEADLESS)
	$(BIN)/python -m benchmarks

clean:
	rm -rf demo benchmarks/inputs build dist

$(VENV)/.run$(HEADLESS): EXTRAS := $(if $(HEADLESS),[headless])
$(VENV)/.dev$(HEADLESS): EXTRAS := [dev$(if $(HEADLESS),$(comma)headless)]
$(VENV)/.run$(HEADLESS) $(VENV)/.dev$(HEADLESS): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"logpipe needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	sed '$(if $(HEADLESS),/^kaleido==/d)' constraints.txt > $(VENV)/constraints.txt
	$(BIN)/pip install --quiet --disable-pip-version-check -c $(VENV)/constraints.txt -e '.$(EXTRAS)'
	touch $@
