PYTHON ?= python3
SEEDS ?= 100000
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install
PYTEST := $(BIN)/pytest -q -n 3 --dist worksteal

.PHONY: demo recording tools test thorough quick newest-git lint bench history setups simulate sweep

demo: .venv/installed
	$(BIN)/towpath demo

# termtosvg stops when its input ends.
recording: .venv/installed-dev
	sleep 30 | $(BIN)/uv tool run --with 'setuptools<81' termtosvg docs/demo.svg -c "$(BIN)/towpath demo" -g 110x34 -t window_frame -m 300 -D 12000
	perl -pi -e 's|\Q$(CURDIR)\E/||g' docs/demo.svg

tools: .tools/installed .tools/gitea/installed .tools/temporal/installed .tools/git/installed

test: .venv/installed-dev tools
	$(PYTEST) -m "not thorough"

thorough: .venv/installed-dev tools .tools/runners/installed
	$(PYTEST) -m thorough

quick: .venv/installed-dev
	$(PYTEST) -m "not slow and not thorough and not real_agents and not gitea and not browser and not temporal"

newest-git: .venv/installed-dev .tools/git/installed
	NEWEST_GIT=1 $(PYTEST) -m "not gitea and not thorough and not ref_files" $(or $(ONLY),tests/engine tests/safety tests/unsaved)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev .tools/temporal/installed
	$(BIN)/python -m benchmarks $(ONLY)

history: .venv/installed-dev
	$(BIN)/python -m benchmarks.history $(CLONES)

setups: .venv/installed-dev
	$(BIN)/python -m benchmarks.setups $(CLONES)

simulate: .venv/installed-dev
	PYTHONPATH=tests $(BIN)/python -m proof.simulate $(SEEDS)

sweep: .venv/installed-dev
	PYTHONPATH=tests $(BIN)/python -m proof.sweep $(ONLY)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(INSTALL) -q -c constraints.txt -r requirements-dev.txt
	touch $@

.tools/installed: tests/agent-programs/package.json
	@if command -v npm >/dev/null; then \
		mkdir -p .tools && cp $< .tools/ && npm install --prefix .tools --no-audit --no-fund && touch $@; \
	else \
		echo "WARNING: npm is missing, so the tests of the real agent programs will be skipped."; \
	fi

.tools/git/installed:
	@if command -v micromamba >/dev/null; then \
		micromamba create -q -y -p "$(CURDIR)/.tools/git" -c conda-forge git=2.56 && touch $@; \
	else \
		echo "WARNING: micromamba is missing, so the tests of the newest git will be skipped."; \
	fi

.tools/gitea/installed:
	@if command -v micromamba >/dev/null; then \
		micromamba create -q -y -p "$(CURDIR)/.tools/gitea" -c conda-forge gitea=1.25.5 && touch $@; \
	else \
		echo "WARNING: micromamba is missing, so the tests against a real Gitea will be skipped."; \
	fi

.tools/temporal/installed: | .tools/gitea/installed
	@if command -v micromamba >/dev/null; then \
		micromamba create -q -y -p "$(CURDIR)/.tools/temporal" -c conda-forge temporalio-cli=1.7.0 && touch $@; \
	else \
		echo "WARNING: micromamba is missing, so the tests against a real Temporal will be skipped."; \
	fi

.tools/runners/installed:
	@if command -v micromamba >/dev/null; then \
		micromamba create -q -y -p "$(CURDIR)/.tools/runners" -c conda-forge go-nocgo gradle && touch $@; \
	else \
		echo "WARNING: micromamba is missing, so Go and Gradle are tested only if they are on PATH."; \
	fi
