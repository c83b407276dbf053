package kube

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// Nodes is the resource of Nodes, for the metadata client.
var Nodes = corev1.SchemeGroupVersion.WithResource("nodes")

// NFDResource names one of NFD's resources for the metadata client.
func NFDResource(resource string) schema.GroupVersionResource {
	return nfd.SchemeGroupVersion.WithResource(resource)
}

// CRDs is the resource of custom resource definitions.
var CRDs = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// CRDName returns the name of the CRD of one of NFD's resources.
func CRDName(resource string) string { return NFDResource(resource).GroupResource().String() }

// Named returns the field selector for one name.
func Named(name string) string {
	return fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
}
