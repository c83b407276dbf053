package worker

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
)

func TestAnotherProgramCanReadAConfigWithCustomRules(t *testing.T) {
	cfg := DefaultConfig()
	if err := yaml.Unmarshal([]byte(`sources: {custom: [{name: always, labels: {example.com/a: b}}]}`), &cfg); err != nil {
		t.Fatal(err)
	}
	found, err := Detect(t.Context(), cfg, hosttest.New(t, nil), "node")
	if err != nil || found.Spec.Labels["example.com/a"] != "b" {
		t.Errorf("got %v and the labels %v", err, found.Spec.Labels)
	}
}
