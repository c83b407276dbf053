#!/bin/sh
# Usage: install-golangci-lint.sh FILE
# Installs the version that golangci-lint/go.mod pins: prebuilt from conda-forge, else from source.
set -eu
target=$1 module=$(dirname "$0")/golangci-lint
version=$(awk '$1 == "github.com/golangci/golangci-lint/v2" { print substr($2, 2) }' "$module/go.mod")

if conda=$(command -v micromamba || command -v conda); then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  if "$conda" create --yes --quiet --prefix "$work/env" --override-channels --channel conda-forge "golangci-lint=$version"; then
    mkdir -p "$(dirname "$target")"
    cp "$work/env/bin/golangci-lint" "$target"
    exit
  fi
fi
echo "Building golangci-lint $version from source (first run only)" >&2
go -C "$module" build -o "$target" github.com/golangci/golangci-lint/v2/cmd/golangci-lint
touch "$target"
