// Package chart tests the Helm chart and the manifests against a control plane. No pod runs: see test/pods.
package chart

import (
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/test/cluster"
	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

var shared *cluster.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Main(m, &shared)) }

// rendering has the documents that a chart gives, by "Kind/name".
type rendering struct {
	t         *testing.T
	documents map[string]string
}

func render(release helm.Release, chart string, args ...string) rendering {
	release.T.Helper()
	r := rendering{release.T, map[string]string{}}
	for document := range strings.SplitSeq(release.Do("template", chart, args...), "\n---\n") {
		var object metav1.PartialObjectMetadata
		release.Env.Must(yaml.Unmarshal([]byte(document), &object))
		r.documents[object.Kind+"/"+object.Name] = document
	}
	return r
}

func (r rendering) has(name string) bool { return r.documents[name] != "" }

func decode[T any](r rendering, name string) (object T) {
	r.t.Helper()
	if !r.has(name) {
		r.t.Fatalf("the chart gives no %s", name)
	}
	if err := yaml.UnmarshalStrict([]byte(r.documents[name]), &object); err != nil {
		r.t.Fatalf("%s: %v", name, err)
	}
	return object
}

// pod returns a component's pod, given the release's full name.
func (r rendering) pod(fullname, role string) corev1.PodTemplateSpec {
	r.t.Helper()
	if name := "DaemonSet/" + fullname + "-" + role; r.has(name) {
		return decode[appsv1.DaemonSet](r, name).Spec.Template
	}
	return decode[appsv1.Deployment](r, "Deployment/"+fullname+"-"+role).Spec.Template
}

func mustSay(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
