package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// BenchmarkLatency measures from the start of a change until a watch sees the label.
// The changes come back to back, so repairs run into the master's pacing, which is their worst case.
func BenchmarkLatency(b *testing.B) {
	e := shared.Use(b)
	e.CreateNode("a")
	node, machine := e.RecordNode("a"), newHost(b, e)
	startMaster(e, nil)
	e.Start(machine.worker(nil, onNode("a"), noPeriodicPass...)).WaitReady()
	node.WaitFor("labels", cluster.HasLabel(gpuLabel))

	step := 0
	measure := func(name string, change func(value string) labels) {
		b.Run(name, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				step++
				began := time.Now()
				want := change(fmt.Sprint(step))
				took = append(took, node.WaitFor("the label", has(want)).Seen.Sub(began))
			}
			slices.Sort(took)
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(took[len(took)-1].Seconds()*1000, "max-ms")
		})
	}
	measure("report", func(value string) labels {
		report(e, "vendor", "a", labels{"vendor": value})
		return labels{prefix + "vendor": value}
	})
	measure("file", func(value string) labels {
		machine.write(featureFiles+"file", "file="+value)
		return labels{prefix + "file": value}
	})
	measure("repair", func(string) labels {
		e.UpdateNode("a", func(n *corev1.Node) { delete(n.Labels, gpuLabel) })
		return labels{gpuLabel: "true"}
	})
}
