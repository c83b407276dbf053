package e2e

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	rbacv1 "k8s.io/api/rbac/v1"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	topologyGroup = "topology.node.k8s.io"
	topologies    = "noderesourcetopologies"
	kubeletConfig = "var/lib/kubelet/config.yaml"
	numaNodes     = "sys/devices/system/node/"
)

// numaHost is a host with a stand-in for its kubelet's pod-resources API. test/pods has the real one.
type numaHost struct {
	podresources.UnimplementedPodResourcesListerServer
	host
	socket      string
	server      *grpc.Server
	allocatable atomic.Pointer[podresources.AllocatableResourcesResponse]
	pods        atomic.Pointer[podresources.ListPodResourcesResponse]
	scans       atomic.Int64
}

// newNUMAHost has the nodes 0 and 2, with two CPUs each. The first CPU is reserved.
func newNUMAHost(t testing.TB, e *cluster.Env) *numaHost {
	h := numaHostAt(t, host{e, t.TempDir()})
	for file, content := range map[string]string{
		"node0/distance": "10 20", "node0/cpu0/online": "1", "node0/cpu1/online": "1",
		"node2/distance": "20 10", "node2/cpu2/online": "1", "node2/cpu3/online": "1",
	} {
		h.write(numaNodes+file, content)
	}
	h.allocatable.Store(&podresources.AllocatableResourcesResponse{CpuIds: []int64{1, 2, 3}})
	return h
}

func numaHostAt(t testing.TB, machine host) *numaHost {
	// A test's own folder is too long a path for a socket.
	dir, err := os.MkdirTemp(machine.e.Dir, "kubelet")
	machine.e.Must(err)
	h := &numaHost{host: machine, socket: filepath.Join(dir, "kubelet.sock")}
	h.setPolicy("single-numa-node")
	h.setPods()
	h.startKubelet()
	t.Cleanup(h.stopKubelet)
	return h
}

func (h *numaHost) GetAllocatableResources(context.Context, *podresources.AllocatableResourcesRequest) (*podresources.AllocatableResourcesResponse, error) {
	return h.allocatable.Load(), nil
}

func (h *numaHost) List(context.Context, *podresources.ListPodResourcesRequest) (*podresources.ListPodResourcesResponse, error) {
	defer h.scans.Add(1)
	return h.pods.Load(), nil
}

func (h *numaHost) startKubelet() {
	listener, err := net.Listen("unix", h.socket)
	h.e.Must(err)
	server := grpc.NewServer()
	podresources.RegisterPodResourcesListerServer(server, h)
	go func() { _ = server.Serve(listener) }()
	h.server = server
}

func (h *numaHost) stopKubelet() { h.server.Stop() }

func (h *numaHost) setPolicy(policy string) {
	h.write(kubeletConfig, "{kind: KubeletConfiguration, topologyManagerPolicy: "+policy+"}")
}

// setPods also writes the checkpoint that a kubelet would.
func (h *numaHost) setPods(pods ...*podresources.PodResources) {
	h.pods.Store(&podresources.ListPodResourcesResponse{PodResources: pods})
	h.write("var/lib/kubelet/cpu_manager_state", "{}")
}

func pinnedPod(name string, cpus ...int64) *podresources.PodResources {
	return &podresources.PodResources{Namespace: "a", Name: name, Containers: []*podresources.ContainerResources{{CpuIds: cpus}}}
}

// awaitScans waits until a whole round has begun and ended, for an updater that scans by a timer.
func (h *numaHost) awaitScans() {
	want := h.scans.Load() + 3
	h.e.Eventually("more scans", func() error {
		if h.scans.Load() < want {
			return os.ErrDeadlineExceeded
		}
		return nil
	})
}

// updater returns the command of an updater on the node "a" that has no timer.
func (h *numaHost) updater(as *cluster.Identity, args ...string) cluster.Command {
	return cluster.Command{As: as, Env: onNode("a"), Args: append([]string{
		"topology-updater", "-host-root", h.root, "-podresources-socket", h.socket, "-kubelet-config-uri", "file://" + h.path(kubeletConfig), "-sleep-interval=0",
	}, args...)}
}

func updaterRights(verbs ...string) cluster.Rights {
	return cluster.Rights{Cluster: []rbacv1.PolicyRule{cluster.Rule(topologyGroup, topologies, verbs...), cluster.Rule("", "namespaces", "get")}}
}
