// Package v1alpha1 has the kinds that are Holdfast's own.
//
// +groupName=holdfast-k8s.github.io
package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of the kinds here.
var GroupVersion = schema.GroupVersion{Group: "holdfast-k8s.github.io", Version: "v1alpha1"}

// FeatureSets is the resource of the kind FeatureSet.
var FeatureSets = GroupVersion.WithResource("featuresets")

// FeatureSet holds a feature that is large, and the same on many nodes, so that their reports can refer to it.
// One whose name is not that of its spec does not count.
type FeatureSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec FeatureSetSpec `json:"spec"`
}

// FeatureSetSpec is one attribute feature.
type FeatureSetSpec struct {
	// Feature is its name, such as kernel.config.
	Feature string `json:"feature"`
	// +mapType=atomic
	Elements map[string]string `json:"elements"`
}

// Name returns the name of the FeatureSet with this spec. docs/performance.md describes it.
func (s FeatureSetSpec) Name() string {
	hash := sha256.New()
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(s.Elements)) {
		for _, field := range [...]string{key, s.Elements[key]} {
			text = append(append(strconv.AppendInt(text[:0], int64(len(field)), 10), ':'), field...)
			hash.Write(text)
		}
	}
	return s.Feature + "-" + hex.EncodeToString(hash.Sum(nil)[:16])
}

// FeatureSetList is a list of FeatureSets.
type FeatureSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []FeatureSet `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (s *FeatureSet) DeepCopyObject() runtime.Object {
	duplicate := *s
	s.DeepCopyInto(&duplicate.ObjectMeta)
	duplicate.Spec.Elements = maps.Clone(s.Spec.Elements)
	return &duplicate
}

// DeepCopyObject implements runtime.Object.
func (l *FeatureSetList) DeepCopyObject() runtime.Object {
	duplicate := *l
	l.DeepCopyInto(&duplicate.ListMeta)
	duplicate.Items = slices.Clone(l.Items)
	for i := range l.Items {
		duplicate.Items[i] = *l.Items[i].DeepCopyObject().(*FeatureSet)
	}
	return &duplicate
}
