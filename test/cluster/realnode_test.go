package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/test/internal/sandbox"
)

// nodeOwner stands in for the tests of a package that has a kubelet. It leaves a pod running, and waits to be killed.
type nodeOwner struct{}

func (nodeOwner) Run() int {
	for _, turn := range []func(*Env){litterRealNode, checkRealNodeIsClean} {
		if err := Script(context.Background(), os.Stderr, func(t T) { turn(shared.Use(t)) }); err != nil {
			fmt.Println(err)
			return 1
		}
	}
	fmt.Println("a pod is running")
	select {}
}

const litterKey = "example.com/litter"

func litterRealNode(e *Env) {
	e.TagImage(PauseImage, "pause:other")
	runPause(e, "pause:other")
	e.UpdateNode(RealNode, func(node *corev1.Node) {
		node.Labels[litterKey], node.Annotations[litterKey] = "1", "1"
		node.Spec.Taints = []corev1.Taint{{Key: litterKey, Effect: corev1.TaintEffectNoSchedule}}
	})
	e.UpdateNodeStatus(RealNode, func(node *corev1.Node) { node.Status.Capacity[litterKey] = resource.MustParse("1") })
	e.Must(os.WriteFile(filepath.Join(FeaturesDir, "litter"), nil, 0o644))
}

func checkRealNodeIsClean(e *Env) {
	files, err := os.ReadDir(FeaturesDir)
	e.Must(err)
	if left := fmt.Sprint(e.Node(RealNode), files); strings.Contains(left, "litter") {
		e.t.Errorf("the last turn left something: %s", left)
	}
	if left := processesWith("cgroup", e.options.podCgroup); len(left) > 0 {
		e.t.Errorf("%v still run", left)
	}
	_, err = net.DialTimeout("tcp", net.JoinHostPort(runPause(e, PauseImage), "80"), Timeout)
	if !errors.Is(err, syscall.ECONNREFUSED) {
		e.t.Errorf("got %v, want the pod to refuse the connection", err)
	}
}

func runPause(e *Env, image string) (ip string) {
	e.CreatePod("pause", nil, func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = image })
	e.wait("the pod to run", func(ctx context.Context) error {
		pod, err := e.Client.CoreV1().Pods(e.Namespace).Get(ctx, "pause", metav1.GetOptions{})
		if ip = pod.Status.PodIP; err == nil && pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("it is %s", pod.Status.Phase)
		}
		return err
	})
	return ip
}

// processesWith returns the processes for which a file under /proc contains text.
func processesWith(file, text string) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/" + file)
	for _, path := range paths {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

// hostState is what a node would change if it were not isolated.
func hostState() map[string]string {
	state := map[string]string{}
	for _, dir := range []string{FeaturesDir, "/boot", "/run/containerd", "/sys/fs/cgroup/cpu/k8s.io", "/var/lib/kubelet", "/var/log/pods"} {
		entries, err := os.ReadDir(dir)
		state[dir] = fmt.Sprint(entries, err)
	}
	for _, file := range []string{"/proc/sys/vm/overcommit_memory", "/proc/sys/kernel/panic", "/proc/sys/net/ipv4/ip_forward"} {
		content, _ := os.ReadFile(file)
		state[file] = string(content)
	}
	return state
}

func TestRealNodeIsResetAndLeavesNothingWhenKilled(t *testing.T) {
	if err := checkHost(); err != nil {
		refuse(t, err, requireKubeletVariable)
	}
	probe := exec.Command("true")
	sandbox.Isolate(probe)
	if err := probe.Run(); err != nil {
		refuse(t, fmt.Errorf("create namespaces: %w", err), requireKubeletVariable)
	}
	e := shared.Use(t)
	e.Must(fetchAhead(e.Ctx))
	temp, before := t.TempDir(), hostState()
	owner := e.Start(play("node owner", "TMPDIR="+temp))
	owner.WaitForLog("a pod is running")
	dirs, _ := filepath.Glob(filepath.Join(temp, workDirPattern))
	cgroup := filepath.Base(dirs[0])
	if len(processesWith("cgroup", cgroup)) == 0 {
		t.Errorf("no container is in the cgroup %s", cgroup)
	}

	owner.Signal(syscall.SIGKILL)
	e.Eventually("the run to vanish", func() error {
		left := append(processesWith("environ", temp), processesWith("cgroup", cgroup)...)
		for _, pattern := range []string{dirs[0], "/sys/fs/cgroup/" + cgroup, "/sys/fs/cgroup/*/" + cgroup} {
			paths, _ := filepath.Glob(pattern)
			left = append(left, paths...)
		}
		if len(left) > 0 {
			return fmt.Errorf("%v are left", left)
		}
		return nil
	})
	if diff := cmp.Diff(before, hostState()); diff != "" {
		t.Errorf("the host has changed (-before +after):\n%s", diff)
	}
}
