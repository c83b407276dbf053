package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	bootID = "11111111-1111-4111-8111-111111111111"
	podUID = "22222222-2222-4222-8222-222222222222"
)

// product is a master, and the form in which its own worker stores a report.
type product struct {
	name string
	// program is empty for Holdfast.
	program string
	args    []string
}

func holdfast() product { return product{name: "Holdfast", args: []string{"master"}} }

func peer(binary, args string) (product, error) {
	path, err := exec.LookPath(binary)
	if err != nil {
		return product{}, fmt.Errorf("-peer: %w", err)
	}
	return product{name: filepath.Base(path), program: path, args: strings.Fields(args)}, nil
}

func (p product) isPeer() bool { return p.program != "" }

func (p product) command(as *cluster.Identity, more ...string) cluster.Command {
	return cluster.Command{
		Program: p.program, Foreign: p.isPeer(), As: as, Env: []string{"NODE_NAME=" + nodeName(0)},
		Args: slices.Concat(p.args, []string{"-kubeconfig=" + as.Kubeconfig}, more),
	}
}

// report returns a machine's NodeFeature as the product's worker writes it.
func (p product) report(m machine) *nfd.NodeFeature {
	object := &nfd.NodeFeature{Spec: m.spec, ObjectMeta: metav1.ObjectMeta{
		Name:        m.name,
		Labels:      map[string]string{nfd.NodeFeatureObjNodeNameLabel: m.name},
		Annotations: map[string]string{nfd.WorkerVersionAnnotation: "v0.1.0", nfd.WorkerPodUIDAnnotation: podUID},
	}}
	if p.isPeer() {
		return object
	}
	provenance := api.Provenance{Labels: map[string]string{}, Files: map[string][]string{}, Fixed: map[string]bool{api.SharedFeature: true}}
	for key := range m.spec.Labels {
		feature, _, _ := strings.Cut(strings.TrimPrefix(key, nfd.FeatureLabelNs+"/"), ".")
		provenance.Labels[key] = strings.Replace(feature, "-", ".", 1)
	}
	delete(object.Spec.Features.Attributes, api.SharedFeature)
	object.Labels[api.SharedLabel] = "true"
	object.Annotations[api.FeatureSetAnnotation] = m.kernel.setName
	object.Annotations[api.PodNameAnnotation] = "holdfast-worker-x7k2p"
	object.Annotations[api.BootIDAnnotation] = bootID
	object.Annotations[api.BootTimeAnnotation] = "2026-01-01T00:00:00Z"
	object.Annotations[api.ProvenanceAnnotation] = provenance.Encode(&object.Spec)
	return object
}

// prepare gives a cluster what the product's reports rest on.
func (p product) prepare(e *cluster.Env, client *api.Client, f *fleet) {
	if p.isPeer() {
		e.UseNFDsReportSchema()
		return
	}
	for _, k := range f.kernels {
		_, err := client.FeatureSets(e.Namespace).Create(e.Ctx, &v1alpha1.FeatureSet{
			ObjectMeta: metav1.ObjectMeta{Name: k.setName}, Spec: v1alpha1.FeatureSetSpec{Feature: api.SharedFeature, Elements: k.config},
		}, metav1.CreateOptions{})
		e.Must(err)
	}
}
