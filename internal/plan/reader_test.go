package plan_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

func readReport(t *testing.T, reader *plan.ReportReader, object nfd.NodeFeature) *plan.Report {
	t.Helper()
	var raw kube.RawReport
	text, err := json.Marshal(object)
	if err != nil || json.Unmarshal(text, &raw) != nil {
		t.Fatalf("%s does not decode: %v", text, err)
	}
	return reader.Read(&raw)
}

func TestReportsShareWhatIsEqualAndNothingElse(t *testing.T) {
	var reader plan.ReportReader
	var reports []*plan.Report
	annotation := ""
	for _, name := range []string{"a", "b"} {
		object := nfd.NodeFeature{Spec: nfd.NodeFeatureSpec{Labels: pairs(name + "=1"), Features: nfd.Features{
			Flags:      map[string]nfd.FlagFeatureSet{"cpu.cpuid": nfd.NewFlagFeatures("AVX")},
			Attributes: map[string]nfd.AttributeFeatureSet{"kernel.config": {Elements: pairs("X=y")}, "system.name": {Elements: pairs("nodename=" + name)}},
			Instances:  map[string]nfd.InstanceFeatureSet{"pci.device": nfd.NewInstanceFeatures(nfd.InstanceFeature{Attributes: pairs("vendor=" + name)})},
		}}}
		if annotation == "" {
			annotation = api.Provenance{Labels: map[string]string{name: "cpu.cpuid"}}.Encode(&object.Spec)
		}
		object.Annotations = map[string]string{api.ProvenanceAnnotation: annotation}
		reports = append(reports, readReport(t, &reader, object))
		if diff := cmp.Diff(object.Spec, reports[len(reports)-1].Spec, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("-stored +read:\n%s", diff)
		}
	}
	config := func(r *plan.Report) uintptr {
		return reflect.ValueOf(r.Spec.Features.Attributes["kernel.config"].Elements).Pointer()
	}
	if config(reports[0]) != config(reports[1]) {
		t.Error("equal kernel configs are kept twice")
	}
	if first, second := reports[0].Provenance.Labels, reports[1].Provenance.Labels; first["a"] != "cpu.cpuid" || len(second) > 0 {
		t.Errorf("one annotation on other labels gives %v and %v", first, second)
	}
}

func TestAShortenedNodeNameCountsOnlyWithTheWholeName(t *testing.T) {
	const long = "a-node-whose-name-is-longer-than-the-sixty-three-characters-of-a-label"
	for name, want := range map[string]string{long: api.NodeLabelValue(long), long + "-too": ""} {
		var object nfd.NodeFeature
		object.Name, object.Labels = name, map[string]string{nfd.NodeFeatureObjNodeNameLabel: api.NodeLabelValue(long)}
		if got := readReport(t, new(plan.ReportReader), object).NodeLabel; got != want {
			t.Errorf("the report %s is filed under %q, want %q", name, got, want)
		}
	}
}
