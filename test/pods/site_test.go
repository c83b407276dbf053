package pods

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/test/cluster"
	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

const (
	ruleLabel    = "vendor.example/accelerator"
	kernelLabel  = "feature.node.kubernetes.io/kernel-config.ACCELERATOR"
	ruleResource = "vendor.example/slots"
	originsKey   = nfd.AnnotationNs + "/origins"
)

// siteValues suit NFD's chart and Holdfast's. The kernel config is the test's, since the machine's may have anything.
const siteValues = `
master: {readinessProbe: {periodSeconds: 1}, startupProbe: {periodSeconds: 1}}
gc: {readinessProbe: {periodSeconds: 1, initialDelaySeconds: 0}}
worker:
  readinessProbe: {periodSeconds: 1, initialDelaySeconds: 0}
  config: {sources: {kernel: {kconfigFile: /host-boot/site-config, configOpts: [ACCELERATOR]}}}
`

const siteRule = `
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: vendor}
spec:
  rules:
    - name: accelerator
      labels: {` + ruleLabel + `: "true"}
      extendedResources: {` + ruleResource + `: "2"}
      matchFeatures: [{feature: kernel.config, matchExpressions: {ACCELERATOR: {op: In, value: ["y"]}}}]
`

// site is the real node, with a rule on its kernel config, and a release.
type site struct {
	helm.Release
	node *cluster.Recorder
	// values is the argument that passes siteValues.
	values string
}

func newSite(t *testing.T, release string) *site {
	e := shared.Use(t)
	e.Must(os.WriteFile("/boot/site-config", []byte("CONFIG_ACCELERATOR=y\n"), 0o644))
	e.Apply(siteRule)
	return &site{helm.Release{T: t, Env: e, Name: release}, e.RecordNode(cluster.RealNode), helm.Values(t, siteValues)}
}

func siteOutputs() cluster.Values {
	return cluster.Values{
		Labels:    map[string]string{ruleLabel: "true", kernelLabel: "true"},
		Resources: corev1.ResourceList{ruleResource: resource.MustParse("2")},
	}
}

// labelled waits for the site's outputs. It returns a check that they, and every other label of that moment, have stayed since.
func (s *site) labelled() (assertKept func()) {
	s.T.Helper()
	from, values := s.node.WaitFor("the labels", siteOutputs().Check), siteOutputs()
	maps.Copy(values.Labels, from.Node.Labels)
	return func() {
		s.T.Helper()
		s.node.AssertKept(from, values)
	}
}

// change runs a Helm command, and waits until every pod is a ready one of the new revision.
func (s *site) change(command, chart string, args ...string) {
	s.T.Helper()
	s.Do(command, chart, args...)
	s.settle()
}

func (s *site) settle() {
	s.T.Helper()
	s.kubectl("rollout", "status", "deployment,daemonset", "--timeout=80s")
	s.Env.Eventually("old pods to go", func() error {
		for _, pod := range s.pods("role") {
			if pod.DeletionTimestamp != nil {
				return errors.New(pod.Name + " is terminating")
			}
		}
		return nil
	})
}

// uninstall waits until the release's pods are gone.
func (s *site) uninstall() {
	s.T.Helper()
	s.Do("uninstall", "")
	s.Env.Eventually("the pods to go", func() error {
		if pods := s.pods("role"); len(pods) > 0 {
			return errors.New(pods[0].Name + " is left")
		}
		return nil
	})
}

func (s *site) kubectl(args ...string) {
	s.T.Helper()
	if result := s.Env.Kubectl(args...); result.ExitCode != 0 {
		s.T.Fatalf("kubectl %v: %s%s", args, result.Stdout, result.Stderr)
	}
}

func (s *site) pods(selector string) []corev1.Pod {
	s.T.Helper()
	pods, err := s.Env.Client.CoreV1().Pods(s.Env.Namespace).List(s.Env.Ctx, metav1.ListOptions{LabelSelector: selector})
	s.Env.Must(err)
	return pods.Items
}

// proveWorking shows that the present worker has reported, and that a master has seen its report: it has applied a newer rule.
// Without this, labels could have stayed only because nothing ran.
func (s *site) proveWorking() {
	s.T.Helper()
	s.Env.Eventually("a report by the present worker", func() error {
		report, workers := s.Env.NodeFeature(cluster.RealNode), s.pods("role=worker")
		if report == nil || len(workers) != 1 || report.Annotations[nfd.WorkerPodUIDAnnotation] != string(workers[0].UID) {
			return errors.New("there is none")
		}
		return nil
	})
	mark := fmt.Sprintf("mark-%d", s.node.Latest().Index)
	s.Env.Apply(strings.NewReplacer("{name: vendor}", "{name: "+mark+"}", ruleLabel, "example.org/"+mark, ruleResource+`: "2"`, "").Replace(siteRule))
	s.node.WaitFor("a new rule's label", cluster.HasLabel("example.org/"+mark))
}

// runsHoldfast reports whether the report is by Holdfast's worker, not NFD's.
func (s *site) runsHoldfast() bool {
	return s.Env.NodeFeature(cluster.RealNode).Annotations[api.ProvenanceAnnotation] != ""
}

// waitForSharing makes the check that the migration guide gives.
func (s *site) waitForSharing(want bool) {
	s.T.Helper()
	s.Env.Eventually(fmt.Sprint("sharing to be ", want), func() error {
		if found := s.Env.Kubectl("get", "nodefeatures", "-A", "-l", api.SharedLabel, "-o", "name").Stdout; (found != "") != want {
			return fmt.Errorf("the shared reports are %q", found)
		}
		return nil
	})
}
