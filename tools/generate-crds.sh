#!/bin/sh
# Usage: generate-crds.sh CONTROLLER_GEN DIR
# Writes the CRDs for NFD's API types and Holdfast's into DIR, without descriptions.
set -eu
controller_gen=$1 dir=$2

"$controller_gen" crd:maxDescLen=0 paths=sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1 paths=./api/v1alpha1 "output:crd:dir=$dir"

# Unless spec.features and spec.labels are atomic, managedFields lists every entry and doubles the size of a report.
crd=$dir/nfd.k8s-sigs.io_nodefeatures.yaml
awk '
  { print }
  /^              (features|labels):$/ { print "                x-kubernetes-map-type: atomic"; found++ }
  END { if (found != 2) { print FILENAME ": expected spec.features and spec.labels" >"/dev/stderr"; exit 1 } }
' "$crd" >"$crd.new"
mv "$crd.new" "$crd"
