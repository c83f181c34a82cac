# What the checks of the C and C# bindings share: the installed library, and a server.
# Source it from the repository's root. It sets $work, a folder that is removed at the end.
# shellcheck shell=bash
# shellcheck source=tests/tools.sh
source tests/tools.sh
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
mods=$PWD/host/bindings/c/tests/mods
work=$(mktemp -d)
started=()

clean_up() {
  local pid
  for pid in "${started[@]}"; do kill "$pid" 2>/dev/null || true; done
  wait
  rm -rf "$work"
}
trap clean_up EXIT

# wait_until WHAT COMMAND…: tries the command for up to two minutes.
wait_until() {
  local deadline=$((SECONDS + 120))
  until "${@:2}"; do
    [ $SECONDS -lt $deadline ] || fail "gave up waiting until $1"
    sleep 0.1
  done
}

# Installs the library under $work/prefix, from the folder $built_libraries. RETICK_BUILT names a folder
# that already has the binary and the libraries.
install_library() {
  built=${RETICK_BUILT:-$target/debug}
  built_libraries=${RETICK_BUILT:-$built/deps}
  # With an example, cargo builds the tests' dependencies as they have them, and the library is one.
  [ -n "${RETICK_BUILT:-}" ] || cargo build --locked --bin retick --example componentize
  host/bindings/c/install --prefix "$work/prefix" --from "$built_libraries"
}

# Starts `retick serve` on a free port of loopback, and sets $url.
start_server() {
  mkdir -p "$work/server" "$target/tmp/compiled"
  # Compiled scripts are shared with the other tests.
  ln -s "$target/tmp/compiled" "$work/server/compiled"
  env -u RETICK_CONFIG -u RETICK_STORE "$built/retick" serve --listen 127.0.0.1:0 \
    --data "$work/server" --scripts "$mods" --log error >"$work/server.out" &
  started+=($!)
  wait_until "the server listens" grep -qs http:// "$work/server.out"
  # shellcheck disable=SC2034
  url=$(grep -m 1 -o 'http://[^ ]*' "$work/server.out")
}
