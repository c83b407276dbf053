#!/bin/sh
# Usage: check.sh PROMTOOL
# Checks and tests the alerts, and parses the dashboard's queries.
set -eu
promtool=$1 here=$(dirname "$0")

"$promtool" check rules --lint-fatal "$here/alerts.yaml"
"$promtool" test rules "$here/alerts_test.yaml"

sed -n 's/^ *- alert: //p' "$here/alerts.yaml" | while read -r alert; do
  grep -q "alertname=\"$alert\"" "$here/alerts_test.yaml" || { echo "$alert fires in no case of alerts_test.yaml" >&2; exit 1; }
  grep -qw "$alert" "$here/../../docs/monitoring.md" || { echo "$alert is not in docs/monitoring.md" >&2; exit 1; }
done

# promtool parses queries only in rule files. A JSON string is a YAML string too.
rules=$(mktemp)
trap 'rm -f "$rules"' EXIT
{
  echo 'groups: [{name: dashboard, rules: ['
  grep -nEo '"expr": *"([^"\\]|\\.)*"' "$here/dashboard.json" |
    sed -E 's/\$__range_s/300/g; s/\$__(rate_interval|interval|range)/5m/g; s/^([0-9]+):(.*)/{record: dashboard_line_\1, \2},/'
  echo ']}]'
} >"$rules"
grep -q dashboard_line "$rules" || { echo "dashboard.json has no queries" >&2; exit 1; }
"$promtool" check rules "$rules"
