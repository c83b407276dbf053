package e2e

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// shownHold is a hold with a deadline, as the Node's annotation has it.
type shownHold struct{ since, until time.Time }

func holdShownOn(node *corev1.Node, reason string) (hold shownHold, err error) {
	match := regexp.MustCompile(reason + ` [^;]* held since (\S+), until ([^;]+)`).FindStringSubmatch(node.Annotations[holds])
	if match == nil {
		return hold, fmt.Errorf("no deadline for %s in %q", reason, node.Annotations[holds])
	}
	if hold.since, err = time.Parse(time.RFC3339, match[1]); err == nil {
		hold.until, err = time.Parse(time.RFC3339, match[2])
	}
	return hold, err
}

// expectKeptUntil waits for keys to go, and fails if one went before a deadline.
func expectKeptUntil(t cluster.T, node *cluster.Recorder, from cluster.Revision, values cluster.Values, deadline time.Time) {
	t.Helper()
	gone := node.WaitForSince(from, "the end of the grace", hasNoneOf(values))
	for _, revision := range node.Revisions()[from.Index:] {
		if err := values.Check(revision.Node); err != nil && revision.Seen.Before(deadline) {
			t.Fatalf("%v before the deadline: %v", deadline.Sub(revision.Seen), err)
		}
	}
	t.Logf("gone %v after the deadline, which is rounded down to a second", gone.Seen.Sub(deadline).Round(time.Millisecond))
}

// expectGraceAcrossRestart makes inputs go and restarts the master. After that nothing happens but the passing of time.
func (s *site) expectGraceAcrossRestart(grace time.Duration, keysByReason map[string]cluster.Values, remove func()) {
	before, first := s.node.Latest(), map[string]shownHold{}
	remove()
	for reason := range keysByReason {
		hold, err := holdShownOn(s.node.WaitForSince(before, "a hold", heldFor(reason)).Node, reason)
		s.e.Must(err)
		if first[reason] = hold; hold.until.Sub(hold.since) != grace {
			s.t.Fatalf("%s is held from %v until %v, want %v", reason, hold.since, hold.until, grace)
		}
	}
	s.master.Kill()
	// A hold that began again would now show a later second.
	letTimePass(s.e, time.Second)
	s.startMaster()
	for reason, values := range keysByReason {
		expectKeptUntil(s.t, s.node, before, values, first[reason].until)
		s.node.AssertAlways(before, func(node *corev1.Node) error {
			if hold, err := holdShownOn(node, reason); err == nil && !hold.until.Equal(first[reason].until) {
				return fmt.Errorf("the deadline of %s moved from %v to %v", reason, first[reason].until, hold.until)
			}
			return nil
		})
	}
	s.node.WaitFor("the holds to end", cluster.LacksAnnotation(holds))
}

func TestAGraceEndsOnTimeAcrossARestart(t *testing.T) {
	flags := []string{"-removal-grace=5s", "-missing-report-grace=4s"}
	flagsAndConfig(t, flags, "removalGrace: 5s\nmissingReportGrace: 4s\n", func(t *testing.T, args []string) {
		s := newSite(t, "none", args...)
		before := s.node.Latest()
		s.expectGraceAcrossRestart(5*time.Second, map[string]cluster.Values{
			"FeatureFileVanished": fromSiteFile(), "NodeFeatureDeleted": fromVendor(), "RuleDeleted": ruleOutputs("spare"),
		}, func() {
			s.machine.remove(siteFile)
			s.e.DeleteNodeFeature("vendor-a")
			deleteRules(s.e, "spare")
		})
		s.node.AssertKept(before, fromGPU())

		s.worker.Stop()
		s.expectGraceAcrossRestart(4*time.Second, map[string]cluster.Values{"ReportMissing": fromGPU()}, func() { s.e.DeleteNodeFeature("a") })
		waitForEvent(s.e, string(before.Node.UID), "GraceExpired")
	})
}

// crdGrace is the grace of both kinds in the tests of CRDs.
const crdGrace = 3 * time.Second

// forEachCRD runs a test on a node that has keys from the objects of one CRD, with no master running.
func forEachCRD(t *testing.T, test func(*testing.T, *cluster.Env, *cluster.Recorder, schema.GroupVersionResource, cluster.Values)) {
	for _, crd := range []schema.GroupVersionResource{cluster.NodeFeatures, cluster.NodeFeatureRules} {
		t.Run(crd.Resource, func(t *testing.T) {
			e := shared.Use(t)
			e.CreateNode("a")
			values := ruleOutputs("r")
			if crd == cluster.NodeFeatures {
				report(e, "a", "a", labels{gpuLabel: "true"}, withAttributes("kernel.version", labels{"major": "6"}))
				report(e, "vendor", "a", labels{fabricLabel: "a"})
				applyRules(e, "r", siteRule("r", when("kernel.version", "major", "Exists")))
				values = plusLabels(values, labels{gpuLabel: "true", fabricLabel: "a"})
			} else {
				applyRules(e, "r", siteRule("r", ""))
			}
			test(t, e, e.RecordNode("a"), crd, values)
		})
	}
}

func startMasterWithGrace(e *cluster.Env, as *cluster.Identity, grace time.Duration) *cluster.Daemon {
	return startMaster(e, as, "-enable-taints", "-removal-grace", grace.String(), "-missing-report-grace", grace.String())
}

// reinstallCRD returns when the API server says that the CRD was created.
func reinstallCRD(e *cluster.Env, crd schema.GroupVersionResource) time.Time {
	e.InstallCRDs()
	object, err := e.Dynamic.Resource(cluster.CRDs).Get(e.Ctx, crd.GroupResource().String(), metav1.GetOptions{})
	e.Must(err)
	return object.GetCreationTimestamp().Time
}

// keepTerminating deletes a CRD, which takes its objects along, but has a finalizer keep the CRD itself.
func keepTerminating(t *testing.T, e *cluster.Env, crd schema.GroupVersionResource) (letGo func()) {
	crds, name := e.Dynamic.Resource(cluster.CRDs), crd.GroupResource().String()
	setFinalizers := func(list string) error {
		patch := []byte(`{"metadata": {"finalizers": ` + list + `}}`)
		_, err := crds.Patch(context.WithoutCancel(e.Ctx), name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	}
	e.Must(setFinalizers(`["example.com/wait"]`))
	letGo = sync.OnceFunc(func() { e.Must(setFinalizers("null")) })
	t.Cleanup(letGo)
	e.Must(crds.Delete(e.Ctx, name, metav1.DeleteOptions{}))
	e.Eventually("its objects to be deleted", func() error {
		object, err := crds.Get(e.Ctx, name, metav1.GetOptions{})
		if err == nil && len(object.GetFinalizers()) > 1 {
			return fmt.Errorf("it has the finalizers %v", object.GetFinalizers())
		}
		return err
	})
	return letGo
}

func TestNoDeadlineRunsWhileACRDIsAway(t *testing.T) {
	forEachCRD(t, func(t *testing.T, e *cluster.Env, node *cluster.Recorder, crd schema.GroupVersionResource, values cluster.Values) {
		master := startMasterWithGrace(e, e.NewIdentity("master", masterRights()), crdGrace)
		labelled := node.WaitFor("the keys", values.Check)

		letGo := keepTerminating(t, e, crd)
		node.WaitFor("a hold", cluster.HasAnnotation(holds))
		letTimePass(e, crdGrace+time.Second)
		node.AssertKept(labelled, values)

		letGo()
		node.WaitFor("a hold for the CRD", heldFor("CRDMissing"))
		letTimePass(e, crdGrace+time.Second)
		node.AssertKept(labelled, values)

		expectKeptUntil(t, node, labelled, values, reinstallCRD(e, crd).Add(crdGrace))
		waitForMetric(e, master, 4, "holdfast_master_removals_total", `reason="GraceExpired"`)
	})
}

func TestAFullGraceFollowsACRDThatCameBackUnseen(t *testing.T) {
	forEachCRD(t, func(t *testing.T, e *cluster.Env, node *cluster.Recorder, crd schema.GroupVersionResource, values cluster.Values) {
		rights := e.NewIdentity("master", masterRights())
		// The first master only records when the holds began; its own grace must not end under it.
		first := startMasterWithGrace(e, rights, time.Hour)
		labelled := node.WaitFor("the keys", values.Check)
		if crd == cluster.NodeFeatures {
			e.DeleteNodeFeature("a")
			e.DeleteNodeFeature("vendor")
			node.WaitFor("the holds", all(heldFor("ReportMissing"), heldFor("NodeFeatureDeleted")))
		} else {
			deleteRules(e, "r")
			node.WaitFor("the hold", heldFor("RuleDeleted"))
		}
		first.Kill()
		deleteCRDsAndWait(e, crd)
		letTimePass(e, crdGrace+time.Second)

		back := reinstallCRD(e, crd)
		startMasterWithGrace(e, rights, crdGrace)
		expectKeptUntil(t, node, labelled, values, back.Add(crdGrace))
	})
}
