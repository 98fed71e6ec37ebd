#!/usr/bin/env bash
# Installs what is missing for `run`, `dev`, `test`, `conformance` or `bench`, and says what it installs.
#
# System packages go through apt or dnf, as root or with sudo. Without either right, Debian's
# packages are unpacked into the tools folder instead. Everything else goes into that folder.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/env.sh
. scripts/system-packages.sh

LEAST_RUST=1.95.0
FALLBACK_RUST=1.96.0
WASM=wasm32-unknown-unknown

at_least() { [ "$(printf '%s\n' "$1" "$2" | sort -V | head -n 1)" = "$2" ]; }

rust_is_recent() {
    local version
    version=$(rustc --version 2>/dev/null) && at_least "$(cut -d' ' -f2 <<<"$version")" "$LEAST_RUST"
}

has_wasm() { [ -d "$(rustc --print target-libdir --target "$WASM")" ]; }

from_conda_forge() {
    local folder="$TURNPROOF_TOOLS/$1"
    shift
    has micromamba || return 1
    say "installing $* from conda-forge into $folder"
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "$@" && hash -r
}

rust_from_conda_forge() { from_conda_forge rust "rust=$FALLBACK_RUST" "rust-std-$WASM=$FALLBACK_RUST"; }

rust_from_rustup() {
    if has rustup; then
        say "installing stable Rust with rustup, for this checkout"
        rustup toolchain install stable && rustup override set stable
    else
        say "installing rustup and stable Rust into ~/.rustup and ~/.cargo"
        has curl || system_packages curl ca-certificates
        curl --proto '=https' -fsS https://sh.rustup.rs | sh -s -- -y --no-modify-path
    fi
}

set_up_rust() {
    rust_is_recent || rust_from_rustup || rust_from_conda_forge || true
    rust_is_recent || fail "Rust $LEAST_RUST or later is needed; see https://rustup.rs"
    has_wasm && return
    if has rustup; then
        say "adding the $WASM target with rustup"
        timeout 300 rustup target add "$WASM" && return
    fi
    rust_from_conda_forge || say "going on without the $WASM target: pages will have no chart hover"
}

# The first Python that can make an environment. The system's comes first, as it does for the
# sandbox, so that the benchmark's two sides run the same one.
tools_python() {
    for python in /usr/bin/python3 python3; do
        "$python" -c 'import ensurepip, tomllib' 2>/dev/null && echo "$python" && return
    done
    return 1
}

# Takes the environment's name, its requirements, and options for pip.
set_up_environment() {
    local folder="$TURNPROOF_TOOLS/$1" requirements=$2 python
    cmp -s "$requirements" "$folder/requirements.txt" && return
    if ! python=$(tools_python); then
        from_conda_forge base-python python=3.12 || fail "the tests need Python 3.11 or later, with venv"
        python="$TURNPROOF_TOOLS/base-python/bin/python"
    fi
    say "installing $requirements into $folder"
    "$python" -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet --requirement "$requirements" "${@:3}"
    cp "$requirements" "$folder/requirements.txt"
}

node_is_recent() { has npm && at_least "$(node --version | tr -d v)" 20.11.0; }

set_up_browser_tests() {
    node_is_recent || from_conda_forge node nodejs=22 || system_packages nodejs npm
    cmp -s end2end/package-lock.json end2end/node_modules/installed.json && return
    say "installing Playwright and ESLint into end2end/node_modules"
    (cd end2end && npm ci --no-audit --no-fund && cp package-lock.json node_modules/installed.json)
}

set_up_agents() {
    local folder="$TURNPROOF_TOOLS/agents" wanted=conformance/real_agents/package.json
    node_is_recent || from_conda_forge node nodejs=22 || system_packages nodejs npm
    cmp -s "$wanted" "$folder/installed.json" && return
    say "installing the coding agents and pnpm into $folder"
    mkdir -p "$folder" && cp "$wanted" "$folder/"
    (cd "$folder" && npm install --no-package-lock --no-audit --no-fund && cp package.json installed.json)
}

# The tests try one real agent, at the version with which `make conformance` tries it.
set_up_one_agent() {
    local folder="$TURNPROOF_TOOLS/codex" wanted=conformance/real_agents/package.json
    cmp -s "$wanted" "$folder/installed.json" && return
    say "installing Codex into $folder"
    npm install --prefix "$folder" --no-package-lock --no-audit --no-fund \
        "@openai/codex@$(node -p "require('./$wanted').dependencies['@openai/codex']")"
    cp "$wanted" "$folder/installed.json"
}

# Back ends are built with Go 1.23.4 or later, and BaxBench's tests need Python 3.12. Turnproof gets
# that Python itself where micromamba is installed.
set_up_back_ends() {
    has go && at_least "$(go env GOVERSION | tr -d a-z)" 1.23.4 && return
    from_conda_forge go go-nocgo || fail "the tests need Go 1.23.4 or later; see https://go.dev/dl"
    ln -sf "$TURNPROOF_TOOLS/go/bin/go" "$TURNPROOF_TOOLS/bin/"
}

set_up_nextest() {
    cargo nextest --version >/dev/null 2>&1 && return
    if from_conda_forge nextest cargo-nextest; then
        ln -sf "$TURNPROOF_TOOLS/nextest/bin/cargo-nextest" "$TURNPROOF_TOOLS/bin/"
    else
        say "building cargo-nextest into $TURNPROOF_TOOLS, for the gate's tests"
        cargo install --locked --debug --root "$TURNPROOF_TOOLS" cargo-nextest
    fi
}

[ "$(uname)" = Linux ] || fail "Turnproof's sandbox needs Linux; use a virtual machine or WSL 2"
mkdir -p "$TURNPROOF_TOOLS/bin"

wanted=()
has cc || wanted+=(gcc libc6-dev)
has bwrap || wanted+=(bubblewrap)
has python3 || wanted+=(python3)
tools_python >/dev/null || wanted+=(python3-venv)
if [ "${1:-run}" = test ]; then
    has git || wanted+=(git)
    has make || wanted+=(make)
    has g++ || wanted+=(g++)
    has openssl || wanted+=(openssl)
    has nats-server || [ -x /usr/sbin/nats-server ] || wanted+=(nats-server)
    has chromium || has chromium-browser || has google-chrome || wanted+=(chromium fonts-dejavu-core)
elif [ "${1:-run}" = conformance ]; then
    has git || wanted+=(git)
    has go || wanted+=(golang-go)
    has g++ || wanted+=(g++)
    has ffmpeg || wanted+=(ffmpeg)
    has convert || wanted+=(imagemagick)
    has pdftotext || wanted+=(poppler-utils)
    has ps || wanted+=(procps)
    [ -e /usr/bin/tsc ] || wanted+=(node-typescript)
    has mvn || wanted+=(maven default-jdk-headless)
elif [ "${1:-run}" = bench ]; then
    has go || wanted+=(golang-go)
fi
[ ${#wanted[@]} -eq 0 ] || system_packages "${wanted[@]}"

set_up_rust
if [ "${1:-run}" = test ]; then
    set_up_environment python scripts/requirements.txt
    set_up_browser_tests
    set_up_one_agent
    set_up_nextest
    set_up_back_ends
elif [ "${1:-run}" = conformance ]; then
    set_up_agents
    set_up_back_ends
elif [ "${1:-run}" = dev ]; then
    set_up_environment python scripts/requirements.txt
elif [ "${1:-run}" = bench ]; then
    set_up_environment peers server/benches/peers.txt --no-deps
fi
