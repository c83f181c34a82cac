# Functions that find a tool, or install it: from Debian's packages, or else under target/tools.
# shellcheck shell=bash
tools=$PWD/target/tools

fail() {
  echo "error: $*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

apt_install() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  has apt-get || fail "please install $*, and run this again"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# need COMMAND PACKAGE…
need() {
  has "$1" || apt_install "${@:2}"
}

need_rust() {
  has cargo || fail "please install Rust 1.95 or later, from https://rustup.rs"
  cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
  cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
}

need_node() {
  if ! node -e 'process.exit(parseInt(process.versions.node) < 20)' 2>/dev/null; then
    if has micromamba; then
      [ -x "$tools/node/bin/node" ] || micromamba create -q -y -p "$tools/node" -c conda-forge 'nodejs>=20'
      export PATH=$tools/node/bin:$PATH
    else
      apt_install nodejs npm
    fi
  fi
  [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --silent
}

need_chromium() {
  [ -n "${CHROMIUM:-}" ] || has chromium-browser || need chromium chromium fonts-dejavu-core
}

need_python_tools() {
  if [ ! -x "$tools/python/bin/mypy" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet 'mypy==1.*' 'ruff==0.14.*'
  fi
  export PATH=$tools/python/bin:$PATH
}
