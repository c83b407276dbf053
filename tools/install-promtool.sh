#!/bin/sh
# Usage: install-promtool.sh FILE
# Copies promtool from PATH, else out of the distribution's package. Needs no root, and installs no service.
set -eu
target=$1

fail() {
  echo "Cannot get promtool: $1. It comes with Prometheus; put it on PATH and try again." >&2
  exit 1
}

if ! promtool=$(command -v promtool); then
  command -v apt-get >/dev/null || fail "it is not on PATH, and there is no apt-get"
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  mkdir -p "$work/lists/partial"

  # Newer releases of Debian and Ubuntu have it in a package of its own.
  download() (
    cd "$work"
    apt_get="apt-get -qq -o APT::Sandbox::User=$(id -un)"
    $apt_get "$@" download promtool 2>/dev/null || $apt_get "$@" download prometheus
  )
  # The machine's package lists may be absent or stale, and only root may update them.
  if ! download 2>/dev/null; then
    set -- -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work"
    apt-get -qq -o "APT::Sandbox::User=$(id -un)" "$@" update || true # One broken source need not be ours.
    download "$@" || fail "apt-get could not download the package prometheus"
  fi
  dpkg-deb --extract "$work"/*.deb "$work/root"
  promtool=$work/root/usr/bin/promtool
fi

"$promtool" --version >/dev/null || fail "$promtool does not run"
mkdir -p "$(dirname "$target")"
if [ "$promtool" -ef "$target" ]; then touch "$target"; else install -m 755 "$promtool" "$target"; fi
