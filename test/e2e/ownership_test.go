package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

var policies = []string{"none", "pod", "daemonset", "node"}

func ownedBy(kinds string) func(*nfd.NodeFeature) error {
	return func(object *nfd.NodeFeature) error {
		var got []string
		for _, owner := range object.OwnerReferences {
			got = append(got, owner.Kind)
		}
		if strings.Join(got, ",") != kinds {
			return fmt.Errorf("its owners are %v", got)
		}
		return nil
	}
}

// witness gives an owner a second dependent. Once that is gone, the garbage collector has dealt with the owner's death.
func witness(e *cluster.Env, apiVersion, kind string, owner metav1.Object) (waitUntilCollected func()) {
	name := "witness-" + string(owner.GetUID())
	report(e, name, "", nil, func(object *nfd.NodeFeature) {
		object.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: owner.GetName(), UID: owner.GetUID()}}
	})
	return func() { waitUntilGone(e, name) }
}

func waitUntilGone(e *cluster.Env, name string) {
	e.Eventually("the NodeFeature "+name+" is deleted", func() error {
		if e.NodeFeature(name) != nil {
			return errors.New("it is still there")
		}
		return nil
	})
}

func TestEachPolicyDecidesTheObjectsLifeButNotTheLabels(t *testing.T) {
	for _, policy := range policies {
		t.Run(policy, func(t *testing.T) {
			e := shared.Use(t)
			before := e.CreateNode("a", cluster.WithBootID(firstBoot), cluster.WithLabels(labels{"team": "x", prefix + "foreign": "y"}))
			node, machine, rights := e.RecordNode("a"), newHost(t, e), e.NewIdentity("worker", workerRights())
			// With no grace, only the hold for a missing report keeps the labels.
			master := startMaster(e, e.NewIdentity("master", masterRights()), "-removal-grace=0")
			runIn := func(pod *corev1.Pod) *cluster.Daemon {
				worker := e.Start(machine.worker(rights, cluster.PodEnv(pod), "-owner-refs", policy)).WaitReady()
				node.WaitFor("labels and no hold", all(cluster.HasLabel(gpuLabel), cluster.LacksAnnotation(holds)))
				return worker
			}
			step := 0
			afterLossOf := func(what string, collected func(), dies bool) {
				uid := e.NodeFeature("a").UID
				collected()
				if dies {
					waitUntilGone(e, "a")
					node.WaitFor("a hold", heldFor("ReportMissing"))
				} else if object := e.NodeFeature("a"); object == nil || object.UID != uid {
					t.Fatalf("the object did not outlive the %s", what)
				}
				step++
				e.SchedulePod(fmt.Sprint("needs-gpu-", step), labels{gpuLabel: "true"})
			}

			set := e.CreateDaemonSet("worker")
			pod := e.WaitForDaemonPod("worker", "a")
			worker := runIn(pod)
			labelled := node.Latest()
			e.SchedulePod("needs-gpu", labels{gpuLabel: "true"})

			worker.Stop()
			collected := witness(e, "v1", "Pod", pod)
			afterLossOf("pod", func() { e.DeletePod(pod); collected() }, policy == "pod")

			runIn(e.WaitForDaemonPod("worker", "a")).Stop()
			collected = witness(e, "apps/v1", "DaemonSet", set)
			afterLossOf("DaemonSet", func() { e.DeleteDaemonSet("worker"); collected() }, policy == "pod" || policy == "daemonset")
			node.AssertKept(labelled, cluster.Values{Labels: labelled.Node.Labels})

			// A second node shows the rest of the object's life, since this one is needed for the cleanup.
			other := e.CreateNode("b")
			e.Start(machine.worker(rights, onNode("b"), "-owner-refs", policy)).WaitReady().Stop()
			collected = witness(e, "v1", "Node", other)
			e.DeleteNode("b")
			collected()
			if policy == "node" {
				waitUntilGone(e, "b")
			} else if e.NodeFeature("b") == nil {
				t.Error("the object did not outlive the Node")
			}

			master.Stop()
			if result := e.Run(cluster.Command{Args: []string{"cleanup", "-yes"}}); result.ExitCode != 0 {
				t.Fatalf("cleanup: %+v", result)
			}
			expectAsBefore(t, e, before)
			waitForNodeFeatures(e)
		})
	}
}

func TestChangingThePolicyRewritesTheOwnersInPlace(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	e.CreateDaemonSet("worker")
	pod, machine, rights := e.WaitForDaemonPod("worker", "a"), newHost(t, e), e.NewIdentity("worker", workerRights())
	var first *nfd.NodeFeature
	for _, c := range [][2]string{{"ds,pod", "Pod,DaemonSet"}, {"node", "Node"}, {"none", ""}, {"daemonset,node,pod", "Node,Pod,DaemonSet"}} {
		worker := e.Start(machine.worker(rights, cluster.PodEnv(pod), "-owner-refs", c[0]))
		object := waitForReport(e, "the owners "+c[1], ownedBy(c[1]))
		worker.Stop()
		if first == nil {
			first = object
		}
		if object.UID != first.UID {
			t.Errorf("the change to %s replaced the object", c[0])
		}
	}
}

func TestAWorkerDoesNotFightOverADeadOwner(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	e.CreateDaemonSet("worker")
	pod, machine, rights := e.WaitForDaemonPod("worker", "a"), newHost(t, e), e.NewIdentity("worker", workerRights())
	worker := e.Start(machine.worker(rights, cluster.PodEnv(pod), "-owner-refs", "pod")).WaitReady()

	e.DeletePod(pod)
	waitUntilUnready(e, worker, "every owner")
	waitForMetric(e, worker, 3, "holdfast_worker_report_write_failures_total")
	if writes := rights.Requests().Writes(); len(writes) != 1 {
		t.Errorf("want only the first create, got:\n%s", writes)
	}
	worker.Stop()

	// With a second owner alive, the object goes on under that one.
	pod = e.WaitForDaemonPod("worker", "a")
	e.Start(machine.worker(rights, cluster.PodEnv(pod), "-owner-refs", "pod,node")).WaitReady()
	e.DeletePod(pod)
	waitForReport(e, "the dead owner is dropped", ownedBy("Node"))
	e.DeleteNodeFeature("a")
	e.Must(ownedBy("Node")(waitForReport(e, "it is restored", anyReport)))
}
