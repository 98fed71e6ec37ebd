# Each target first installs what it needs and says so; see scripts/setup.sh.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.PHONY: run test lint bench

# Puts what the set-up installed on the path.
WITH_TOOLS := . scripts/env.sh &&
HARNESS := server/sandbox/python
# The rest of the Python, from the harness, whose settings it shares.
OTHER_PYTHON := ../../engine/bundle ../../protocols/checks ../../benches

# Pass more options with ARGS, as in: make run ARGS="--listen 127.0.0.1:4000"
run:
	@bash scripts/setup.sh run
	$(WITH_TOOLS) exec cargo run --locked -- serve --examples $(ARGS)

test:
	@bash scripts/setup.sh test
	$(WITH_TOOLS) cargo test --locked --no-run
	$(WITH_TOOLS) rm -rf "$$TURNPROOF_TOOLS/doctor" && "$$TURNPROOF_BIN" doctor --install --projects IMAPClient,PyJWT --data-dir "$$TURNPROOF_TOOLS/doctor"
	$(WITH_TOOLS) cargo test --locked
	$(WITH_TOOLS) cd $(HARNESS) && "$$TURNPROOF_TOOLS/python/bin/pytest" -q
	$(WITH_TOOLS) cd end2end && npx playwright test

# Pass parts with ARGS, as in: make bench ARGS=pages. See docs/performance.md.
bench:
	@bash scripts/setup.sh bench
	$(WITH_TOOLS) cargo build --locked --release
	$(WITH_TOOLS) "$$TURNPROOF_TOOLS/peers/bin/python" server/benches/bench.py --turnproof "$${TURNPROOF_BIN%/debug/*}/release/turnproof" --peers "$$TURNPROOF_TOOLS/peers" $(ARGS)

lint:
	@bash scripts/setup.sh test
	$(WITH_TOOLS) cargo fmt --check
	$(WITH_TOOLS) cargo clippy --locked --all-targets -- -D warnings
	$(WITH_TOOLS) cargo clippy --locked -p turnproof-app --features hydrate --target wasm32-unknown-unknown -- -D warnings
	$(WITH_TOOLS) cd $(HARNESS) && PATH="$$TURNPROOF_TOOLS/python/bin:$$PATH" && ruff format --check --config pyproject.toml . $(OTHER_PYTHON) && ruff check --config pyproject.toml . $(OTHER_PYTHON) && mypy
	$(WITH_TOOLS) end2end/node_modules/.bin/eslint --config end2end/eslint.config.js --max-warnings 0 end2end public
	$(WITH_TOOLS) cd end2end && npx prettier --check '**/*.js' '../public/*.js' '../style/*.css'
