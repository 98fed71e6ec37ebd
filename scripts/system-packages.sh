# Sourced by setup.sh. Packages go by their Debian names.

say() { echo "setup: $*" >&2; }
fail() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }

can_be_root() { [ "$(id -u)" = 0 ] || { has sudo && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }; }; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

system_packages() {
    if has apt-get && can_be_root; then
        say "installing with apt: $*"
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
    elif has dnf && can_be_root; then
        local names=("${@/libc6-dev/glibc-devel}")
        names=("${names[@]/python3-venv/python3-pip}")
        names=("${names[@]/fonts-dejavu-core/dejavu-sans-fonts}")
        say "installing with dnf: ${names[*]}"
        as_root dnf install -y -q "${names[@]}"
    elif has apt-get; then
        unpack_packages "$@"
    else
        fail "install these with your package manager, and try again: $*"
    fi
    hash -r
}

# Only the sandbox, the browser and the broker can run from another folder.
unpack_packages() {
    local root="$TURNPROOF_TOOLS/debian" apt package
    for package in "$@"; do
        case $package in
        bubblewrap | chromium | fonts-* | nats-server | python3-venv) ;;
        *) fail "ask an administrator to run: apt-get install $*" ;;
        esac
    done
    say "no root here, so unpacking into $root: $*"
    mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial"
    apt=(apt-get -qq -o "Dir::State::lists=$root/apt/lists" -o "Dir::Cache=$root/apt" -o Debug::NoLocking=1)
    "${apt[@]}" update 2>/dev/null || true
    "${apt[@]}" install -y --download-only --no-install-recommends "$@"
    find "$root/apt/archives" -name '*.deb' -exec dpkg-deb --extract {} "$root" \;
    rm -r "$root/apt"

    [ ! -e "$root/usr/bin/bwrap" ] || ln -sf "$root/usr/bin/bwrap" "$TURNPROOF_TOOLS/bin/bwrap"
    [ ! -e "$root/usr/sbin/nats-server" ] || ln -sf "$root/usr/sbin/nats-server" "$TURNPROOF_TOOLS/bin/nats-server"
    if [ -e "$root/usr/lib/chromium/chromium" ]; then
        local libraries="lib/$(uname -m)-linux-gnu"
        cat >"$TURNPROOF_TOOLS/bin/chromium" <<SCRIPT
#!/bin/sh
export LD_LIBRARY_PATH="$root/usr/$libraries:$root/usr/$libraries/pulseaudio:$root/$libraries"
export XDG_DATA_HOME="$root/usr/share"
[ -d /etc/fonts ] || export FONTCONFIG_PATH="$root/etc/fonts"
exec "$root/usr/lib/chromium/chromium" "\$@"
SCRIPT
        chmod +x "$TURNPROOF_TOOLS/bin/chromium"
    fi
}
