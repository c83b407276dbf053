package api

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

func TestOwnership(t *testing.T) {
	for text, want := range map[string]string{
		`"none"`: "none", `[]`: "none", `""`: "none", `["none"]`: "none", `"ds"`: "daemonset",
		`["ds","pod"]`: "pod,daemonset", `" pod , node"`: "node,pod",
		`"Pod"`: `unknown owner "Pod"`, `["none","pod"]`: "cannot be in a list", `"ds,daemonset"`: "named twice", `1`: "neither a word",
	} {
		var policy Ownership
		err := json.Unmarshal([]byte(text), &policy)
		if err == nil && policy.String() != want {
			t.Errorf("%s is %s, want %s", text, policy, want)
		}
		if err != nil && (!strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), validOwners)) {
			t.Errorf("%s: %v, want %s", text, err, want)
		}
	}
}

func TestEveryNodeNameFitsTheLabelAndComesBack(t *testing.T) {
	seen := map[string]bool{}
	for length := 1; length <= validation.DNS1123SubdomainMaxLength; length++ {
		name := strings.Repeat("n", length)
		value := NodeLabelValue(name)
		if len(validation.IsValidLabelValue(value)) > 0 || seen[value] || length <= 63 && value != name {
			t.Fatalf("length %d gives %q", length, value)
		}
		seen[value] = true
		labels := map[string]string{nfd.NodeFeatureObjNodeNameLabel: value}
		for _, object := range []*metav1.ObjectMeta{
			{Name: name, Labels: labels},
			{Name: "vendor", Labels: labels, Annotations: map[string]string{NodeNameAnnotation: name}},
		} {
			if got := NodeName(object); got != name {
				t.Fatalf("length %d comes back as %q", length, got)
			}
		}
	}
}

func TestProvenance(t *testing.T) {
	spec := nfd.NewNodeFeatureSpec()
	spec.Labels = map[string]string{"a": "1", "b": "1", "c": "1", "d": "1"}
	spec.Features.Attributes[LocalFeature] = nfd.NewAttributeFeatures(map[string]string{"d": "1", "hidden": "1"})
	want := Provenance{
		Labels:  map[string]string{"a": "cpu.cpuid", "b": "cpu.cpuid", "c": "pci.device", "d": "features.d/gpu"},
		Files:   map[string][]string{"features.d/gpu": {"d", "hidden"}, "features.d/expired": nil},
		Unknown: map[string]string{"usb.device": "timeout"},
	}
	// Later releases must read this text.
	const stored = `{"v":1,"sum":"c6985d8d","labels":{"cpu.cpuid":"0-1","features.d/gpu":"3","pci.device":"2"},` +
		`"files":{"features.d/expired":"","features.d/gpu":"0-1"},"unknown":{"usb.device":"timeout"}}`
	if got := want.Encode(spec); got != stored {
		t.Errorf("encoded as %s", got)
	}
	got, err := DecodeProvenance(stored, spec)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}

	delete(spec.Labels, "a")
	got, err = DecodeProvenance(stored, spec)
	if diff := cmp.Diff(Provenance{Unknown: want.Unknown}, got); err == nil || diff != "" {
		t.Errorf("positions were applied to an edited spec: %v %s", err, diff)
	}
}

func TestProvenanceTellsNoFilesFromNoLocalSource(t *testing.T) {
	spec := nfd.NewNodeFeatureSpec()
	for _, files := range []map[string][]string{nil, {}} {
		if got, err := DecodeProvenance(Provenance{Files: files}.Encode(spec), spec); err != nil || (got.Files == nil) != (files == nil) {
			t.Errorf("%#v came back as %#v, %v", files, got.Files, err)
		}
	}
}
