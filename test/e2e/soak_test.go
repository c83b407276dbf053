package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

var (
	soakEvents = flag.Int("soak.events", 100, "how many random events TestSoak causes")
	soakLimit  = flag.Duration("soak.limit", 30*time.Minute, "TestSoak causes no more events after this long")
	soakSeed   = flag.Uint64("soak.seed", 1, "the seed of TestSoak")
)

const (
	// Events come at a pace that lets daemons act on most, yet overlap with the next. After each round all is healed.
	soakPace       = 15 * time.Millisecond
	eventsPerRound = 100
	soakFile       = featureFiles + "soak"
	scratchLabel   = prefix + "scratch"
)

type soakNode struct {
	name     string
	machine  host
	policy   string
	worker   *cluster.Daemon
	recorder *cluster.Recorder
	// labelled is the first revision with all of kept.
	labelled cluster.Revision
}

// soak is a small installation, and the things that can happen to it. None is a cause to remove a key in kept.
type soak struct {
	e       *cluster.Env
	random  *rand.Rand
	nodes   []*soakNode
	masters [2]*cluster.Daemon
	proxies [2]*cluster.Proxy
	kept    []cluster.Values
	// round is on each node as a label, to show that real changes still land.
	round        int
	rulesDeleted bool
}

func TestSoak(t *testing.T) {
	s := newSoak(t)
	events := s.events()
	var lottery []string
	for _, name := range slices.Sorted(maps.Keys(events)) {
		lottery = append(lottery, slices.Repeat([]string{name}, events[name].weight)...)
	}
	caused, count, began, pace := map[string]int{}, 0, time.Now(), time.Tick(soakPace)
	for count < *soakEvents && time.Since(began) < *soakLimit {
		name := lottery[s.random.IntN(len(lottery))]
		events[name].cause(s.nodes[s.random.IntN(len(s.nodes))])
		caused[name]++
		if count++; count%eventsPerRound == 0 {
			s.heal()
		}
		<-pace
	}
	s.heal()

	revisions, held, lost := 0, 0, 0
	for _, node := range s.nodes {
		for _, revision := range node.recorder.Revisions()[node.labelled.Index:] {
			revisions++
			if revision.Node.Annotations[holds] != "" {
				held++
			}
			if err := s.hasKept(revision.Node); err != nil {
				lost++
				t.Errorf("%s, revision %d: %v", node.name, revision.Index, err)
			}
		}
	}
	t.Logf("seed %d: %d events in %v: %v", *soakSeed, count, time.Since(began).Round(time.Second), caused)
	t.Logf("%d revisions of %d Nodes, %d of them with a hold, and %d with a key lost", revisions, len(s.nodes), held, lost)
}

func newSoak(t *testing.T) *soak {
	e := shared.Use(t)
	s := &soak{e: e, random: rand.New(rand.NewPCG(*soakSeed, 0))}
	s.proxies = [2]*cluster.Proxy{e.NewProxy(e.NewIdentity("master", masterRights())), e.NewProxy(e.NewIdentity("worker", workerRights()))}
	for i, policy := range []string{"none", "node", "none"} {
		node := &soakNode{name: fmt.Sprint("n", i), machine: newHost(t, e), policy: policy}
		e.CreateNode(node.name, cluster.WithBootID(firstBoot))
		node.recorder, s.nodes = e.RecordNode(node.name), append(s.nodes, node)
		s.writeFile(node)
		s.startWorker(node)
	}
	s.startMaster(0)
	s.startMaster(1)
	_, s.kept = soakRules("Exists")
	s.kept = append(s.kept, cluster.Values{Labels: labels{gpuLabel: "true", kernelLabel: "6", prefix + "file": "1", prefix + "vendor": "1"}})
	s.heal()
	for _, node := range s.nodes {
		node.labelled = node.recorder.WaitFor("every key", s.hasKept)
	}
	return s
}

func (s *soak) hasKept(node *corev1.Node) error {
	for _, values := range s.kept {
		if err := values.Check(node); err != nil {
			return err
		}
	}
	return nil
}

// soakRules returns a rule on each kind of input, and their outputs.
func soakRules(op string) (rules []string, outputs []cluster.Values) {
	for i, term := range [][2]string{
		{"pci.device", "vendor"}, {"local.feature", "file"}, {"vendor.gpu", "model"}, {"rule.matched", "example.com/rule1"},
	} {
		rule, values := everyOutput(fmt.Sprint("rule", i), when(term[0], term[1], op))
		rules, outputs = append(rules, rule), append(outputs, values)
	}
	return rules, outputs
}

func (s *soak) startMaster(i int) {
	s.masters[i] = s.e.Start(cluster.Command{As: s.proxies[0].Identity, Args: []string{
		"master", "-enable-taints", "-enable-leader-election", "-removal-grace=1h",
		"-options", "leaderElection: {leaseDuration: 1s, renewDeadline: 800ms, retryPeriod: 100ms}",
	}})
}

func (s *soak) startWorker(node *soakNode) {
	node.worker = s.e.Start(node.machine.worker(s.proxies[1].Identity, onNode(node.name), "-owner-refs", node.policy))
}

func (s *soak) writeFile(node *soakNode) {
	if _, err := os.Readlink(node.machine.path(soakFile)); err == nil {
		node.machine.remove(soakFile)
	}
	node.machine.write(soakFile, fmt.Sprintf("file=1\nscratch=1\nround=%d\n", s.round))
}

func (s *soak) writeVendor(node *soakNode) {
	report(s.e, "vendor-"+node.name, node.name, labels{"vendor": "1"}, withAttributes("vendor.gpu", labels{"model": "h100"}))
}

func (s *soak) applyRules(op string) {
	rules, _ := soakRules(op)
	applyRules(s.e, "soak", rules...)
	s.rulesDeleted = false
}

func (s *soak) deleteIfThere(name string) {
	if s.e.NodeFeature(name) != nil {
		s.e.DeleteNodeFeature(name)
	}
}

// heal undoes every fault, and waits until each node has a new value and no hold.
func (s *soak) heal() {
	s.round++
	for i, proxy := range s.proxies {
		proxy.Inject(nil)
		s.masters[i].Signal(syscall.SIGCONT)
	}
	s.applyRules("Exists")
	for _, node := range s.nodes {
		s.writeFile(node)
		s.writeVendor(node)
	}
	for _, node := range s.nodes {
		node.recorder.WaitFor("convergence", all(s.hasKept, has(labels{prefix + "round": fmt.Sprint(s.round), scratchLabel: "1"}), cluster.LacksAnnotation(holds)))
	}
}

type soakEvent struct {
	weight int
	cause  func(*soakNode)
}

func (s *soak) events() map[string]soakEvent {
	e := s.e
	anyMaster := func() *cluster.Daemon { return s.masters[s.random.IntN(2)] }
	anyProxy := func() *cluster.Proxy { return s.proxies[s.random.IntN(2)] }
	return map[string]soakEvent{
		"report deleted":      {200, func(n *soakNode) { s.deleteIfThere(n.name) }},
		"third party deleted": {150, func(n *soakNode) { s.deleteIfThere("vendor-" + n.name) }},
		"third party written": {200, s.writeVendor},
		"file deleted":        {40, func(n *soakNode) { n.machine.remove(soakFile) }},
		"file emptied":        {40, func(n *soakNode) { n.machine.remove(soakFile); n.machine.write(soakFile, "") }},
		"file unreadable":     {40, func(n *soakNode) { n.machine.remove(soakFile); e.Must(os.Symlink("soak", n.machine.path(soakFile))) }},
		"file written":        {80, s.writeFile},
		"rules invalid":       {80, func(*soakNode) { s.applyRules(`InRegexp, value: ["("]`) }},
		"rules applied":       {150, func(*soakNode) { s.applyRules("Exists") }},
		"rules deleted": {80, func(*soakNode) {
			if !s.rulesDeleted {
				deleteRules(e, "soak")
			}
			s.rulesDeleted = true
		}},
		"label removed by hand": {80, func(n *soakNode) { e.UpdateNode(n.name, func(node *corev1.Node) { delete(node.Labels, scratchLabel) }) }},
		"record damaged": {10, func(n *soakNode) {
			e.UpdateNode(n.name, func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, origins, "{") })
		}},
		"worker killed":   {20, func(n *soakNode) { n.worker.Kill(); s.startWorker(n) }},
		"master killed":   {10, func(*soakNode) { i := s.random.IntN(2); s.masters[i].Kill(); s.startMaster(i) }},
		"master paused":   {5, func(*soakNode) { anyMaster().Signal(syscall.SIGSTOP) }},
		"master resumed":  {20, func(*soakNode) { anyMaster().Signal(syscall.SIGCONT) }},
		"watches dropped": {10, func(*soakNode) { anyProxy().DropWatches() }},
		"requests fail": {15, func(*soakNode) {
			code := []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusForbidden}[s.random.IntN(3)]
			anyProxy().Inject(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(code) })
		}},
		"requests work": {150, func(*soakNode) { anyProxy().Inject(nil) }},
		"CRD re-created": {1, func(*soakNode) {
			removeNodeFeatureCRD(e)
			e.InstallCRDs()
		}},
		"API server restarted": {1, func(*soakNode) { e.StopAPIServer(); e.StartAPIServer() }},
	}
}
