package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	parallelism = 16
	stepTimeout = 30 * time.Minute
)

// identity may do anything, as far as RBAC goes, but is subject to priority and fairness and to the audit log.
func (t *trial) identity(name string) *cluster.Identity {
	return t.e.NewIdentity(name, cluster.Rights{Cluster: []rbacv1.PolicyRule{cluster.Rule("*", "*", "*")}})
}

// forEach does a job for each number up to count, 16 at a time, and returns how long that took.
func (t *trial) forEach(step string, count int, job func(i int) error) time.Duration {
	ctx, stop := context.WithCancelCause(t.e.Ctx)
	defer stop(nil)
	var done atomic.Int64
	defer t.progress.show(step, count, func() int { return int(done.Load()) })()
	began := time.Now()
	workqueue.ParallelizeUntil(ctx, parallelism, count, func(i int) {
		if err := job(i); err != nil {
			stop(fmt.Errorf("%s: %w", step, err))
		}
		done.Add(1)
	})
	t.e.Must(context.Cause(ctx))
	return time.Since(began)
}

func (t *trial) join(i int) error {
	if _, err := t.client.Nodes().Create(t.e.Ctx, newNode(nodeName(i)), metav1.CreateOptions{}); err != nil {
		return err
	}
	_, err := t.client.NodeFeatures(t.e.Namespace).Create(t.e.Ctx, t.product.report(t.fleet.machine(i)), metav1.CreateOptions{})
	return err
}

func (t *trial) addRule(rule *nfd.NodeFeatureRule) {
	_, err := t.client.NodeFeatureRules().Create(t.e.Ctx, rule, metav1.CreateOptions{})
	t.e.Must(err)
}

// changeReport writes a node's report with one more label, as its worker would. It returns when it began to send it.
func (t *trial) changeReport(i int, label string) time.Time {
	reports := t.client.NodeFeatures(t.e.Namespace)
	stored, err := reports.Get(t.e.Ctx, nodeName(i), metav1.GetOptions{})
	t.e.Must(err)
	m := t.fleet.machine(i)
	m.spec.Labels[label] = "true"
	report := t.product.report(m)
	report.ResourceVersion = stored.ResourceVersion
	began := time.Now()
	_, err = reports.Update(t.e.Ctx, report, metav1.UpdateOptions{})
	t.e.Must(err)
	return began
}

// floor is the time for one bare PATCH of each node, while no master runs.
func (t *trial) floor(step, label string) float64 {
	client, err := kube.NewClient(t.identity(label).Config, "bench")
	t.e.Must(err)
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:"true"}}}`, ruleLabel(label))
	return t.forEach(step, t.size, func(i int) error {
		_, err := client.Nodes().Patch(t.e.Ctx, nodeName(i), types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	}).Seconds()
}

// sightings has, for each label, the nodes that a watch has seen it on and when it last saw it on one more.
type sightings struct {
	mu     sync.Mutex
	counts map[string]int
	last   map[string]time.Time
}

func (t *trial) watchLabels() {
	s := &sightings{counts: map[string]int{}, last: map[string]time.Time{}}
	nodes := kube.NewMirror(t.client.Nodes(), kube.MirrorOptions[*corev1.Node, map[string]string]{
		Resource: "nodes", MaxBackoff: time.Second,
		Convert: func(node *corev1.Node) *map[string]string { return new(node.Labels) },
		Changed: s.note,
	})
	go nodes.Run(t.e.Ctx)
	t.seen = s
}

func (s *sightings) note(before, after *map[string]string) {
	if after == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for label := range *after {
		if before == nil || (*before)[label] == "" {
			s.counts[label]++
			s.last[label] = time.Now()
		}
	}
}

func (s *sightings) of(label string) (int, time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[label], s.last[label]
}

// await returns when a label came to be on as many nodes as count. An empty step shows no progress.
func (t *trial) await(step, label string, count int) time.Time {
	if step != "" {
		defer t.progress.show(step, count, func() int { seen, _ := t.seen.of(label); return seen })()
	}
	for deadline := time.Now().Add(stepTimeout); ; {
		seen, at := t.seen.of(label)
		switch {
		case seen >= count:
			return at
		case !t.master.Running():
			t.e.Must(errors.New("the master has exited"))
		case time.Now().After(deadline) || !kube.Sleep(t.e.Ctx, 5*time.Millisecond):
			t.e.Must(errors.Join(fmt.Errorf("%s is on %d of %d nodes", label, seen, count), t.e.Ctx.Err()))
		}
	}
}

// settle waits until the master has made no request for a while, and returns those since it last did, less its watches.
func (t *trial) settle() cluster.Requests {
	for {
		before := len(t.as.Requests())
		kube.Sleep(t.e.Ctx, t.quiet)
		if all := t.as.Requests(); len(all) == before {
			news := all[t.counted:]
			t.counted = len(all)
			return news.Where(func(r cluster.Request) bool { return r.Verb != "watch" })
		}
	}
}

func (t *trial) memory(of *cluster.Daemon, line string) float64 {
	size, err := memoryOf(of.PID(), line)
	t.e.Must(err)
	return size
}

// memoryOf returns a line of /proc/PID/status, such as VmHWM, in MiB.
func memoryOf(pid int, line string) (float64, error) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, found := strings.Cut(string(status), line+":")
	if !found {
		return 0, errors.New("the process has exited")
	}
	size, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	return size / 1024, err
}
