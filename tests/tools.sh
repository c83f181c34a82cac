# Functions that build scripts share. Most find a tool, or install it: from Debian's packages, or else under target/tools.
# shellcheck shell=bash
tools=$PWD/target/tools

fail() {
  echo "error: $*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

list_files() {
  find "$@" \( -name target -o -name __pycache__ \) -prune -o -type f ! -name '.*' ! -name '*.md' -print | LC_ALL=C sort
}

# One hash of the names and contents of the files under some paths. Compilers differ in the bytes
# that they give, so staleness is judged by what went in and what came out, not by building again.
digest() {
  local files
  files=$(list_files "$@")
  { echo "$files" && git hash-object --stdin-paths <<<"$files"; } | git hash-object --stdin
}

apt_install() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  has apt-get || fail "please install ${*:-the servers that the README names}, and run this again"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# need COMMAND PACKAGE…
need() {
  has "$1" || apt_install "${@:2}"
}

# need_daemon COMMAND PACKAGE…: unpacks the packages under target/tools, as installing them would start a service.
need_daemon() {
  local libraries package
  export PATH=$PATH:/usr/sbin:$tools/daemons/usr/sbin:$tools/daemons/usr/bin
  has "$1" && return
  apt_install
  mapfile -t libraries < <(apt-cache depends "${@:2}" | awk '$1 == "Depends:" && $2 ~ /^lib/ { print $2 }')
  apt_install "${libraries[@]}"
  mkdir -p "$tools/daemons"
  (cd "$tools/daemons" && apt-get download -qq "${@:2}" 2>/dev/null) || fail "cannot download ${*:2}"
  for package in "$tools"/daemons/*.deb; do dpkg -x "$package" "$tools/daemons" && rm "$package"; done
}

# The servers that tests start on loopback.
need_servers() {
  need_daemon nginx nginx
  need_daemon ngircd ngircd
  need_daemon ircd-ircu ircd-ircu
  export PATH=$PATH:$tools/valkey/bin
  if ! has valkey-server && ! has redis-server && has micromamba; then
    micromamba create -q -y -p "$tools/valkey" -c conda-forge valkey-server
  fi
  has valkey-server || need_daemon redis-server redis-server redis-tools
}

need_rust() {
  has cargo || fail "please install Rust 1.95 or later, from https://rustup.rs"
  cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
  cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
}

need_cargo_fuzz() {
  # libFuzzer is built from its C++ source.
  need c++ build-essential
  export PATH=$tools/bin:$PATH
  [ -x "$tools/bin/cargo-fuzz" ] || cargo install --quiet --locked --debug --root "$tools" cargo-fuzz@0.13.2
}

need_wasm_bindgen() {
  local version
  version=$(sed -n 's/^wasm-bindgen = "=\(.*\)"$/\1/p' Cargo.toml)
  export PATH=$tools/bin:$PATH
  [ "$(wasm-bindgen --version 2>/dev/null)" = "wasm-bindgen $version" ] ||
    cargo install --quiet --debug --root "$tools" --bin wasm-bindgen "wasm-bindgen-cli@$version"
}

need_node() {
  if ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' 2>/dev/null; then
    if has micromamba; then
      [ -x "$tools/node/bin/node" ] || micromamba create -q -y -p "$tools/node" -c conda-forge 'nodejs>=20'
      export PATH=$tools/node/bin:$PATH
    else
      apt_install nodejs npm
    fi
  fi
  [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --silent
}

need_browsers() {
  need_node
  [ -n "${CHROMIUM:-}" ] || has chromium-browser || need chromium-headless-shell chromium-headless-shell fonts-dejavu-core
  [ -n "${FIREFOX:-}" ] || has firefox || need firefox-esr firefox-esr
}

need_linters() {
  need clang-format clang-format
  need shellcheck shellcheck
}

need_packaging() {
  need curl curl
  need dpkg-shlibdeps dpkg-dev
  [ "$(id -u)" = 0 ] || need fakeroot fakeroot
}

need_rust_toolchain() {
  PATH=$(cd scripts && ./wasm-cargo --bin-folder):$PATH
}

need_c_toolchain() {
  need_python_tools
  [ -x "$tools/python/bin/python-zig" ] || "$tools/python/bin/pip" install --quiet 'ziglang==0.17.*'
}

need_python_toolchain() {
  need_python_tools
  [ -x "$tools/python/bin/componentize-py" ] || "$tools/python/bin/pip" install --quiet 'componentize-py==0.25.*'
}

# need_npm_packages PACKAGE_JSON FOLDER: they serve every project within that folder.
need_npm_packages() {
  need_node
  mkdir -p "$2"
  if ! cmp -s "$1" "$2/installed"; then
    cp "$1" "$2/package.json"
    (cd "$2" && npm install --silent && cp package.json installed)
  fi
}

# Scripts in Lua need no tools. These are its linter and its type checker.
need_lua_tools() {
  need luacheck lua-check
  export PATH=$PATH:$tools/lua/bin
  has lua-language-server && return
  has micromamba || fail "please install lua-language-server 3.17 or later, from https://luals.github.io"
  micromamba create -q -y -p "$tools/lua" -c conda-forge 'lua-language-server>=3.17'
}

# The compilers of every language. The tests put LANGUAGE_TOOLS first on their path.
need_languages() {
  need_lua_tools
  need_npm_packages tests/languages/no-sdk/package.json target/languages/no-sdk
  need_c_toolchain
  need_python_toolchain
  # `go:wasmexport` came in Go 1.24, which is newer than some of Debian's.
  if ! go version 2>/dev/null | grep -Eq 'go1\.(2[4-9]|[3-9][0-9])' && [ ! -x "$tools/go/bin/go" ]; then
    has micromamba || fail "please install Go 1.24 or later, from https://go.dev"
    micromamba create -q -y -p "$tools/go" -c conda-forge 'go-nocgo>=1.24'
  fi
  LANGUAGE_TOOLS=$(cd scripts && ./wasm-cargo --bin-folder):$tools/go/bin
  export LANGUAGE_TOOLS
}

need_python_tools() {
  if [ ! -x "$tools/python/bin/mypy" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet 'mypy==1.*' 'ruff==0.14.*'
  fi
  export PATH=$tools/python/bin:$PATH
}

# need_target TARGET: makes cargo able to build for another system. Unless this Rust has the target, it takes
# conda-forge's, with the standard library's source for the targets that have no package there.
need_target() {
  local root=$tools/rust-cross
  [ -d "$(rustc --print target-libdir --target "$1")" ] && return
  has micromamba || fail "please run \`rustup target add $1\`"
  [ -x "$root/bin/cargo" ] ||
    micromamba create -q -y -p "$root" -c conda-forge rust{,-src,-std-aarch64-apple-darwin}=1.96.0
  export PATH=$root/bin:$PATH
  [ -d "$root/lib/rustlib/$1" ] || export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std
}
