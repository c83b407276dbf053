package e2e

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func waitForPasses(e *cluster.Env, worker *cluster.Daemon, more float64) {
	const passes = "nfd_worker_feature_discovery_duration_seconds_count"
	done, _ := worker.Metrics().Sum(passes)
	waitForMetric(e, worker, done+more, passes)
}

func reportsLabel(key string, want bool) func(*nfd.NodeFeature) error {
	return func(object *nfd.NodeFeature) error {
		if _, found := object.Spec.Labels[key]; found != want {
			return errors.New("not yet")
		}
		return nil
	}
}

func TestAWorkerWritesOnlyOnAChange(t *testing.T) {
	e := shared.Use(t)
	machine, rights := newHost(t, e), e.NewIdentity("worker", workerRights())
	command := machine.worker(rights, []string{"NODE_NAME=a", "POD_NAME=worker-x", "POD_UID=1234"})
	worker := e.Start(command).WaitReady()
	written := e.NodeFeature("a").Annotations
	if written[nfd.WorkerPodUIDAnnotation] != "1234" || written[api.PodNameAnnotation] != "worker-x" ||
		written[api.BootIDAnnotation] != firstBoot || written[nfd.WorkerVersionAnnotation] == "" {
		t.Errorf("the report does not say who wrote it: %v", written)
	}

	_, err := e.Dynamic.Resource(cluster.NodeFeatures).Namespace(e.Namespace).Patch(e.Ctx, "a", types.MergePatchType,
		[]byte(`{"metadata":{"annotations":{"note":"mine"}}}`), metav1.PatchOptions{})
	e.Must(err)
	started := len(rights.Requests())
	waitForPasses(e, worker, 2)
	if idle := rights.Requests()[started:]; len(idle) > 0 {
		t.Errorf("an idle worker sent:\n%s", idle)
	}
	if code := worker.Stop(); code != 0 {
		t.Errorf("SIGTERM ended it with %d", code)
	}
	e.Start(command).WaitReady()

	machine.unplugGPU()
	if object := waitForReport(e, "the GPU is gone", reportsLabel(gpuLabel, false)); object.Annotations["note"] != "mine" {
		t.Error("someone else's annotation was lost")
	}
	if writes := rights.Requests().Writes(); len(writes) != 2 {
		t.Errorf("want a create and an update, got:\n%s", writes)
	}
}

func TestAWorkerRestoresItsObjectWithoutAPass(t *testing.T) {
	e := shared.Use(t)
	e.Start(newHost(t, e).worker(nil, onNode("a"), noPeriodicPass...)).WaitReady()
	e.DeleteNodeFeature("a")
	waitForReport(e, "it is back", reportsLabel(gpuLabel, true))
	_, err := e.Dynamic.Resource(cluster.NodeFeatures).Namespace(e.Namespace).Patch(e.Ctx, "a", types.MergePatchType,
		[]byte(`{"spec":{"labels":{"forged":"true"}}}`), metav1.PatchOptions{})
	e.Must(err)
	waitForReport(e, "the edit is undone", reportsLabel("forged", false))
}

func TestDaemonsRideOutAnAPIServerOutage(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	node, machine := e.RecordNode("a"), newHost(t, e)
	master := startMaster(e, nil, "-enable-leader-election",
		"-options", "leaderElection: {leaseDuration: 2s, renewDeadline: 1s, retryPeriod: 200ms}")
	worker := e.Start(machine.worker(nil, onNode("a"))).WaitReady()
	labelled := node.WaitFor("labels", cluster.HasLabel(gpuLabel))

	e.StopAPIServer()
	machine.plug("0000:02:00.0", "1200", "1da3")
	for _, daemon := range []*cluster.Daemon{master, worker} {
		waitUntilUnready(e, daemon, "connection refused")
		_, err := daemon.Get("/healthz")
		e.Must(err)
	}
	master.WaitForLog("Standing by")
	e.StartAPIServer()
	node.WaitFor("the change made during the outage", cluster.HasLabel(prefix+"pci-1200_1da3.present"))
	master.WaitReady()
	worker.WaitReady()
	node.AssertKept(labelled, cluster.Values{Labels: labelled.Node.Labels})
}

func TestTheLongestNodeNamesWork(t *testing.T) {
	e := shared.Use(t)
	stem := strings.Repeat("a123456789.", 22) + "long-node-"
	with, without, machine := stem+"1", stem+"2", newHost(t, e)
	e.CreateNode(with)
	e.CreateNode(without)
	startMaster(e, nil)
	for _, name := range []string{with, without} {
		if result := e.Run(machine.worker(nil, onNode(name), "-oneshot")); result.ExitCode != 0 {
			t.Fatalf("%+v", result)
		}
		machine.unplugGPU()
	}
	e.RecordNode(with).WaitFor("its GPU", cluster.HasLabel(gpuLabel))
	e.RecordNode(without).WaitFor("its own labels", all(cluster.HasLabel(kernelLabel), cluster.LacksLabel(gpuLabel)))
}
