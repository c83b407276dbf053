package api

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// Annotations that a worker puts on its NodeFeature, beside NFD's worker.version and worker.pod.uid.
const (
	// PodNameAnnotation names the pod that wrote the report.
	PodNameAnnotation = nfd.AnnotationNs + "/worker.pod.name"
	// BootIDAnnotation is the kernel's ID of the boot that the report describes.
	BootIDAnnotation = nfd.AnnotationNs + "/worker.boot.id"
	// BootTimeAnnotation is when that boot began, in RFC 3339.
	BootTimeAnnotation = nfd.AnnotationNs + "/worker.boot.time"
	// ProvenanceAnnotation holds an encoded Provenance.
	ProvenanceAnnotation = nfd.AnnotationNs + "/provenance"
)

// How a report shares its kernel config with those of other nodes.
const (
	// SharedFeature is the attribute feature that can be shared.
	SharedFeature = "kernel.config"
	// FeatureSetAnnotation names the FeatureSet, in the report's namespace, that has it.
	// While the report still has it inline, this asks the master to store that set.
	FeatureSetAnnotation = nfd.AnnotationNs + "/kernel.config.featureset"
	// SharedLabel is on the reports that do not have it inline.
	SharedLabel = nfd.AnnotationNs + "/shared"
)

// NodeNameAnnotation carries the whole name of a node that is too long for the node-name label.
// A NodeFeature that is named after its node does not need it.
const NodeNameAnnotation = nfd.NodeFeatureObjNodeNameLabel

// LeaseName is the master's leader election Lease. It is NFD's, so the two never lead at once.
const LeaseName = "nfd-master.nfd.kubernetes.io"

// NodeLabelValue returns the value of the node-name label on a node's NodeFeatures:
// the name, or for one over 63 characters its start and a hash.
func NodeLabelValue(node string) string {
	if len(node) <= validation.LabelValueMaxLength {
		return node
	}
	sum := sha256.Sum256([]byte(node))
	// No node name contains "_", so a shortened name never equals a real one.
	suffix := "_" + hex.EncodeToString(sum[:8])
	return node[:validation.LabelValueMaxLength-len(suffix)] + suffix
}

// ReportSelector returns the label selector of the NodeFeatures of some nodes.
func ReportSelector(nodes []string) string {
	values := make([]string, len(nodes))
	for i, node := range nodes {
		values[i] = NodeLabelValue(node)
	}
	return nfd.NodeFeatureObjNodeNameLabel + " in (" + strings.Join(values, ",") + ")"
}

// NodeName returns the node that a NodeFeature describes, or "" if the object does not say.
func NodeName(object metav1.Object) string {
	label := object.GetLabels()[nfd.NodeFeatureObjNodeNameLabel]
	if !strings.Contains(label, "_") {
		return label
	}
	for _, name := range []string{object.GetName(), object.GetAnnotations()[NodeNameAnnotation]} {
		if NodeLabelValue(name) == label {
			return name
		}
	}
	return ""
}
