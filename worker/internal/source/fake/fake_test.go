package fake

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

func TestOptionsAddToTheDefaults(t *testing.T) {
	type set = map[string]string
	got := detecttest.Detector(t, hosttest.New(t, nil), New(Config{
		Labels: set{"fakefeature2": "false"}, FlagFeatures: []string{"mine"}, AttributeFeatures: set{"attr_3": "11"},
		InstanceFeatures: []set{{"attr_4": "x"}, nil, {"name": "third"}, {"name": "fourth"}},
	})).Pass(t.Context())
	diff := cmp.Diff(set{"fake-fakefeature1": "true", "fake-fakefeature2": "false", "fake-fakefeature3": "true"}, detecttest.Labels(got)) +
		cmp.Diff(set{"attr_1": "true", "attr_2": "false", "attr_3": "11"}, got.Spec.Features.Attributes["fake.attribute"].Elements) +
		cmp.Diff([]set{
			{"name": "instance_1", "attr_1": "true", "attr_2": "false", "attr_3": "10", "attr_4": "x"},
			{"name": "instance_2", "attr_1": "true", "attr_2": "true", "attr_3": "100"},
			{"name": "third"},
			{"name": "fourth"},
		}, detecttest.Instances(got, "fake.instance"))
	flags := got.Spec.Features.Flags["fake.flag"].Elements
	if _, found := flags["mine"]; diff != "" || !found || len(flags) != 1 {
		t.Errorf("flags %v\n%s", flags, diff)
	}
}
