package api

import nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

// Annotations with which a NodeFeatureGroup labels its members.
const (
	// MemberLabelAnnotation is a label for every member, as KEY or KEY=VALUE.
	MemberLabelAnnotation = nfd.AnnotationNs + "/member-label"
	// IndexLabelAnnotation is the key of a label that numbers the members from 1.
	IndexLabelAnnotation = nfd.AnnotationNs + "/index-label"
	// IndexByAnnotation lists label keys. Members with the same values for them are numbered together.
	IndexByAnnotation = nfd.AnnotationNs + "/index-by"
)
