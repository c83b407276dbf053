package e2e

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/hotplugtest"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const featureFiles = "etc/kubernetes/node-feature-discovery/features.d/"

var noPeriodicPass = []string{"-options", "core: {sleepInterval: 0s}"}

func TestFeatureFilesAreNoticedButNeverHalfWritten(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	node, machine := e.RecordNode("a"), newHost(t, e)
	startMaster(e, nil, "-removal-grace=0")
	worker := e.Start(machine.worker(nil, onNode("a"), noPeriodicPass...)).WaitReady()

	machine.write(featureFiles+"gpu", "first=1\nsecond=1\n")
	labelled := node.WaitFor("the labels of a new folder", has(labels{prefix + "first": "1", prefix + "second": "1"}))

	file, err := os.OpenFile(machine.path(featureFiles+"gpu"), os.O_WRONLY|os.O_TRUNC, 0)
	e.Must(err)
	_, err = file.WriteString("first=2\n")
	e.Must(err)
	// Other files show that the worker has looked at the folder since, and well after the half had settled.
	for _, name := range []string{"other", "another"} {
		machine.write(featureFiles+name, name+"\n")
		node.WaitFor("another file's label", cluster.HasLabel(prefix+name))
	}
	node.AssertKept(labelled, cluster.Values{Labels: labelled.Node.Labels})
	_, err = file.WriteString("second=2\n")
	e.Must(errors.Join(err, file.Close()))
	node.WaitFor("the whole file", has(labels{prefix + "first": "2", prefix + "second": "2"}))
	node.AssertAlways(labelled, cluster.HasLabel(prefix+"second"))

	machine.write(featureFiles+"other", "\x00")
	waitForMetric(e, worker, 1, "holdfast_worker_unreadable_inputs", `input="features.d/other"`, `state="stale"`)

	machine.write(featureFiles+"brief", "# +expiry-time="+time.Now().Add(3*time.Second).Format(time.RFC3339)+"\nbrief\n")
	node.WaitFor("a label that will expire", cluster.HasLabel(prefix+"brief"))
	node.WaitFor("its expiry", cluster.LacksLabel(prefix+"brief"))
}

func TestARealUeventTriggersAPass(t *testing.T) {
	e := shared.Use(t)
	e.Start(cluster.Command{Args: append([]string{"worker"}, noPeriodicPass...), Env: onNode("a")}).WaitReady()
	name := hotplugtest.PlugBlockDevice(t)
	waitForReport(e, "the new disk is reported", func(object *nfd.NodeFeature) error {
		if !slices.ContainsFunc(object.Spec.Features.Instances["storage.block"].Elements, func(disk nfd.InstanceFeature) bool {
			return disk.Attributes["name"] == name
		}) {
			return errors.New("it is not")
		}
		return nil
	})
}
