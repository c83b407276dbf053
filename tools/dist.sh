#!/bin/sh
# Usage: dist.sh HELM VERSION DIR
# Writes a release into DIR: an archive for each of ARCHES, the chart, the manifests and SHA256SUMS.
# The same commit, Go and Helm give the same bytes. Needs GNU tar.
set -eu
fail() { echo "dist.sh: $1" >&2; exit 1; }
[ $# = 3 ] || fail "usage: dist.sh HELM VERSION DIR"
helm=$1 version=$2 dir=$3
root=$(cd "$(dirname "$0")/.." && pwd)
: "${ARCHES:=amd64 arm64 arm ppc64le s390x riscv64}"
: "${SOURCE_DATE_EPOCH:=$(git -C "$root" log -1 --format=%ct 2>/dev/null || echo 0)}"
export LC_ALL=C
umask 022

case $version in
  '' | [.-]* | *[!A-Za-z0-9_.-]*) fail "VERSION \"$version\" cannot be an image tag; give one such as v1.2.3" ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=$work/out
mkdir "$out"

# archive NAME FILE packs the folder NAME, without anything that differs between machines or runs.
archive() {
  tar --create --file "$work/archive.tar" --directory "$work" --format=gnu --sort=name --mtime="@$SOURCE_DATE_EPOCH" \
    --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX,a-s "$1"
  gzip --no-name <"$work/archive.tar" >"$out/$2"
}

# Helm takes only semantic versions, so any other becomes a prerelease of 0.0.0.
chart_version() {
  number='(0|[1-9][0-9]*)'
  word="($number|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
  echo "${version#v}" | grep -Ex "$number\.$number\.$number(-$word(\.$word)*)?" ||
    echo "0.0.0-git-$version" | sed 's/_/-/g; s/\./-/3g'
}

pack_chart() {
  chart=holdfast-$(chart_version).tgz
  "$helm" package "$root/deployments/helm/holdfast" --version "$(chart_version)" --app-version "$version" --destination "$work" >/dev/null
  # Helm's own archive has the times of this run or checkout.
  tar --extract --file "$work/$chart" --directory "$work"
  archive holdfast "$chart"
}

pack_manifests() {
  name=holdfast-$version-manifests
  cp -R "$root/deployments/manifests" "$work/$name"
  kustomization=$work/$name/kustomization.yaml
  grep -q '^[ -]*newTag:' "$kustomization" || fail "kustomization.yaml has no newTag to set"
  # Quoted, since a commit can look like a number.
  sed -i "s/^\([ -]*newTag:\).*/\1 \"$version\"/" "$kustomization"
  archive "$name" "$name.tar.gz"
  (cd "$root/deployments" && cp nfd-chart-rights.yaml monitoring/alerts.yaml monitoring/dashboard.json "$out")
}

# The flags are those of make build, whose cache this shares.
pack_binary() {
  name=holdfast-$version-linux-$1
  CGO_ENABLED=0 GOOS=linux GOARCH=$1 go -C "$root" build -trimpath \
    -ldflags "-s -w -X github.com/holdfast-k8s/holdfast/internal/version.stamped=$version" -o "$work/$name/holdfast" ./cmd/holdfast
  cp "$root/README.md" "$work/$name"
  for link in kubectl-holdfast kubectl_complete-holdfast; do ln -s holdfast "$work/$name/$link"; done
  archive "$name" "$name.tar.gz"
}

pack_chart
pack_manifests
for arch in $ARCHES; do pack_binary "$arch"; done
(cd "$out" && sha256sum -- *) >"$work/SHA256SUMS"

mkdir -p "$dir"
cp "$out"/* "$work/SHA256SUMS" "$dir"
cat "$dir/SHA256SUMS"
