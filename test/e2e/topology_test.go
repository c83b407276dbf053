package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	allFree   = "node-0 cpu 1/1/2\nnode-2 cpu 2/2/2\n"
	onePinned = "node-0 cpu 1/1/2\nnode-2 cpu 1/2/2\n"
)

func TestTopologyIsPublishedAtStartAndThenOnlyOnAChange(t *testing.T) {
	e := shared.Use(t)
	h, id := newNUMAHost(t, e), e.NewIdentity("updater", updaterRights("list", "watch", "create", "patch"))
	updater := e.Start(h.updater(id))
	waitUntilUnready(e, updater, "topologyUpdater.createCRDs")
	e.InstallTopologyCRD()
	object := e.WaitForTopology("a", "topologyManagerPolicy=single-numa-node\ntopologyManagerScope=container\n"+allFree)
	if got := fmt.Sprint(object.TopologyPolicies, object.Zones[1].Costs, object.OwnerReferences[0].Name); got != "[SingleNUMANodeContainerLevel] [{node-0 20} {node-2 10}]"+e.Namespace {
		t.Errorf("the policy, costs and owner are %s", got)
	}
	h.setPods(pinnedPod("one", 3))
	e.WaitForTopology("a", onePinned, "nodeTopologyPodsFingerprint=pfp0v001")
	if code := updater.WaitReady().Stop(); code != 0 {
		t.Errorf("SIGTERM ended it with %d", code)
	}

	before := len(id.Requests())
	e.Start(h.updater(id, "-sleep-interval=50ms")).WaitReady()
	h.awaitScans()
	started := len(id.Requests())
	h.awaitScans()
	if requests := id.Requests(); len(requests[before:].Writes()) > 0 || len(requests) > started {
		t.Errorf("after a restart, and with nothing changed, it sent:\n%s", requests[before:])
	}
}

func TestAKubeletThatIsSlowWithItsConfigDelaysNoScan(t *testing.T) {
	e := shared.Use(t)
	e.InstallTopologyCRD()
	var asked atomic.Int32
	hanging := make(chan struct{})
	kubelet := e.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		policy := "restricted"
		if asked.Add(1) > 1 {
			select {
			case <-hanging:
			case <-r.Context().Done():
			}
			policy = "best-effort"
		}
		_, _ = fmt.Fprintf(w, `{"kubeletconfig": {"topologyManagerPolicy": %q}}`, policy)
	}))
	h := newNUMAHost(t, e)
	updater := e.Start(h.updater(nil, "-kubelet-config-uri", kubelet.URL, "-api-auth-token-file=")).WaitReady()
	h.setPods(pinnedPod("one", 3))
	e.WaitForTopology("a", "restricted", onePinned)
	if strings.Contains(updater.Log(), "last known config") {
		t.Error("the scan waited until the request timed out")
	}
	close(hanging)
	e.WaitForTopology("a", "best-effort", onePinned)
}

func TestTopologyIsPutRight(t *testing.T) {
	e := shared.Use(t)
	e.InstallTopologyCRD()
	e.Start(newNUMAHost(t, e).updater(nil)).WaitReady()
	objects := e.Dynamic.Resource(kube.Topologies)
	_, err := objects.Patch(e.Ctx, "a", types.MergePatchType, []byte(`{"zones": [], "metadata": {"labels": {"theirs": "1"}}}`), metav1.PatchOptions{})
	e.Must(err)
	if object := e.WaitForTopology("a", allFree); object.Labels["theirs"] == "" {
		t.Error("someone else's label is gone")
	}
	e.Must(objects.Delete(e.Ctx, "a", metav1.DeleteOptions{}))
	e.WaitForTopology("a", allFree)
}

func TestTopologyWithoutTheRightToWatch(t *testing.T) {
	e := shared.Use(t)
	e.InstallTopologyCRD()
	h := newNUMAHost(t, e)
	updater := e.Start(h.updater(e.NewIdentity("updater", updaterRights("create", "patch")), "-sleep-interval=50ms")).WaitReady()
	first := e.WaitForTopology("a", allFree)
	h.awaitScans()
	if e.Topology("a").ResourceVersion != first.ResourceVersion {
		t.Error("the object changed for nothing")
	}
	e.Must(e.Dynamic.Resource(kube.Topologies).Delete(e.Ctx, "a", metav1.DeleteOptions{}))
	e.WaitForTopology("a", allFree)
	waitForMetric(e, updater, 2, "holdfast_topology_updater_writes_total")
}

func TestAFailedScanKeepsTheLastGoodTopology(t *testing.T) {
	e := shared.Use(t)
	e.InstallTopologyCRD()
	h := newNUMAHost(t, e)
	own, pinned := pinnedPod("updater"), pinnedPod("one", 3)
	h.setPods(own, pinned)
	command := h.updater(nil, "-sleep-interval=50ms")
	command.Env = append(command.Env, "POD_NAME=updater")
	updater := e.Start(command).WaitReady()
	good := e.WaitForTopology("a", onePinned)

	for _, fault := range []struct {
		says        string
		cause, mend func()
	}{
		{"-podresources-socket", h.stopKubelet, h.startKubelet},
		{"still starting", func() { h.setPods() }, func() { h.setPods(own, pinned) }},
		{"NUMA node 2", func() { h.remove(numaNodes + "node2/distance") }, func() { h.write(numaNodes+"node2/distance", "20 10") }},
	} {
		fault.cause()
		waitUntilUnready(e, updater, fault.says)
		fault.mend()
		updater.WaitReady()
	}
	h.remove(kubeletConfig)
	updater.WaitForLog("last known config")
	h.awaitScans()
	// Any write in between would have changed the version.
	if now := e.Topology("a"); now.ResourceVersion != good.ResourceVersion {
		t.Errorf("the object was written meanwhile, and is now:\n%s", cluster.TopologyText(now))
	}
	if count, _ := updater.Metrics().Sum("nfd_topology_updater_scan_errors_total"); count < 4 || strings.Count(updater.Log(), "last known config") != 1 {
		t.Errorf("%v errors were counted, and a lasting one should be logged once:\n%s", count, updater.Log())
	}

	h.stopKubelet()
	waitUntilUnready(e, updater, "-podresources-socket")
	e.Must(e.Dynamic.Resource(kube.Topologies).Delete(e.Ctx, "a", metav1.DeleteOptions{}))
	count, _ := updater.Metrics().Sum("nfd_topology_updater_scan_errors_total")
	waitForMetric(e, updater, count+10, "nfd_topology_updater_scan_errors_total")
	if e.Topology("a") != nil {
		t.Error("it restored an object that it cannot vouch for")
	}

	h.setPods(own)
	h.startKubelet()
	e.WaitForTopology("a", "single-numa-node", allFree)
	h.setPolicy("restricted")
	e.WaitForTopology("a", "topologyManagerPolicy=restricted")
}

func TestTopologyOfACapturedServer(t *testing.T) {
	root := hosttest.Capture(t, "sriov-server")
	e := shared.Use(t)
	h := numaHostAt(t, host{e, root})
	in := func(node int64) *podresources.TopologyInfo {
		return &podresources.TopologyInfo{Nodes: []*podresources.NUMANode{{ID: node}}}
	}
	h.allocatable.Store(&podresources.AllocatableResourcesResponse{
		CpuIds:  []int64{1, 2, 8, 17, 24},
		Memory:  []*podresources.ContainerMemory{{MemoryType: "memory", Size: 40 << 30, Topology: in(0)}, {MemoryType: "hugepages-2Mi", Size: 4 << 30, Topology: in(1)}},
		Devices: []*podresources.ContainerDevices{{ResourceName: "a.org/vf", DeviceIds: []string{"1", "2"}, Topology: in(1)}, {ResourceName: "a.org/hidden", DeviceIds: []string{"1"}, Topology: in(0)}},
	})
	h.setPods(pinnedPod("one", 1, 17, 8))
	result := e.Run(h.updater(nil, "-oneshot", "-no-publish", "-pods-fingerprint=false", "-options", "excludeList: {a: [a.org/hidden], b: [cpu], 'c*': [Memory]}"))
	if !strings.Contains(result.Stderr, `"c*" is neither`) || !strings.Contains(result.Stderr, `"Memory" is not`) {
		t.Errorf("exclusions that can never apply are not named: %s", result.Stderr)
	}
	var object nrt.NodeResourceTopology
	e.Must(yaml.Unmarshal([]byte(result.Stdout), &object))
	if diff := cmp.Diff(`topologyManagerPolicy=single-numa-node
topologyManagerScope=container
node-0 cpu 1/3/16
node-0 memory 42949672960/42949672960/49075843072
node-1 a.org/vf 2/2/2
node-1 cpu 1/2/16
node-1 hugepages-2Mi 4294967296/4294967296/4294967296
`, cluster.TopologyText(&object)); diff != "" {
		t.Error(result.Stderr, diff)
	}
}

func TestGCAndCleanupKnowTopologies(t *testing.T) {
	e := shared.Use(t)
	e.InstallTopologyCRD()
	h, elsewhere := newNUMAHost(t, e), e.CreateNamespace()
	for node, namespace := range map[string]string{"one": e.Namespace, "two": e.Namespace, "three": e.Namespace, "leaves": e.Namespace, "elsewhere": elsewhere} {
		e.CreateNode(node)
		command := h.updater(nil, "-oneshot")
		command.Env = append(onNode(node), "KUBERNETES_NAMESPACE="+namespace)
		if result := e.Run(command); result.ExitCode != 0 {
			t.Fatal(result.Stderr)
		}
	}
	e.CreateNode("theirs")
	for _, node := range []string{"theirs", "left-earlier"} {
		e.Apply("apiVersion: " + topologyGroup + "/v1alpha2\nkind: NodeResourceTopology\nmetadata: {name: " + node + "}\nzones: []")
	}
	remain := func(want string) {
		t.Helper()
		e.Eventually("only "+want, func() error {
			if got := e.Kubectl("get", topologies, "-o", "jsonpath={.items[*].metadata.name}").Stdout; got != want {
				return errors.New(got)
			}
			return nil
		})
	}
	collector := e.Start(cluster.Command{Args: []string{"gc", "-node-grace=0"}}).WaitReady()
	e.DeleteNode("leaves")
	remain("elsewhere one theirs three two")
	waitForMetric(e, collector, 2, "nfd_gc_objects_deleted_total", `kind="NodeResourceTopology"`)

	for _, step := range [][3]string{
		{"-node=one", "1 NodeResourceTopology (one)", "elsewhere theirs three two"},
		{"-namespace=" + e.Namespace, "2 NodeResourceTopologies (three, two)", "elsewhere theirs"},
		{"", "(elsewhere)", "theirs"},
	} {
		if result := e.Run(cluster.Command{Args: []string{"cleanup", "-yes", step[0]}}); result.ExitCode != 0 || !strings.Contains(result.Stdout, step[1]) {
			t.Errorf("cleanup %s: %+v", step[0], result)
		}
		remain(step[2])
	}
}
