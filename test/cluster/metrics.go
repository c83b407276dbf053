package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Metrics maps each series, as it is served (`name{label="value"}`), to its value.
type Metrics map[string]float64

// Sum adds up the series of a metric that have all the labels, each given as `label="value"`.
// It also tells whether there was any.
func (m Metrics) Sum(name string, labels ...string) (sum float64, found bool) {
	for series, value := range m {
		metric, served, _ := strings.Cut(series, "{")
		lacks := func(label string) bool { return !strings.Contains(","+served, ","+label) }
		if metric == name && !slices.ContainsFunc(labels, lacks) {
			sum, found = sum+value, true
		}
	}
	return sum, found
}

func parseMetrics(text string) (Metrics, error) {
	metrics := Metrics{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		space := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseFloat(line[space+1:], 64)
		if space < 0 || err != nil {
			return nil, fmt.Errorf("%q is not a series and a value", line)
		}
		metrics[line[:space]] = value
	}
	return metrics, nil
}
