// Package helm drives Helm releases in a test's cluster.
package helm

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// Charts, by their paths from the top of the checkout.
const (
	Chart = "deployments/helm/holdfast"
	// NFDStandIn makes objects like those of NFD's chart.
	NFDStandIn = "test/testdata/nfd-stand-in"
)

// Release is a release in the test's namespace. Its methods fail the test if Helm fails, and do not wait for pods.
type Release struct {
	T    *testing.T
	Env  *cluster.Env
	Name string
}

// Try runs a Helm command on the release. chart is left out if it is empty.
func (r Release) Try(command, chart string, args ...string) cluster.Result {
	r.T.Helper()
	words := []string{command, r.Name}
	if filepath.IsAbs(chart) {
		words = append(words, chart)
	} else if chart != "" {
		words = append(words, r.Env.Path(chart))
	}
	return r.Env.Helm(slices.Concat(words, args)...)
}

// Do is Try for a command that must succeed. It returns what Helm printed.
func (r Release) Do(command, chart string, args ...string) string {
	r.T.Helper()
	result := r.Try(command, chart, args...)
	if result.ExitCode != 0 {
		r.T.Fatalf("helm %s %s %v: %s", command, r.Name, args, result.Stderr)
	}
	return result.Stdout
}

// Refuse is Try for a command that must fail, and say each of the texts.
func (r Release) Refuse(command string, args []string, texts ...string) {
	r.T.Helper()
	result := r.Try(command, Chart, args...)
	if result.ExitCode == 0 {
		r.T.Fatalf("helm %s %v was not refused", command, args)
	}
	for _, text := range texts {
		if !strings.Contains(result.Stderr, text) {
			r.T.Errorf("the refusal of %v lacks %q:\n%s", args, text, result.Stderr)
		}
	}
}

// Values writes a values file, and returns the argument that passes it.
func Values(t *testing.T, yaml string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "values.yaml")
	if err := os.WriteFile(file, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	return "--values=" + file
}

// Image returns the argument that sets an image, given as repository:tag.
func Image(image string) string {
	colon := strings.LastIndex(image, ":")
	return "--set-string=image.repository=" + image[:colon] + ",image.tag=" + image[colon+1:]
}

// VendorFiles returns values files that others wrote for NFD's chart, and skips the test if there are none.
func VendorFiles(t *testing.T) []string {
	t.Helper()
	files, _ := filepath.Glob("../../../shared/values/*.yaml")
	if len(files) == 0 {
		t.Skip("../shared/values is absent")
	}
	return files
}

// InstallMonitoringCRDs installs stand-ins for those of the Prometheus operator.
func InstallMonitoringCRDs(e *cluster.Env) {
	for _, kind := range []string{"PodMonitor", "PrometheusRule"} {
		plural := strings.ToLower(kind) + "s"
		e.Apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ` + plural + `.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ` + kind + `, plural: ` + plural + `}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`)
		e.Eventually("the CRD of "+plural, func() error {
			if result := e.Kubectl("get", plural); result.ExitCode != 0 {
				return errors.New(result.Stderr)
			}
			return nil
		})
	}
}
