#!/bin/sh
# Usage: generate-crds.sh CONTROLLER_GEN DIR
# Writes the CRDs for NFD's API types into DIR, without descriptions.
set -eu
controller_gen=$1 dir=$2

"$controller_gen" crd:maxDescLen=0 paths=sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1 "output:crd:dir=$dir"

# Unless spec.features is atomic, managedFields lists every feature and doubles the size of a report.
crd=$dir/nfd.k8s-sigs.io_nodefeatures.yaml
awk '
  { print }
  /^              features:$/ { print "                x-kubernetes-map-type: atomic"; found++ }
  END { if (found != 1) { print FILENAME ": expected one spec.features" >"/dev/stderr"; exit 1 } }
' "$crd" >"$crd.new"
mv "$crd.new" "$crd"
