package pods

import (
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	"github.com/k8stopologyawareschedwg/podfingerprint"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-k8s/holdfast/test/cluster"
	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

const staticManagers = `
authentication: {webhook: {enabled: true}}
authorization: {mode: Webhook, webhook: {cacheUnauthorizedTTL: 1s}}
cpuManagerPolicy: static
cpuManagerReconcilePeriod: 1s
reservedSystemCPUs: "0"
memoryManagerPolicy: Static
systemReserved: {memory: 100Mi}
reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]
topologyManagerScope: pod
`

// topologyValues suit NFD's chart and Holdfast's. They leave a machine with two CPUs one to give away.
const topologyValues = `
master: {resources: &free {requests: {cpu: 0}}}
worker: {resources: *free}
gc: {resources: *free}
topologyUpdater:
  resources: *free
  enable: true
  createCRDs: true
  updateInterval: 1s
  config: {excludeList: {"*": [` + hiddenDevice + `]}}
  readinessProbe: {periodSeconds: 1, initialDelaySeconds: 0}
`

func useStaticManagers(t *testing.T, e *cluster.Env, policy string) {
	if runtime.NumCPU() < 2 {
		t.Skip("the static CPU manager needs a CPU to spare")
	}
	// The API server fetches logs without a name. The updater has one, and so needs the chart's right.
	e.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: logs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kubelet-api-admin"}
subjects: [{kind: User, name: "system:anonymous"}]`)
	e.ConfigureKubelet(staticManagers + "topologyManagerPolicy: " + policy)
}

func (s *site) runPod(name string, limits map[corev1.ResourceName]string) *corev1.Pod {
	pod := s.Env.CreatePod(name, nil, func(pod *corev1.Pod) {
		container := &pod.Spec.Containers[0]
		container.Image, container.Resources.Limits = cluster.PauseImage, corev1.ResourceList{}
		for name, amount := range limits {
			container.Resources.Limits[name] = resource.MustParse(amount)
		}
	})
	s.kubectl("wait", "--for=condition=Ready", "pod/"+name, "--timeout=80s")
	return pod
}

// waitForUse waits until the topology has the fingerprint of the pods that the API server has, and shows these amounts in use.
func (s *site) waitForUse(want string) (object *nrt.NodeResourceTopology) {
	s.T.Helper()
	s.Env.Eventually("the use of "+want, func() error {
		fingerprint := podfingerprint.NewFingerprint(0)
		for _, pod := range s.pods("") {
			s.Env.Must(fingerprint.AddPod(&pod))
		}
		if object = s.Env.Topology(cluster.RealNode); object == nil {
			return errors.New("there is no object")
		}
		used := map[string]int64{}
		for _, zone := range object.Zones {
			for _, r := range zone.Resources {
				if amount := r.Allocatable.Value() - r.Available.Value(); amount > 0 || strings.Contains(r.Name, "/") {
					used[r.Name] += amount
				}
			}
		}
		if text := cluster.TopologyText(object); fmt.Sprint(used) != "map["+want+"]" || !strings.Contains(text, fingerprint.Sign()) {
			return fmt.Errorf("%v is used, and the fingerprint should be %s, in:\n%s", used, fingerprint.Sign(), text)
		}
		return nil
	})
	return object
}

func TestTopologyFollowsARealKubelet(t *testing.T) {
	s := newSite(t, "holdfast")
	e := s.Env
	useStaticManagers(t, e, "best-effort")
	s.change("install", helm.Chart, helm.Values(t, topologyValues), helm.Image(e.Image()),
		"--set=master.enable=false,worker.enable=false,gc.enable=false,postDeleteCleanup=true")
	e.WaitForTopology(cluster.RealNode, "topologyManagerPolicy=best-effort\ntopologyManagerScope=pod\n")
	s.waitForUse("")

	// Neither of these gets a CPU of its own, though the first is Guaranteed.
	s.runPod("fraction", map[corev1.ResourceName]string{"cpu": "100m", "memory": "16M"})
	s.runPod("shares", nil)
	s.waitForUse("memory:16000000")
	e.DeletePod(&s.pods("!role")[0])

	pinned := s.runPod("pinned", map[corev1.ResourceName]string{"cpu": "1", "memory": "32M"})
	before := s.waitForUse("cpu:1 memory:32000000")
	updater := s.pods("role")[0]
	e.StopKubelet()
	s.waitForReadiness(updater, http.StatusServiceUnavailable)
	e.StartKubelet()
	s.waitForReadiness(updater, http.StatusOK)
	if after := e.Topology(cluster.RealNode); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("the object was written during the kubelet's restart, and is now:\n%s", cluster.TopologyText(after))
	}

	plugDevices(t, e)
	s.runPod("devices", map[corev1.ResourceName]string{placedDevice: "1", hiddenDevice: "1", lostDevice: "1"})
	e.DeletePod(pinned)
	s.waitForUse(placedDevice + ":1")
	s.waitForLog(updater, lostDevice)

	s.Do("uninstall", "", "--timeout=80s")
	if e.Topology(cluster.RealNode) != nil {
		t.Error("the cleanup left the topology")
	}
}

// waitForReadiness asks the pod itself, which needs no kubelet.
func (s *site) waitForReadiness(pod corev1.Pod, status int) {
	s.T.Helper()
	s.Env.Eventually(fmt.Sprint(pod.Name, " to answer ", status), func() error {
		answer, err := http.Get("http://" + pod.Status.PodIP + ":8080/readyz")
		s.Env.Must(err)
		if s.Env.Must(answer.Body.Close()); answer.StatusCode != status {
			return errors.New(answer.Status)
		}
		return nil
	})
}

func (s *site) waitForLog(pod corev1.Pod, text string) {
	s.T.Helper()
	s.Env.Eventually(pod.Name+" to log "+text, func() error {
		if log := s.Env.PodLog(pod.Namespace, pod.Name); !strings.Contains(log, text) {
			return errors.New(log)
		}
		return nil
	})
}

// NFD's chart mounts the kubelet's socket rather than its folder, so the restart is harder there.
func TestTopologyTakenOverFromNFD(t *testing.T) {
	s := newNFDSite(t, helm.Values(t, topologyValues))
	e := s.Env
	useStaticManagers(t, e, "single-numa-node")
	s.kubectl("delete", "pods", "-l", "role=topology-updater")
	s.settle()
	s.kubectl("delete", "noderesourcetopologies", "--all") // NFD sets topologyPolicies only on a new object.
	s.runPod("pinned", map[corev1.ResourceName]string{"cpu": "1", "memory": "32M"})
	const inUse = "cpu:1 memory:32000000"
	theirs := s.waitForUse(inUse)

	s.applyExtraRights()
	s.change("upgrade", s.chart, "--reuse-values", helm.Image(e.Image()), "--set=postDeleteCleanup=false")
	ours := s.waitForUse(inUse)
	for _, zone := range theirs.Zones {
		slices.SortFunc(zone.Resources, func(a, b nrt.ResourceInfo) int { return strings.Compare(a.Name, b.Name) })
	}
	if diff := cmp.Diff(theirs.Zones, ours.Zones) + cmp.Diff(theirs.TopologyPolicies, ours.TopologyPolicies) + cmp.Diff(theirs.OwnerReferences, ours.OwnerReferences); diff != "" {
		t.Errorf("-NFD +Holdfast:\n%s", diff)
	}
	e.StopKubelet()
	e.StartKubelet()
	s.runPod("later", nil)
	s.waitForUse(inUse)

	s.change("upgrade", helm.Chart, "--reset-then-reuse-values")
	if s.waitForUse(inUse).UID != theirs.UID {
		t.Error("the object was replaced")
	}
	s.change("rollback", "", "1")
	s.waitForUse(inUse)
}
