package pods

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

func (s *site) waitForOwners(want ...string) {
	s.T.Helper()
	s.Env.Eventually("the report's owners", func() error {
		report := s.Env.NodeFeature(cluster.RealNode)
		if report == nil {
			return errors.New("there is no report")
		}
		var got []string
		for _, owner := range report.OwnerReferences {
			got = append(got, owner.Kind)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("they are %v", got)
		}
		return nil
	})
}

// assertClean fails the test if anything of Holdfast's is on the Node, or one of its objects is left.
func (s *site) assertClean() {
	s.T.Helper()
	node := s.Env.Node(cluster.RealNode)
	if text := fmt.Sprint(node.Labels, node.Annotations, node.Status.Capacity); strings.Contains(text, "node.kubernetes.io/") || strings.Contains(text, "vendor.example") {
		s.T.Errorf("the Node still has: %s", text)
	}
	if left := s.Env.Kubectl("get", "nodefeatures,featuresets,leases", "-o", "name").Stdout; left != "" {
		s.T.Errorf("objects are left: %s", left)
	}
}

func TestNoLabelIsEverMissingInTheLifeOfARelease(t *testing.T) {
	s := newSite(t, "holdfast")
	e := s.Env
	e.CreatePod("workload", map[string]string{ruleLabel: "true"}, func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = cluster.PauseImage })
	e.WaitUnschedulable("workload")
	first := e.Image()
	second := first + "-next"
	e.TagImage(first, second)

	s.change("install", helm.Chart, s.values, helm.Image(first))
	assertKept := s.labelled()
	s.waitForSharing(true)
	s.kubectl("wait", "--for=condition=Ready", "pod/workload", "--timeout=80s")

	upgrade := func(args ...string) { s.change("upgrade", helm.Chart, append(args, "--reuse-values")...) }
	for _, step := range []struct {
		name   string
		do     func()
		owners []string
	}{
		{"the policy becomes pod", func() { upgrade("--set=worker.ownerRefs=pod") }, []string{"Pod"}},
		{"every pod is deleted", func() { s.kubectl("delete", "pods", "-l", "role"); s.settle() }, []string{"Pod"}},
		{"a rollout", func() { s.kubectl("rollout", "restart", "deployment,daemonset"); s.settle() }, []string{"Pod"}},
		{"an upgrade", func() { upgrade(helm.Image(second), "--set=worker.ownerRefs={node,daemonset}") }, []string{"Node", "DaemonSet"}},
		{"a rollback", func() { s.change("rollback", "") }, []string{"Pod"}},
		{"the upgrade again", func() { upgrade(helm.Image(second), "--set=worker.ownerRefs=daemonset") }, []string{"DaemonSet"}},
		{"a reinstall", func() { s.uninstall(); s.change("install", helm.Chart, s.values, helm.Image(second)) }, nil},
	} {
		t.Log(step.name)
		step.do()
		s.waitForOwners(step.owners...)
		s.proveWorking()
		assertKept()
	}

	s.uninstall()
	assertKept()
	if result := e.Run(cluster.Command{Args: []string{"cleanup", "-yes", "-wait=1m", "-namespace", e.Namespace}}); result.ExitCode != 0 {
		t.Fatalf("cleanup: %s%s", result.Stdout, result.Stderr)
	}
	s.assertClean()
}

func TestUninstallCleansUpWhenAskedTo(t *testing.T) {
	s := newSite(t, "holdfast")
	s.change("install", helm.Chart, s.values, helm.Image(s.Env.Image()), "--set=postDeleteCleanup=true,master.instance=blue",
		"--set=featureGates.NodeFeatureGroupAPI=true,master.config.restrictions.nodeFeatureNamespaceSelector.matchLabels.kubernetes\\.io/metadata\\.name="+s.Env.Namespace)
	s.labelled()
	s.waitForSharing(true)
	s.Do("uninstall", "", "--timeout=80s")
	s.assertClean()
}

func TestVendorValuesRun(t *testing.T) {
	for _, file := range helm.VendorFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			s := newSite(t, "node-feature-discovery")
			helm.InstallMonitoringCRDs(s.Env)
			s.change("install", helm.Chart, "--values", file, s.values, helm.Image(s.Env.Image()))
			s.node.WaitFor("the rule's label", cluster.HasLabel(ruleLabel))
			for _, pod := range s.pods("role") {
				if log := s.Env.PodLog(pod.Namespace, pod.Name); strings.Contains(log, "unknown key") || pod.Status.ContainerStatuses[0].RestartCount > 0 {
					t.Errorf("%s did not take its config:\n%s", pod.Name, log)
				}
			}
		})
	}
}
