package plan

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
)

// FeatureSet is what is kept of the object of that kind.
type FeatureSet struct {
	Namespace, Name string
	UID             types.UID
	Terminating     bool
	// Elements is nil if they are not those that the name stands for.
	Elements map[string]string
}

// NewFeatureSet checks a FeatureSet, and shares its elements.
func NewFeatureSet(object *v1alpha1.FeatureSet) *FeatureSet {
	set := &FeatureSet{Namespace: object.Namespace, Name: object.Name, UID: object.UID, Terminating: object.DeletionTimestamp != nil}
	if object.Spec.Feature == api.SharedFeature && object.Spec.Name() == object.Name {
		set.Elements = object.Spec.Elements
	}
	return set
}
