package e2e

import (
	"fmt"
	"maps"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	siteFile        = featureFiles + "site"
	siteFileStart   = "driver=550\n"
	siteFileEnd     = "rack=a\n"
	driverLabel     = prefix + "driver"
	rackLabel       = prefix + "rack"
	fabricLabel     = "vendor.example.com/fabric"
	zoneLabel       = "example.com/zone"
	siteMachineUUID = "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa"
)

// site is an installation whose node "a" has every kind of key from every kind of origin.
type site struct {
	t       *siteT
	e       *cluster.Env
	node    *cluster.Recorder
	machine host
	policy  string
	// neighbours are nodes whose reports the test writes, each with its kernel's major version.
	neighbours map[string]string

	masterArgs         []string
	asMaster, asWorker *cluster.Identity
	master, worker     *cluster.Daemon
	// pod is the worker's, or nil while there is no DaemonSet.
	pod   *corev1.Pod
	marks int
}

// siteT reports to the running subtest, but lets daemons and watches live as long as the whole test.
type siteT struct {
	cluster.T
	whole *testing.T
}

func (t *siteT) Cleanup(f func()) { t.whole.Cleanup(f) }

func newSite(t *testing.T, policy string, masterArgs ...string) *site {
	s := &site{t: &siteT{t, t}, policy: policy, masterArgs: append([]string{"-enable-taints"}, masterArgs...)}
	s.e = shared.Use(t).With(s.t)
	s.e.CreateNode("a", cluster.WithBootID(firstBoot), cluster.WithSystemUUID(siteMachineUUID))
	s.node, s.machine = s.e.RecordNode("a"), newHost(t, s.e)
	s.machine.write("proc/stat", fmt.Sprintln("btime", time.Now().Add(-time.Hour).Unix()))
	s.machine.write(featureFiles+"mark", "worker-mark=0\n")
	s.asMaster, s.asWorker = s.e.NewIdentity("master", masterRights()), s.e.NewIdentity("worker", workerRights())
	s.restore()
	return s
}

func (s *site) run(name string, body func()) {
	s.t.whole.Run(name, func(t *testing.T) {
		s.t.T = t
		defer func() { s.t.T = s.t.whole }()
		body()
	})
}

// restore puts back whatever is missing, and waits until the Node has every key and no hold.
func (s *site) restore() cluster.Revision {
	s.e.InstallCRDs()
	s.replaceFile(func(path string) error { return os.WriteFile(path, []byte(siteFileStart+siteFileEnd), 0o600) })
	s.applyBaseRules("^10de$")
	applyRules(s.e, "derived", siteRule("backreference", when("rule.matched", "example.com/hardware", "IsTrue")))
	applyRules(s.e, "spare", siteRule("spare", ""))
	s.reportAsVendor("a")
	for name, kernel := range s.neighbours {
		report(s.e, name, name, labels{kernelLabel: kernel, rackLabel: name})
		s.reportAsVendor(name)
	}
	if s.master == nil || !s.master.Running() {
		s.startMaster()
	}
	if s.pod == nil {
		s.e.CreateDaemonSet("worker")
	}
	if s.worker == nil || !s.worker.Running() {
		s.startWorker()
	}
	s.awaitMaster()
	s.awaitWorker()
	return s.node.WaitFor("every key and no hold", all(siteValues().Check, ruleOutputs("spare").Check, cluster.LacksAnnotation(holds)))
}

func (s *site) startMaster() { s.master = startMaster(s.e, s.asMaster, s.masterArgs...) }

func (s *site) startWorker() {
	s.pod = s.e.WaitForDaemonPod("worker", "a")
	s.worker = s.e.Start(s.machine.worker(s.asWorker, cluster.PodEnv(s.pod), "-owner-refs", s.policy)).WaitReady()
}

// awaitMaster returns once the master has acted on every NodeFeature as it is now.
func (s *site) awaitMaster() {
	s.marks++
	mark := labels{prefix + "master-mark": fmt.Sprint(s.marks)}
	report(s.e, "mark", "a", mark)
	s.node.WaitFor("the master's mark", has(mark))
}

// awaitWorker returns once the feature files as they are now have been reported and acted on.
func (s *site) awaitWorker() {
	s.marks++
	s.machine.write(featureFiles+"mark", fmt.Sprintf("worker-mark=%d\n", s.marks))
	s.node.WaitFor("the worker's mark", has(labels{prefix + "worker-mark": fmt.Sprint(s.marks)}))
}

func (s *site) awaitHold(reasons ...string) {
	for _, reason := range reasons {
		s.node.WaitFor("a hold", heldFor(reason))
	}
}

// replaceFile puts what create makes in the place of the site's feature file, in one step.
func (s *site) replaceFile(create func(path string) error) {
	s.e.Must(create(s.machine.path("next")))
	s.e.Must(os.Rename(s.machine.path("next"), s.machine.path(siteFile)))
}

func (s *site) reportAsVendor(node string) {
	report(s.e, "vendor-"+node, node, labels{fabricLabel: node}, withAttributes("vendor.fabric", labels{"switch": node}))
}

// applyBaseRules applies a rule on each kind of input. The one on hardware looks for a PCI vendor.
func (s *site) applyBaseRules(vendorRegexp string) {
	applyRules(s.e, "base",
		siteRule("hardware", when("pci.device", "vendor", fmt.Sprintf("InRegexp, value: [%q]", vendorRegexp))),
		siteRule("file", when("local.label", "driver", "Exists")),
		siteRule("vendor", when("vendor.fabric", "switch", `In, value: ["a"]`)),
		`name: zone, labels: {`+zoneLabel+`: "@vendor.fabric.switch"}, `+when("vendor.fabric", "switch", "Exists"))
}

func siteRule(name, matcher string) string {
	rule, _ := everyOutput(name, matcher)
	return rule
}

// ruleOutputs returns the label, annotation, taint and extended resource of each named rule.
func ruleOutputs(names ...string) cluster.Values {
	sum := cluster.Values{Labels: labels{}, Annotations: labels{}, Resources: corev1.ResourceList{}}
	for _, name := range names {
		_, values := everyOutput(name, "")
		maps.Copy(sum.Labels, values.Labels)
		maps.Copy(sum.Annotations, values.Annotations)
		maps.Copy(sum.Resources, values.Resources)
		sum.Taints = append(sum.Taints, values.Taints...)
	}
	return sum
}

func plusLabels(values cluster.Values, more ...labels) cluster.Values {
	for _, each := range more {
		maps.Copy(values.Labels, each)
	}
	return values
}

func fromGPU() cluster.Values {
	return plusLabels(ruleOutputs("hardware", "backreference"), labels{gpuLabel: "true"})
}

func fromSiteFile() cluster.Values {
	return plusLabels(ruleOutputs("file"), labels{driverLabel: "550", rackLabel: "a"})
}

func fromVendor() cluster.Values {
	return plusLabels(ruleOutputs("vendor"), labels{fabricLabel: "a", zoneLabel: "a"})
}

// siteValues is all that the node has from its inputs. The rule "spare" depends on none.
func siteValues() cluster.Values {
	return plusLabels(ruleOutputs("hardware", "backreference", "file", "vendor"),
		fromGPU().Labels, fromSiteFile().Labels, fromVendor().Labels, labels{kernelLabel: "6"})
}

// hasNoneOf holds if the Node has none of the keys, with any value.
func hasNoneOf(values cluster.Values) cluster.Condition {
	return func(node *corev1.Node) error {
		var conditions []cluster.Condition
		for key := range values.Labels {
			conditions = append(conditions, cluster.LacksLabel(key))
		}
		for key := range values.Annotations {
			conditions = append(conditions, cluster.LacksAnnotation(key))
		}
		for _, taint := range values.Taints {
			if tainted(node, taint.Key) {
				return fmt.Errorf("taint %s is there", taint.Key)
			}
		}
		for name := range values.Resources {
			if _, found := node.Status.Capacity[name]; found {
				return fmt.Errorf("resource %s is there", name)
			}
		}
		return all(conditions...)(node)
	}
}
