# Each target first installs what it needs and says so; see scripts/setup.sh.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.PHONY: run dev test conformance lint bench

# Puts what the set-up installed on the path.
WITH_TOOLS := . scripts/env.sh &&
RELEASE := $${TURNPROOF_BIN%/debug/*}/release/turnproof
HARNESS := server/sandbox/python
# The rest of the Python, from the harness, whose settings it shares.
OTHER_PYTHON := ../../formats/bundle ../../protocols/checks ../../assistants/tests ../../runtimes/src ../../benches ../../../conformance
# The conformance tests are ignored unless their data is named.
CONFORMANCE := $(if $(and $(TURNPROOF_DATASETS),$(TURNPROOF_RECORDED)),--include-ignored)

# Pass more options with ARGS, as in: make run ARGS="--listen 127.0.0.1:4000"
run:
	@bash scripts/setup.sh run
	$(WITH_TOOLS) exec cargo run --locked -- serve --examples --public-results $(ARGS)

# Serves as `run` does, and rebuilds and restarts on a change. CSS and scripts need only a reload.
dev:
	@bash scripts/setup.sh dev
	$(WITH_TOOLS) exec "$$TURNPROOF_TOOLS/python/bin/watchfiles" --target-type command 'cargo run -- serve --examples --public-results $(ARGS)' app server migrations Cargo.toml

test:
	@bash scripts/setup.sh test
	$(WITH_TOOLS) cargo test --locked --no-run
	$(WITH_TOOLS) rm -rf "$$TURNPROOF_TOOLS/doctor" && "$$TURNPROOF_BIN" doctor --install --projects IMAPClient,PyJWT --data-dir "$$TURNPROOF_TOOLS/doctor"
	$(if $(CONFORMANCE),$(WITH_TOOLS) python3 conformance/back_ends.py --turnproof "$$TURNPROOF_BIN" --sample)
	$(WITH_TOOLS) cargo test --locked -- $(CONFORMANCE)
	$(WITH_TOOLS) cd $(HARNESS) && "$$TURNPROOF_TOOLS/python/bin/pytest" -q
	$(WITH_TOOLS) "$$TURNPROOF_TOOLS/python/bin/pytest" -q -p no:cacheprovider conformance/test_vendor_sdks.py
	$(WITH_TOOLS) python3 conformance/real_agents/runs.py --turnproof "$$TURNPROOF_BIN" --agents "$$TURNPROOF_TOOLS/codex" --only codex
	$(WITH_TOOLS) cd end2end && npx playwright test

# The gate and repository suites on real projects, real agents and real back ends, which are too slow for CI.
conformance:
	@bash scripts/setup.sh conformance
	$(WITH_TOOLS) cargo build --locked --release
	$(WITH_TOOLS) python3 conformance/real_agents/hooks.py --turnproof "$(RELEASE)" --agents "$$TURNPROOF_TOOLS/agents"
	$(WITH_TOOLS) python3 conformance/real_agents/runs.py --turnproof "$(RELEASE)" --agents "$$TURNPROOF_TOOLS/agents" --slow 75
	$(WITH_TOOLS) PATH="$$TURNPROOF_TOOLS/agents/node_modules/.bin:$$PATH" python3 conformance/gate_projects.py --turnproof "$(RELEASE)" --projects "$${TURNPROOF_DATASETS:-../shared/datasets}/projects"
	$(WITH_TOOLS) PATH="$$TURNPROOF_TOOLS/agents/node_modules/.bin:$$PATH" python3 conformance/repository_suites.py --turnproof "$(RELEASE)" --projects "$${TURNPROOF_DATASETS:-../shared/datasets}/projects"
	$(WITH_TOOLS) TURNPROOF_DATASETS="$${TURNPROOF_DATASETS:-../shared/datasets}" TURNPROOF_RECORDED="$${TURNPROOF_RECORDED:-../shared/recorded}" python3 conformance/back_ends.py --turnproof "$(RELEASE)"

# Pass parts with ARGS, as in: make bench ARGS=pages. See docs/performance.md.
bench:
	@bash scripts/setup.sh bench
	$(WITH_TOOLS) cargo build --locked --release
	$(WITH_TOOLS) "$$TURNPROOF_TOOLS/peers/bin/python" server/benches/bench.py --turnproof "$(RELEASE)" --peers "$$TURNPROOF_TOOLS/peers" $(ARGS)

lint:
	@bash scripts/setup.sh test
	$(WITH_TOOLS) cargo fmt --check
	$(WITH_TOOLS) cargo clippy --locked --all-targets -- -D warnings
	$(WITH_TOOLS) cargo clippy --locked -p turnproof-app --features hydrate --target wasm32-unknown-unknown -- -D warnings
	$(WITH_TOOLS) cd $(HARNESS) && PATH="$$TURNPROOF_TOOLS/python/bin:$$PATH" && ruff format --check --config pyproject.toml . $(OTHER_PYTHON) && ruff check --config pyproject.toml . $(OTHER_PYTHON) && mypy && mypy ../../../conformance/real_agents ../../../conformance/*.py
	$(WITH_TOOLS) end2end/node_modules/.bin/eslint --config end2end/eslint.config.js --max-warnings 0 end2end public
	$(WITH_TOOLS) cd end2end && npx prettier --check '**/*.js' '../public/*.js' '../style/*.css'
