# Sourced from the checkout's root. Puts what setup.sh installed ahead of the system's programs.
export TURNPROOF_TOOLS="${TURNPROOF_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/turnproof-dev}"
export TURNPROOF_BIN="${CARGO_TARGET_DIR:-$PWD/target}/debug/turnproof"
export PATH="$TURNPROOF_TOOLS/rust/bin:$TURNPROOF_TOOLS/node/bin:$TURNPROOF_TOOLS/bin:$PATH:$HOME/.cargo/bin"
