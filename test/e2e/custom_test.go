package e2e

import (
	"testing"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func TestACustomRulesLabelOutlastsFaults(t *testing.T) {
	const (
		file = "etc/kubernetes/node-feature-discovery/custom.d/team/gpu.yaml"
		rule = `
- name: gpu
  labels: {gpu-ready: true}
  matchFeatures:
    - {feature: pci.device, matchExpressions: {class: 0302}}
    - {feature: local.label, matchExpressions: [driver]}
`
	)
	e := shared.Use(t)
	e.CreateNode("a")
	node, machine := e.RecordNode("a"), newHost(t, e)
	startMaster(e, nil)
	command := machine.worker(nil, onNode("a"), noPeriodicPass...)
	worker := e.Start(command).WaitReady()
	machine.write(featureFiles+"gpu", "driver\n")
	machine.write(file, rule)
	labelled := node.WaitFor("the rule's label", cluster.HasLabel(prefix+"gpu-ready"))
	// A later change on the Node shows that the master has acted on all before it.
	catchUp := func(mark string) {
		machine.write(featureFiles+mark, mark+"\n")
		node.WaitFor("the label "+mark, cluster.HasLabel(prefix+mark))
		node.AssertAlways(labelled, cluster.HasLabel(prefix+"gpu-ready"))
	}
	waitForFault := func(state string) {
		waitForMetric(e, worker, 1, "holdfast_worker_unreadable_inputs", `input="custom.d/team/gpu.yaml"`, `state="`+state+`"`)
	}

	machine.write(file, rule+"- [")
	waitForFault("stale")
	catchUp("broken")

	worker.Stop()
	worker = e.Start(command).WaitReady()
	waitForFault("unknown")
	catchUp("restarted")

	machine.write(file, rule)
	waitForReport(e, "the rule matches again", reportsLabel("gpu-ready", true))
	catchUp("repaired")

	machine.remove(featureFiles + "gpu")
	waitForReport(e, "the rule no longer matches", reportsLabel("gpu-ready", false))
	catchUp("deleted")
	machine.write(featureFiles+"gpu", "driver\n")
	waitForReport(e, "the rule matches again", reportsLabel("gpu-ready", true))
	catchUp("rewritten")

	machine.write(featureFiles+"gpu", "no-driver\n")
	node.WaitFor("an edit to apply at once", cluster.LacksLabel(prefix+"gpu-ready"))
}
