package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// trial measures one product at one size.
type trial struct {
	options
	product  product
	fleet    *fleet
	size     int
	column   *column
	progress *progress
	// fullSize carries Holdfast's figures on a peer's reports from that trial to its own.
	fullSize map[measure]float64

	e      *cluster.Env
	client *kube.Client
	seen   *sightings
	master *cluster.Daemon
	as     *cluster.Identity
	// counted is how many of the master's requests have been accounted for.
	counted int
}

func (t *trial) run(e *cluster.Env) {
	t.populate(e)
	t.column.values[floorBare] = t.floor("Floor, on bare Nodes", "floor-bare")
	t.coldStart()
	t.restart()
	t.newRules()
	t.singleChanges()
	t.stopMaster()
	if t.product.isPeer() {
		t.holdfastOnFullSizeReports()
		return
	}
	maps.Copy(t.column.values, t.fullSize)
	t.commands()
	gc := t.e.Start(cluster.Command{Args: []string{"gc"}}).WaitReady()
	t.column.values[gcMemory] = t.memory(gc, "VmHWM")
	gc.Kill()
	if !t.short {
		t.churn()
		t.idleWorker()
	}
}

func (t *trial) populate(e *cluster.Env) {
	client, err := kube.NewClient(e.Config, "bench")
	e.Must(err)
	t.e, t.client = e, client
	e.Binary() // So that building it is not timed.
	t.as = t.identity("master")
	t.product.prepare(e, client.Client, t.fleet)
	for i := range t.fleet.rules.Items {
		t.addRule(&t.fleet.rules.Items[i])
	}
	t.forEach("Create Nodes and reports", t.size, t.join)
	t.column.values[reportSize] = t.storedSize(nodeName(0))
	t.watchLabels()
}

// storedSize is in kB. Custom resources are stored as the JSON that is served.
func (t *trial) storedSize(name string) float64 {
	text, err := t.e.Client.Discovery().RESTClient().Get().
		AbsPath("/apis", cluster.NodeFeatures.GroupVersion().String(), "namespaces", t.e.Namespace, api.NodeFeatures, name).DoRaw(t.e.Ctx)
	t.e.Must(err)
	return float64(len(text)) / 1000
}

func (t *trial) startMaster() (began time.Time) {
	began, t.master = time.Now(), t.e.Start(t.product.command(t.as))
	return began
}

func (t *trial) stopMaster() {
	t.column.values[peakMemory] = max(t.column.values[peakMemory], t.memory(t.master, "VmHWM"))
	t.master.Kill()
}

func (t *trial) coldStart() {
	began := t.startMaster()
	t.column.values[startTime] = t.await("Master start", versionLabel, t.size).Sub(began).Seconds()
	t.column.values[startRequests] = float64(len(t.settle()))
	t.stopMaster()
	t.column.values[floorLabelled] = t.floor("Floor, on labelled Nodes", "floor-labelled")
}

func (t *trial) restart() {
	label := ruleLabel("pending")
	t.changeReport(t.size-1, label)
	began := t.startMaster()
	t.column.values[restartTime] = t.await("Restart", label, 1).Sub(began).Seconds()
	requests := t.settle()
	t.column.values[restartReads], t.column.values[restartWrites] = float64(len(requests.Reads())), float64(len(requests.Writes()))
}

func (t *trial) newRules() {
	began := time.Now()
	t.addRule(newRule("all", "kernel.version", "major", "6"))
	t.column.values[ruleTime] = t.await("A rule for every node", ruleLabel("all"), t.size).Sub(began).Seconds()
	requests := t.settle()
	t.column.values[ruleReads], t.column.values[ruleWrites] = float64(len(requests.Reads())), float64(len(requests.Writes()))

	t.addRule(newRule("none", "kernel.version", "major", "2"))
	// A pass that writes nothing shows in no request, so it gets as long as the pass that wrote.
	kube.Sleep(t.e.Ctx, min(time.Duration(t.column.values[ruleTime]*float64(time.Second)), 10*time.Second))
	t.column.values[idleRuleRequests] = float64(len(t.settle()))
}

func (t *trial) singleChanges() {
	var times []float64
	defer t.progress.show("Single changes", t.changes, nil)()
	for i := range t.changes {
		label := ruleLabel(fmt.Sprint("change-", i))
		began := t.changeReport(i*t.size/t.changes, label)
		times = append(times, t.await("", label, 1).Sub(began).Seconds()*1000)
	}
	slices.Sort(times)
	t.column.values[changeTime] = times[len(times)/2]
}

// holdfastOnFullSizeReports lets Holdfast take over from the peer, as in a migration.
func (t *trial) holdfastOnFullSizeReports() {
	t.addRule(newRule("takeover", "kernel.version", "major", "6"))
	t.master = t.e.Start(holdfast().command(t.as))
	t.await("Holdfast, on these reports", ruleLabel("takeover"), t.size)
	t.fullSize[fullSizeMemory] = t.memory(t.master, "VmHWM")
	t.column.values[fullSizeMemory] = t.column.values[peakMemory]
}
