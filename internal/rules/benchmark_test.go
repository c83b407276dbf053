package rules

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

func readShared(b *testing.B, name string, into any) {
	text, err := os.ReadFile("../../../shared/" + name)
	if errors.Is(err, fs.ErrNotExist) {
		b.Skipf("the third-party data is absent: %v", err)
	}
	if err := errors.Join(err, json.Unmarshal(text, into)); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkVendorRules is one node's pass over the rules that hardware vendors ship.
func BenchmarkVendorRules(b *testing.B) {
	var objects nfd.NodeFeatureRuleList
	var report nfd.NodeFeatureSpec
	readShared(b, "rule-cases/vendor-rules.json", &objects)
	readShared(b, "hosts/gpu-server.report.json", &report)
	var compiled []*Rule
	for _, object := range objects.Items {
		for _, spec := range object.Spec.Rules {
			compiled = append(compiled, Compile(spec))
		}
	}
	layers := []*nfd.Features{&report.Features}
	b.ReportAllocs()
	for b.Loop() {
		scope := NewScope(layers, nil)
		for _, r := range compiled {
			if outcome := scope.Evaluate(r); outcome.Err != nil {
				b.Fatalf("%s: %v", r.Spec.Name, outcome.Err)
			}
		}
	}
}
