package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func TestAlertsAndDashboardNameOnlyWhatIsServed(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	// Some series exist only once there is a rule, or an input that cannot be read.
	e.Apply(`
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: measured}
spec: {rules: [{name: always, labels: {measured: "true"}}]}
`)
	machine := newHost(t, e)
	machine.write(featureFiles+"broken", "\x00")
	master, worker := startMaster(e, nil), e.Start(machine.worker(nil, onNode("a")))
	gc := e.Start(cluster.Command{Args: []string{"gc"}})
	updater := e.Start(newNUMAHost(t, e).updater(nil))
	updater.WaitForLog("starting")
	waitForMetric(e, worker.WaitReady(), 1, "holdfast_worker_unreadable_inputs")
	waitForMetric(e, master, 1, "nfd_master_nodefeaturerule_processing_duration_seconds_count")
	served := scrapeSeries(master, worker, gc.WaitReady(), updater)

	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		text, err := os.ReadFile("../../deployments/monitoring/" + file)
		e.Must(err)
		var document any
		e.Must(yaml.Unmarshal(text, &document))
		queries := findQueries(document)
		if len(queries) == 0 {
			t.Errorf("%s has no queries", file)
		}
		for _, query := range queries {
			if err := served.check(query); err != nil {
				t.Errorf("%s: %v, in:\n%s", file, err, query.expr)
			}
		}
	}

	t.Run("a mistake is noticed", func(t *testing.T) {
		for _, query := range []promQuery{
			{expr: `max(holdfast_master_leadre)`},
			{expr: `holdfast_master_leader * holdfast_master_raedy{namespace="a"}`},
			{expr: `holdfast_master_leader{reason="Protected"}`},
			{expr: `holdfast_master_held_nodes{reason!="Protect"}`},
			{expr: `holdfast_master_held_nodes{reason=~"Protected|InputUnkown"}`},
			{expr: `holdfast_master_report_to_label_seconds_bucket{le="2"}`},
			{expr: `max by (raeson) (holdfast_master_held_nodes)`},
			{expr: `holdfast_master_held_nodes`, shown: "{{raeson}}"},
			{expr: `holdfast_master_held_nodes`, shown: "{{ $labels.raeson }}"},
		} {
			if served.check(query) == nil {
				t.Errorf("%+v passes", query)
			}
		}
	})
}

// promQuery is a PromQL expression, with the legend or annotations that show its labels.
type promQuery struct{ expr, shown string }

// findQueries finds those of alerts, panels and dashboard variables.
func findQueries(document any) (queries []promQuery) {
	children, _ := document.([]any)
	if object, ok := document.(map[string]any); ok {
		children = slices.Collect(maps.Values(object))
		if expr, ok := object["expr"].(string); ok {
			queries = append(queries, promQuery{expr, fmt.Sprint(object["legendFormat"], object["annotations"])})
		}
		if variable := promVariable.FindStringSubmatch(fmt.Sprint(object["query"])); variable != nil {
			queries = append(queries, promQuery{variable[1], "{{" + variable[2] + "}}"})
		}
	}
	for _, child := range children {
		queries = append(queries, findQueries(child)...)
	}
	return queries
}

// These read enough of PromQL to find names, with no dependency on Prometheus. promtool checks the syntax.
var (
	promVariable   = regexp.MustCompile(`^label_values\((.*), *(\w+)\)$`)
	promGrouping   = regexp.MustCompile(`\b(?:by|without|on|ignoring|group_left|group_right) *\(([^)]*)\)`)
	promNotAMetric = regexp.MustCompile(`\w+ *\(|\$\w+|\[[^]]*\]|\b(?:and|or|unless|bool|offset)\b`)
	promSelector   = regexp.MustCompile(`\b([a-zA-Z_][\w:]*)(?:\{([^}]*)\})?`)
	promMatcher    = regexp.MustCompile(`(\w+) *(=~|!~|!=|=) *"([^"]*)"`)
	promShownLabel = regexp.MustCompile(`\{\{ *(\w+) *\}\}|\$labels\.(\w+)`)

	// promTargetLabels are added by Prometheus.
	promTargetLabels = sets.New("namespace", "pod")
)

// servedSeries has the values of each label of each metric.
type servedSeries map[string]map[string][]string

func scrapeSeries(daemons ...*cluster.Daemon) servedSeries {
	served := servedSeries{}
	for _, daemon := range daemons {
		for series := range daemon.Metrics() {
			metric, pairs, _ := strings.Cut(series, "{")
			if served[metric] == nil {
				served[metric] = map[string][]string{}
			}
			for _, pair := range promMatcher.FindAllStringSubmatch(pairs, -1) {
				served[metric][pair[1]] = append(served[metric][pair[1]], pair[3])
			}
		}
	}
	return served
}

func (s servedSeries) check(query promQuery) (err error) {
	used, known := sets.New[string](), promTargetLabels.Clone()
	for _, grouping := range promGrouping.FindAllStringSubmatch(query.expr, -1) {
		used.Insert(strings.Fields(strings.ReplaceAll(grouping[1], ",", " "))...)
	}
	for _, shown := range promShownLabel.FindAllStringSubmatch(query.shown, -1) {
		used.Insert(shown[1] + shown[2])
	}
	bare := promNotAMetric.ReplaceAllString(promGrouping.ReplaceAllString(query.expr, "("), " ")
	selectors := promSelector.FindAllStringSubmatch(bare, -1)
	if len(selectors) == 0 {
		return errors.New("no metric is named")
	}
	for _, selector := range selectors {
		err = errors.Join(err, s.checkSelector(selector[1], selector[2]))
		known = known.Union(sets.KeySet(s[selector[1]]))
	}
	for label := range used.Difference(known) {
		err = errors.Join(err, fmt.Errorf("no metric has the label %s", label))
	}
	return err
}

// checkSelector takes a regular expression for a list of values, and wants each of them.
func (s servedSeries) checkSelector(metric, matchers string) error {
	if s[metric] == nil {
		return fmt.Errorf("no daemon serves %s", metric)
	}
	for _, matcher := range promMatcher.FindAllStringSubmatch(matchers, -1) {
		label, values := matcher[1], matcher[3:]
		if strings.HasSuffix(matcher[2], "~") {
			values = strings.Split(matcher[3], "|")
		}
		for _, value := range values {
			// Prometheus 3 stores the bucket 1 as 1.0.
			if bound, err := strconv.ParseFloat(value, 64); err == nil && label == "le" {
				value = fmt.Sprint(bound)
			}
			if !promTargetLabels.Has(label) && !slices.Contains(s[metric][label], value) {
				return fmt.Errorf("%s has no series with %s=%q", metric, label, value)
			}
		}
	}
	return nil
}
