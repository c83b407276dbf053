package main

import (
	"encoding/json"
	"io"
	"testing"
	"time"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// BenchmarkSteps times what the master does for each node, without a cluster, for profiling.
func BenchmarkSteps(b *testing.B) {
	f, err := loadFleet("../../../shared", io.Discard)
	if err != nil {
		b.Fatal(err)
	}
	stored, _ := json.Marshal(holdfast().report(f.machine(0)))
	var reader plan.ReportReader
	read := func() *plan.Report {
		var raw kube.RawReport
		if err := json.Unmarshal(stored, &raw); err != nil {
			b.Fatal(err)
		}
		return reader.Read(&raw)
	}
	settings := &plan.Settings{}
	in := plan.Input{Node: newNode(nodeName(0)), Reports: []*plan.Report{read().Whole(&plan.FeatureSet{Elements: f.kernels[0].config})}, Now: time.Now()}
	for i := range f.rules.Items {
		in.RuleSets = append(in.RuleSets, plan.NewRuleSet(&f.rules.Items[i], nil))
	}
	in.Node = ledger.Applied(in.Node, settings.Plan(in).Patches...)
	for name, step := range map[string]func(){"read": func() { read() }, "plan": func() { settings.Plan(in) }} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
		})
	}
}
