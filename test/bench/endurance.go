package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const heartbeat = `{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":"2026-01-01T00:05:00Z"}]}}`

// churn times a join during a rollout, and then replaces half the fleet under a leader and a standby.
func (t *trial) churn() {
	elected := t.product.command(t.as, "-enable-leader-election")
	t.master = t.e.Start(elected).WaitReady()
	t.master.WaitForLog("Leading")
	standby := t.e.Start(elected).WaitReady()

	// The rule is under way, with most nodes still to go.
	t.addRule(newRule("rolling", "kernel.version", "major", "6"))
	t.await("", ruleLabel("rolling"), t.size/10)
	began := time.Now()
	t.e.Must(t.join(t.size))
	t.column.values[joinTime] = t.await("", versionLabel, t.size+1).Sub(began).Seconds() * 1000
	t.await("A join during a rollout", ruleLabel("rolling"), t.size+1)

	t.column.values[leaderBefore], t.column.values[standbyBefore] = t.liveHeap(t.master), t.liveHeap(standby)
	replaced := t.size / 2
	t.forEach("Churn", replaced, func(i int) error {
		_, err := t.client.Nodes().Patch(t.e.Ctx, nodeName(t.size-1-i), types.StrategicMergePatchType, []byte(heartbeat), metav1.PatchOptions{}, "status")
		return errors.Join(err,
			t.client.Nodes().Delete(t.e.Ctx, nodeName(i), metav1.DeleteOptions{}),
			t.client.NodeFeatures(t.e.Namespace).Delete(t.e.Ctx, nodeName(i), metav1.DeleteOptions{}),
			t.join(t.size+1+i))
	})
	t.await("", versionLabel, t.size+1+replaced)
	t.column.values[leaderAfter], t.column.values[standbyAfter] = t.liveHeap(t.master), t.liveHeap(standby)
	t.column.values[churnMemory] = max(t.memory(t.master, "VmHWM"), t.memory(standby, "VmHWM"))
	standby.Kill()
}

// liveHeap is the least heap in use, in MiB, during three collections. The garbage of scraping brings them about.
func (t *trial) liveHeap(of *cluster.Daemon) float64 {
	const collections = "go_gc_duration_seconds_count"
	least, metrics := math.Inf(1), of.Metrics()
	for until := metrics[collections] + 3; metrics[collections] < until; {
		metrics = of.Metrics()
		least = min(least, metrics["go_memstats_heap_alloc_bytes"])
	}
	return least / (1 << 20)
}

// idleWorker runs a real worker, on the captured host or else on this one, for longer than the time between its passes.
func (t *trial) idleWorker() {
	const node = "worker-node"
	t.e.CreateNode(node)
	as, args := t.identity("worker"), []string{"worker", "-share-features"}
	if capture := filepath.Join(t.inputs, "hosts/gpu-server.tar.gz"); exists(capture) {
		root, err := os.MkdirTemp(t.e.Dir, "host-")
		t.e.Must(errors.Join(err, exec.Command("tar", "-xzf", capture, "-C", root).Run()))
		args = append(args, "-host-root", root)
	}
	worker := t.e.Start(cluster.Command{Args: args, As: as, Env: []string{"NODE_NAME=" + node}}).WaitReady()
	t.e.Eventually("a report without the kernel config", func() error {
		if _, inline := t.e.NodeFeature(node).Spec.Features.Attributes[api.SharedFeature]; inline {
			return fmt.Errorf("%s is inline", api.SharedFeature)
		}
		return nil
	})
	t.column.values[workerReportSize] = t.storedSize(node)
	before, began := len(as.Requests()), time.Now()
	defer t.progress.show("Idle worker", int(t.idle.Seconds()), func() int { return int(time.Since(began).Seconds()) })()
	kube.Sleep(t.e.Ctx, t.idle)
	t.column.values[workerRequests] = float64(len(as.Requests()[before:].Where(func(r cluster.Request) bool {
		return r.Verb != "watch" || strings.Contains(r.URI, "sendInitialEvents")
	})))
	t.column.values[workerMemory], t.column.values[workerOwnMemory] = t.memory(worker, "VmRSS"), t.memory(worker, "RssAnon")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
