package rulefile

import (
	"encoding/json"
	"errors"
	"fmt"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
)

// ReadReports returns the specs in a file of NodeFeatures, of specs, or of the features alone.
func ReadReports(file string, text []byte) (specs []nfd.NodeFeatureSpec, err error) {
	var r Reader
	r.NamesOnly = true
	if r.Read(file, text); len(r.Problems) > 0 {
		return nil, errors.New(r.Problems[0].String())
	}
	for _, document := range r.Others {
		var found struct {
			nfd.NodeFeature
			// These are for a spec alone, and for features alone.
			Spec   *nfd.Features `json:"features"`
			Labels map[string]string
			nfd.Features
		}
		if err := json.Unmarshal(document.JSON, &found); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		switch {
		case document.Kind == "NodeFeature" && found.NodeFeature.Labels[api.SharedLabel] != "":
			return nil, fmt.Errorf("%s: the kernel config of %s is in a FeatureSet; `holdfast features -node %[2]s -o yaml` gives the whole", file, found.Name)
		case document.Kind == "NodeFeature":
			specs = append(specs, found.NodeFeature.Spec)
		case found.Spec != nil:
			specs = append(specs, nfd.NodeFeatureSpec{Features: *found.Spec, Labels: found.Labels})
		case len(found.Flags)+len(found.Attributes)+len(found.Instances) > 0:
			specs = append(specs, nfd.NodeFeatureSpec{Features: found.Features})
		}
	}
	if specs == nil {
		return nil, fmt.Errorf("%s has no NodeFeature, and no features", file)
	}
	return specs, nil
}
