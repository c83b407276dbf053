package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// Resources for the dynamic client.
var (
	NodeFeatures      = nfd.SchemeGroupVersion.WithResource("nodefeatures")
	NodeFeatureRules  = nfd.SchemeGroupVersion.WithResource("nodefeaturerules")
	NodeFeatureGroups = nfd.SchemeGroupVersion.WithResource("nodefeaturegroups")
	CRDs              = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
)

const (
	crdFiles        = "deployments/helm/holdfast/crds/*.yaml"
	topologyCRDFile = "deployments/helm/holdfast/files/topology.*.yaml"
)

func applyOptions() metav1.ApplyOptions {
	return metav1.ApplyOptions{FieldManager: "holdfast-test", Force: true}
}

// InstallCRDs installs the chart's CRDs, after any deletion in progress, and waits until they are served.
func (e *Env) InstallCRDs() {
	e.t.Helper()
	e.Must(e.installCRDs(e.Ctx, crdFiles))
}

func (c *Cluster) installCRDs(ctx context.Context, pattern string) error {
	crds, err := c.readCRDs(pattern)
	if err != nil {
		return err
	}
	return poll(ctx, func(ctx context.Context) error {
		for _, crd := range crds {
			applied, err := c.Dynamic.Resource(CRDs).Apply(ctx, crd.GetName(), crd, applyOptions())
			if err != nil {
				return err
			}
			if applied.GetDeletionTimestamp() != nil {
				return fmt.Errorf("CRD %s is being deleted", crd.GetName())
			}
		}
		return c.checkServed(ctx, crds)
	})
}

func (c *Cluster) readCRDs(pattern string) ([]*unstructured.Unstructured, error) {
	files, _ := filepath.Glob(filepath.Join(c.root, pattern))
	if len(files) == 0 {
		return nil, fmt.Errorf("no file matches %s: run make generate", pattern)
	}
	var crds []*unstructured.Unstructured
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		objects, err := decodeManifest(string(data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		crds = append(crds, objects...)
	}
	return crds, nil
}

func (c *Cluster) checkServed(ctx context.Context, crds []*unstructured.Unstructured) error {
	mapper, err := c.mapper()
	if err != nil {
		return err
	}
	for _, crd := range crds {
		resource, err := mapper.ResourceFor(schema.ParseGroupResource(crd.GetName()).WithVersion(""))
		if err != nil {
			return err
		}
		if _, err := c.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) mapper() (meta.RESTMapper, error) {
	groups, err := restmapper.GetAPIGroupResources(c.Client.Discovery())
	return restmapper.NewDiscoveryRESTMapper(groups), err
}

// Apply creates or updates the objects in a YAML or JSON manifest.
// Those that need a namespace and name none go into the test's.
func (e *Env) Apply(manifest string) {
	e.t.Helper()
	objects, err := decodeManifest(manifest)
	e.Must(err)
	mapper, err := e.mapper()
	e.Must(err)
	for _, object := range objects {
		kind := object.GroupVersionKind()
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		e.Must(err)
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace && object.GetNamespace() == "" {
			object.SetNamespace(e.Namespace)
		}
		_, err = e.Dynamic.Resource(mapping.Resource).Namespace(object.GetNamespace()).
			Apply(e.Ctx, object.GetName(), object, applyOptions())
		e.Must(err)
	}
}

func decodeManifest(manifest string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 4096)
	for {
		var content map[string]any
		if err := decoder.Decode(&content); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(content) > 0 {
			objects = append(objects, &unstructured.Unstructured{Object: content})
		}
	}
}

// NodeFeature returns the object of that name in the test's namespace, or nil if there is none.
func (e *Env) NodeFeature(name string) *nfd.NodeFeature {
	e.t.Helper()
	return find[nfd.NodeFeature](e, e.Dynamic.Resource(NodeFeatures).Namespace(e.Namespace), name)
}

// find returns nil if there is no such object.
func find[T any](e *Env, objects dynamic.ResourceInterface, name string) *T {
	e.t.Helper()
	object, err := objects.Get(e.Ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	e.Must(err)
	var typed T
	e.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed))
	return &typed
}

// DeleteNodeFeature deletes the object of that name in the test's namespace.
func (e *Env) DeleteNodeFeature(name string) {
	e.t.Helper()
	e.Must(e.Dynamic.Resource(NodeFeatures).Namespace(e.Namespace).Delete(e.Ctx, name, metav1.DeleteOptions{}))
}

// UseNFDsReportSchema makes the API server keep managed fields for each entry of a report, as it does under NFD's CRD.
func (e *Env) UseNFDsReportSchema() {
	e.t.Helper()
	file, err := os.ReadFile(e.Path("deployments/helm/holdfast/crds/nfd.k8s-sigs.io_nodefeatures.yaml"))
	e.Must(err)
	e.Apply(strings.ReplaceAll(string(file), "x-kubernetes-map-type: atomic", "x-kubernetes-map-type: granular"))
	probe := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": nfd.SchemeGroupVersion.String(), "kind": "NodeFeature",
		"metadata": map[string]any{"name": "probe"}, "spec": map[string]any{"labels": map[string]any{"probe": "true"}},
	}}
	e.wait("the changed CRD to be served", func(ctx context.Context) error {
		stored, err := e.Dynamic.Resource(NodeFeatures).Namespace(e.Namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && !strings.Contains(fmt.Sprint(stored.Object["metadata"]), "f:probe") {
			return errors.New("the labels are still atomic")
		}
		return err
	})
}
