package e2e

import (
	"fmt"
	"maps"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// With no grace, nothing but a correct view of the inputs keeps a label.
var zeroGraces = []string{"-removal-grace=0", "-missing-report-grace=0"}

// faultRig is Node "a" with a worker, a master, rules and a third party's report. The Node has keys of every kind
// that must always stay, and keys of every kind that each change swaps for others.
type faultRig struct {
	*cluster.Env
	machine                  host
	masterID, workerID       *cluster.Identity
	masterProxy, workerProxy *cluster.Proxy
	master, worker           *cluster.Daemon
	masterArgs               []string

	step        int
	kept        cluster.Values
	alternating [2]cluster.Values
}

// newFaultRig starts nothing yet. Both daemons will connect through proxies.
func newFaultRig(t *testing.T, masterArgs ...string) *faultRig {
	e := shared.Use(t)
	r := &faultRig{Env: e, machine: newHost(t, e), masterArgs: append([]string{"master", "-enable-taints"}, masterArgs...)}
	r.masterProxy = e.NewProxy(e.NewIdentity("master", masterRights()))
	r.workerProxy = e.NewProxy(e.NewIdentity("worker", workerRights()))
	r.masterID, r.workerID = r.masterProxy.Identity, r.workerProxy.Identity
	return r
}

func (r *faultRig) launchMaster(env ...string) {
	r.master = r.Start(cluster.Command{Args: r.masterArgs, As: r.masterID, Env: env})
}

func (r *faultRig) launchWorker() { r.worker = r.Start(r.machine.worker(r.workerID, onNode("a"))) }

// start returns once the Node is labelled.
func (r *faultRig) start() *faultRig {
	r.machine.write(featureFiles+"step", "")
	r.change()
	r.launchMaster()
	r.launchWorker()
	r.master.WaitReady()
	r.CreateNode("a", cluster.WithBootID(firstBoot)) // The report may be the older of the two, and then only its boot vouches for it.

	var rules [2]string
	for i := range rules {
		name := fmt.Sprint("parity", i)
		rules[i], r.alternating[i] = everyOutput(name, when("local.label", name, "Exists"))
	}
	applyRules(r.Env, "alternating", rules[:]...)
	rule, kept := everyOutput("kept", when("kernel.version", "major", "Exists"))
	applyRules(r.Env, "kept", rule)
	r.applyVendor()
	maps.Copy(kept.Labels, labels{gpuLabel: "true", kernelLabel: "6", "example.com/vendor": "1", "example.com/driver": "1"})
	r.kept = kept
	r.converge()
	return r
}

func (r *faultRig) applyVendor() {
	report(r.Env, "vendor", "a", labels{"example.com/vendor": "1"}, withAttributes("vendor.driver", labels{"loaded": "true"}))
	applyRules(r.Env, "vendor", `name: driver, labels: {example.com/driver: "1"}, `+when("vendor.driver", "loaded", "IsTrue"))
}

// addPassing adds a rule and a report, and returns how to delete both, and the condition that their keys are gone.
func (r *faultRig) addPassing() (remove func(), gone cluster.Condition) {
	rule, values := everyOutput("passing", "")
	applyRules(r.Env, "passing", rule)
	report(r.Env, "passing", "a", labels{"example.com/visitor": "1"})
	r.await("the passing keys", all(values.Check, cluster.HasLabel("example.com/visitor")))
	return func() {
		deleteRules(r.Env, "passing")
		r.DeleteNodeFeature("passing")
	}, all(lacksEveryOutput("passing"), cluster.LacksLabel("example.com/visitor"))
}

// change alters the host. It needs no API server.
func (r *faultRig) change() {
	r.step++
	r.machine.write("next", fmt.Sprintf("step=%d\nparity%d\n", r.step, r.step%2))
	r.Must(os.Rename(r.machine.path("next"), r.machine.path(featureFiles+"step")))
}

func (r *faultRig) upToDate() cluster.Condition {
	return all(has(labels{prefix + "step": fmt.Sprint(r.step)}), r.kept.Check, r.alternating[r.step%2].Check,
		lacksEveryOutput(fmt.Sprint("parity", 1-r.step%2)), cluster.LacksAnnotation(holds))
}

func (r *faultRig) await(what string, condition cluster.Condition) {
	r.Eventually(what, func() error { return condition(r.Node("a")) })
}

// converge waits until the Node shows the last change, and both daemons are ready.
func (r *faultRig) converge() {
	r.await(fmt.Sprint("change ", r.step), r.upToDate())
	r.master.WaitReady()
	r.worker.WaitReady()
}

// guard records the Node. Its result fails the test if a key that must stay was ever lost, or a condition broken.
func (r *faultRig) guard(conditions ...cluster.Condition) (verify func()) {
	node := r.RecordNode("a")
	from := node.Latest()
	return func() {
		node.AssertAlways(from, all(r.kept.Check, cluster.HasLabel(prefix+"step"), all(conditions...)))
	}
}

// lacksEveryOutput holds if the Node has nothing of what everyOutput gives under that name.
func lacksEveryOutput(name string) cluster.Condition {
	key := "example.com/" + name
	return all(cluster.LacksLabel(key), cluster.LacksAnnotation(key), func(node *corev1.Node) error {
		if _, found := node.Status.Capacity[corev1.ResourceName(key)]; found || tainted(node, key) {
			return fmt.Errorf("the resource or taint %s is there", key)
		}
		return nil
	})
}
