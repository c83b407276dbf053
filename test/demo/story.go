package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	nodeName      = "this-machine"
	otherNodeName = "other-machine"
	daemonSet     = "holdfast-worker"

	labelPrefix     = "feature.node.kubernetes.io/"
	selectorLabel   = labelPrefix + "kernel-version.major"
	holdsAnnotation = "nfd.node.kubernetes.io/holds"
)

type story struct {
	*narrator
	env *cluster.Env

	master, gc, worker *cluster.Daemon
	node               *cluster.Recorder
	original           *corev1.Node
	labelled           cluster.Revision
	labels             map[string]string
}

func (s *story) tell() {
	s.createNodes()

	s.step("Run Holdfast's master, gc and worker")
	s.install()
	s.say("Node %s has %d labels, from this machine's real hardware:", nodeName, len(s.labels))
	s.showLabels(s.labels)

	s.step("Schedule a pod by one of those labels")
	s.schedule("first")

	s.step("Destroy the worker and its report")
	s.destroyWorker()

	s.step("Schedule a second pod, with no worker")
	s.schedule("second")
	s.node.AssertKept(s.labelled, cluster.Values{Labels: s.labels})
	s.say("A watch saw every revision of the Node: none lacked any of the %d labels.", len(s.labels))

	s.step("Uninstall: holdfast cleanup -yes")
	s.cleanUp()
	fmt.Fprintln(s.out, "\nThe labels stayed until they were told to go.")
}

func (s *story) createNodes() {
	e := s.env
	version, err := e.Client.Discovery().ServerVersion()
	e.Must(err)
	s.say("Kubernetes %s at %s: etcd, API server, controller manager, scheduler.", version, e.Config.Host)

	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	e.Must(err)
	s.original = e.CreateNode(nodeName, cluster.WithBootID(strings.TrimSpace(string(bootID))))
	e.CreateNode(otherNodeName)
	s.node = e.RecordNode(nodeName)
	s.say("Two Nodes: %s, and %s, which gets no worker.", nodeName, otherNodeName)
	s.say("There is no kubelet, so pods are scheduled but no container runs.")
}

func (s *story) install() {
	e := s.env
	s.master = e.Start(cluster.Command{Args: []string{"master"}})
	s.gc = e.Start(cluster.Command{Args: []string{"gc"}})
	e.CreateDaemonSet(daemonSet, func(set *appsv1.DaemonSet) {
		set.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: nodeName}
	})
	pod := e.WaitForDaemonPod(daemonSet, nodeName)
	s.worker = e.Start(cluster.Command{Args: []string{"worker"}, Env: cluster.PodEnv(pod)})
	for _, daemon := range []*cluster.Daemon{s.master, s.gc, s.worker} {
		daemon.WaitReady()
	}

	s.labelled = s.node.WaitFor("feature labels", cluster.HasLabel(selectorLabel))
	s.labels = maps.Clone(s.labelled.Node.Labels)
	maps.DeleteFunc(s.labels, func(key, _ string) bool { return !strings.HasPrefix(key, labelPrefix) })
}

func (s *story) schedule(name string) {
	value := s.labels[selectorLabel]
	pod := s.env.SchedulePod(name, map[string]string{selectorLabel: value})
	if pod.Spec.NodeName != nodeName {
		s.env.Must(fmt.Errorf("pod %s was put on %s, which has no feature labels", name, pod.Spec.NodeName))
	}
	s.say("nodeSelector: {%s: %q}", selectorLabel, value)
	s.say("The scheduler put pod %q on %s.", name, pod.Spec.NodeName)
}

func (s *story) destroyWorker() {
	s.worker.Kill()
	s.env.DeleteDaemonSet(daemonSet)
	s.env.DeleteNodeFeature(nodeName)
	s.say("Killed the worker, and deleted its DaemonSet, its pod and its NodeFeature.")

	held := s.node.WaitFor("the master to notice", cluster.HasAnnotation(holdsAnnotation))
	s.node.AssertKept(s.labelled, cluster.Values{Labels: s.labels})
	s.say("All %d labels are still there, and the Node says why:", len(s.labels))
	s.say("  %s: %s", holdsAnnotation, held.Node.Annotations[holdsAnnotation])
}

func (s *story) cleanUp() {
	e := s.env
	if master, gc := s.master.Stop(), s.gc.Stop(); master != 0 || gc != 0 {
		e.Must(fmt.Errorf("on SIGTERM the master exited with %d and gc with %d", master, gc))
	}
	s.node.AssertKept(s.labelled, cluster.Values{Labels: s.labels})

	result := e.Run(cluster.Command{Args: []string{"cleanup", "-yes"}})
	for line := range strings.Lines(result.Stdout) {
		s.say("| %s", line)
	}
	if result.ExitCode != 0 {
		e.Must(fmt.Errorf("cleanup exited with %d: %s", result.ExitCode, result.Stderr))
	}
	ignored := cmpopts.IgnoreFields(corev1.Node{}, "ResourceVersion", "ManagedFields")
	if diff := cmp.Diff(s.original, e.Node(nodeName), ignored, cmpopts.EquateEmpty()); diff != "" {
		e.Must(errors.New("cleanup did not restore the Node (-before +after):\n" + diff))
	}
	s.say("The Node is as it was before Holdfast.")
}

func (s *story) reinstall() {
	s.step("Your turn")
	s.install()
	s.say("The master, gc and worker are running again. In another terminal:")
	s.say("  export KUBECONFIG=%s", s.env.Kubeconfig)
	s.say("  kubectl get node %s --show-labels", nodeName)
	s.say("  kubectl -n %s get nodefeatures,pods", s.env.Namespace)
	s.say("  bin/holdfast explain %s -n %s -master-args ''", nodeName, s.env.Namespace)
	s.say("Logs are in %s. Ctrl-C stops the cluster and deletes it.", s.env.Dir)
}
