#!/bin/sh
# Usage: generate-deployments.sh CONTROLLER_GEN HELM DIR
# Writes every generated file under DIR, which is deployments or a copy of it.
set -eu
controller_gen=$1 helm=$2 dir=$3
chart=$dir/helm/holdfast

rm -rf "$chart/crds" "$chart/files"
"$(dirname "$0")/generate-crds.sh" "$controller_gen" "$chart/crds"

# A chart can read only its own files.
mkdir -p "$chart/files" "$dir/manifests"
cp "$dir/monitoring/alerts.yaml" "$dir/monitoring/dashboard.json" "$chart/files"
# This CRD is optional, so it is not in crds.
"$controller_gen" crd:maxDescLen=0 paths=github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/... "output:crd:dir=$chart/files"

notice='# Generated from the Helm chart by make generate.'
rendered=$("$helm" template holdfast "$chart" --namespace holdfast --kube-version 1.30.0)
{ echo "$notice"; cat "$chart"/crds/*.yaml; } >"$dir/manifests/crds.yaml"
{
  echo "$notice"
  printf '%s\n' "$rendered" | grep -Ev '^ *(# Source:|helm.sh/chart:|app.kubernetes.io/(managed-by|version):|checksum/config:|$)' |
    sed '/^      annotations:$/d'
} >"$dir/manifests/holdfast.yaml"
