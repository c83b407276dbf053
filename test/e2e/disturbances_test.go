package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// A disturbance returns once the daemons have seen it, and leaves it in force for site.restore to undo.
var disturbances = []struct {
	name    string
	disturb func(*site)
}{
	{"01 worker pod deleted", (*site).deleteWorkerPod},
	{"02 master killed", func(s *site) { s.master.Kill() }},
	{"03 both rolled", func(s *site) {
		old := s.master
		s.startMaster()
		s.deleteWorkerPod()
		old.Stop()
		s.awaitMaster()
	}},
	{"04 DaemonSet deleted", (*site).deleteWorkerDaemonSet},
	{"05 everything uninstalled", func(s *site) {
		s.deleteWorkerDaemonSet()
		s.master.Stop()
		deleteCRDsAndWait(s.e, cluster.NodeFeatures, cluster.NodeFeatureRules, cluster.NodeFeatureGroups)
		s.e.InstallCRDs()
		s.startMaster()
		s.awaitMaster()
		s.awaitHold("NodeFeatureDeleted", "RuleDeleted", "ReportMissing")
	}},
	{"06 NodeFeature deleted", func(s *site) {
		// A running worker might restore it before the master has looked.
		s.worker.Signal(syscall.SIGSTOP)
		defer s.worker.Signal(syscall.SIGCONT)
		s.e.DeleteNodeFeature("a")
		s.awaitHold("ReportMissing")
	}},
	{"07 NodeFeature CRD deleted", func(s *site) {
		deleteCRDsAndWait(s.e, cluster.NodeFeatures)
		s.awaitHold("CRDMissing")
	}},
	{"07 NodeFeatureRule CRD deleted", func(s *site) {
		deleteCRDsAndWait(s.e, cluster.NodeFeatureRules)
		s.awaitHold("CRDMissing")
	}},
	{"08 master starts with only a third party's report", func(s *site) {
		s.master.Stop()
		s.worker.Stop()
		s.e.DeleteNodeFeature("a")
		s.startMaster()
		s.awaitHold("ReportMissing")
	}},
	{"09 feature file deleted", func(s *site) {
		s.machine.remove(siteFile)
		s.awaitHold("FeatureFileVanished")
	}},
	{"10 feature file truncated and rewritten", (*site).rewriteFileInPlace},
	{"11 feature file unreadable", (*site).restartWithUnreadableFile},
	{"12 third party's NodeFeature deleted", func(s *site) {
		s.e.DeleteNodeFeature("vendor-a")
		s.awaitHold("NodeFeatureDeleted")
	}},
	{"13 rule deleted", func(s *site) {
		deleteRules(s.e, "base")
		s.awaitHold("RuleDeleted")
	}},
	{"14 rule made invalid", func(s *site) {
		s.applyBaseRules("(10de")
		s.awaitHold("RuleFailed")
	}},
	{"15 keys removed by hand", (*site).removeKeysByHand},
}

func TestNoDisturbanceCostsAKeyOrAPod(t *testing.T) {
	for _, policy := range policies {
		t.Run(policy, func(t *testing.T) {
			s := newSite(t, policy)
			s.startWorkloads()
			for _, d := range disturbances {
				s.run(d.name, func() {
					before := s.node.Latest()
					if s.t.whole.Failed() {
						before = s.restore()
					}
					driver := s.watchDriver()
					defer driver.Stop()

					d.disturb(s)
					s.node.AssertKept(before, siteValues())
					s.expectEvenSpread()
					s.restore()

					s.node.AssertKept(before, siteValues())
					s.expectNoDriverLost(driver)
				})
			}
		})
	}
}

func (s *site) deleteWorkerPod() {
	s.worker.Stop()
	collected := witness(s.e, "v1", "Pod", s.pod)
	s.e.DeletePod(s.pod)
	collected()
	s.expectReportGoneUnder("pod")
}

func (s *site) deleteWorkerDaemonSet() {
	s.worker.Stop()
	set, err := s.e.Client.AppsV1().DaemonSets(s.e.Namespace).Get(s.e.Ctx, "worker", metav1.GetOptions{})
	s.e.Must(err)
	collected := witness(s.e, "apps/v1", "DaemonSet", set)
	s.e.DeleteDaemonSet("worker")
	s.pod = nil
	collected()
	s.expectReportGoneUnder("pod", "daemonset")
}

func (s *site) expectReportGoneUnder(policies ...string) {
	if slices.Contains(policies, s.policy) {
		s.awaitHold("ReportMissing")
		return
	}
	s.awaitMaster()
	if s.e.NodeFeature("a") == nil {
		s.t.Fatalf("the report is gone under the policy %s", s.policy)
	}
}

func deleteCRDsAndWait(e *cluster.Env, resources ...schema.GroupVersionResource) {
	for _, resource := range resources {
		e.Must(e.Dynamic.Resource(cluster.CRDs).Delete(e.Ctx, resource.GroupResource().String(), metav1.DeleteOptions{}))
	}
	for _, resource := range resources {
		e.Eventually("the CRD of "+resource.Resource+" to go", func() error {
			_, err := e.Dynamic.Resource(cluster.CRDs).Get(e.Ctx, resource.GroupResource().String(), metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return nil
			}
			return errors.Join(errors.New("it is still there"), err)
		})
	}
}

func (s *site) rewriteFileInPlace() {
	s.e.Must(os.Truncate(s.machine.path(siteFile), 0))
	s.awaitHold("FeatureFileVanished")

	file, err := os.OpenFile(s.machine.path(siteFile), os.O_WRONLY|os.O_TRUNC, 0)
	s.e.Must(err)
	defer func() { s.e.Must(file.Close()) }()
	_, err = file.WriteString(siteFileStart)
	s.e.Must(err)
	// By the second mark the half has had time to settle.
	s.awaitWorker()
	s.awaitWorker()
	_, err = file.WriteString(siteFileEnd)
	s.e.Must(err)
}

func (s *site) restartWithUnreadableFile() {
	expectState := func(state string) {
		waitForMetric(s.e, s.worker, 1, "holdfast_worker_unreadable_inputs", `input="features.d/site"`, fmt.Sprintf("state=%q", state))
		s.awaitWorker()
	}
	// Unlike a file without permissions, a link to itself stops root too.
	s.replaceFile(func(path string) error { return os.Symlink("site", path) })
	expectState("stale")

	s.worker.Stop()
	s.startWorker()
	expectState("stale")

	// Without its report the worker has no last good value, and the master has to hold.
	s.worker.Stop()
	s.e.DeleteNodeFeature("a")
	s.startWorker()
	expectState("unknown")
	s.awaitHold("InputUnknown")
}

// removeKeysByHand takes keys that no workload selects on, since Kubernetes may act before any repair.
func (s *site) removeKeysByHand() {
	const key = "example.com/spare"
	repair := func(what string, update func(string, func(*corev1.Node)) *corev1.Node, edit func(*corev1.Node)) {
		before := s.node.Latest()
		update("a", edit)
		removed := s.node.WaitForSince(before, "the edit", func(node *corev1.Node) error {
			if ruleOutputs("spare").Check(node) == nil {
				return errors.New("nothing is missing")
			}
			return nil
		})
		back := s.node.WaitForSince(removed, "the repair", ruleOutputs("spare").Check)
		s.t.Logf("%s: back after %v", what, back.Seen.Sub(removed.Seen).Round(time.Millisecond))
	}
	repair("label, annotation and taint", s.e.UpdateNode, func(node *corev1.Node) {
		delete(node.Labels, key)
		delete(node.Annotations, key)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
	})
	repair("extended resource", s.e.UpdateNodeStatus, func(node *corev1.Node) { delete(node.Status.Capacity, key) })
	waitForMetric(s.e, s.master, 4, "holdfast_master_repairs_total")
	waitForEvent(s.e, string(s.e.Node("a").UID), "Restored")
}
