package chart

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

const withUpdater = "--set=topologyUpdater.enable=true"

func TestTopologyValuesBecomeFlagsMountsAndRights(t *testing.T) {
	release := helm.Release{T: t, Env: shared.Use(t), Name: "nfd"}
	const name = "nfd-node-feature-discovery"
	for values, want := range map[string]string{
		"{}": "-sleep-interval=60s -watch-namespace=* -podresources-socket=/host-var/lib/kubelet-podresources/kubelet.sock" +
			" /var/lib/kubelet/pod-resources /var/lib/kubelet configz",
		"{kubeletStateDir: /k0s, updateInterval: '', kubeletInsecureTLS: true}": "-sleep-interval=3s -watch-namespace=*" +
			" -podresources-socket=/host-var/lib/kubelet-podresources/kubelet.sock -kubelet-insecure-tls /k0s/pod-resources /k0s configz",
		"{kubeletStateDir: '', kubeletConfigPath: /a.yaml, kubeletPodResourcesSockPath: /b/c.sock, watchNamespace: d, podSetFingerprint: false}": "-sleep-interval=60s" +
			" -watch-namespace=d -podresources-socket=/host-var/lib/kubelet-podresources/c.sock -pods-fingerprint=false -kubelet-state-dir=" +
			" -kubelet-config-uri=file:///host-var/kubelet-config /a.yaml /b/c.sock",
	} {
		r := render(release, helm.Chart, withUpdater, helm.Values(t, "topologyUpdater: "+values))
		pod := r.pod(name, "topology-updater")
		got := pod.Spec.Containers[0].Args[2:]
		for _, volume := range pod.Spec.Volumes[2:] {
			got = append(got, volume.HostPath.Path)
		}
		if strings.Contains(r.documents["ClusterRole/"+name+"-topology-updater"], "nodes/configz") {
			got = append(got, "configz")
		}
		if strings.Join(got, " ") != want || pod.Labels["role"] != "topology-updater" {
			t.Errorf("%s gives %v, with the labels %v; want %s", values, got, pod.Labels, want)
		}
	}
}

func TestAnUpdaterMayDescribeOnlyItsNode(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	e.CreateNode("b")
	release := helm.Release{T: t, Env: e, Name: "holdfast"}
	release.Do("install", helm.Chart, withUpdater, "--set=topologyUpdater.createCRDs=true,topologyUpdater.networkPolicy.enabled=true")
	a, b := clientOfPod(e, "topology-updater", "a"), clientOfPod(e, "topology-updater", "b")
	create := func(as *kube.Client, node string, dryRun ...string) error {
		_, err := as.Topologies().Create(e.Ctx, &nrt.NodeResourceTopology{ObjectMeta: metav1.ObjectMeta{Name: node}, Zones: nrt.ZoneList{}}, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	e.Eventually("the policy", func() error { return deniedByPolicy(create(a, "b", metav1.DryRunAll)) })
	e.Must(errors.Join(create(a, "a"), create(b, "b")))
	if err := deniedByPolicy(a.Topologies().Delete(e.Ctx, "b", metav1.DeleteOptions{})); err != nil {
		t.Error(err)
	}
	e.Must(clientOfPod(e, "gc", "").Topologies().Delete(e.Ctx, "b", metav1.DeleteOptions{}))

	release.Do("uninstall", "")
	if e.Topology("a") == nil {
		t.Error("uninstalling deleted the CRD")
	}
}

func TestNFDsUpdaterIsNotDroppedByAccident(t *testing.T) {
	e := shared.Use(t)
	release, image := helm.Release{T: t, Env: e, Name: "nfd"}, helm.Image("a.invalid/holdfast:1")
	release.Do("install", helm.NFDStandIn)
	const name = "nfd-node-feature-discovery-topology-updater"
	labels := "{app.kubernetes.io/name: node-feature-discovery, app.kubernetes.io/instance: nfd, role: topology-updater}"
	e.Apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: %s
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations: {meta.helm.sh/release-name: nfd, meta.helm.sh/release-namespace: %s}
spec:
  selector: {matchLabels: %s}
  template:
    metadata: {labels: %[3]s}
    spec: {containers: [{name: topology-updater, image: a.invalid/nfd, command: [nfd-topology-updater]}]}`, name, e.Namespace, labels))
	release.Refuse("upgrade", []string{image}, "--set topologyUpdater.enable=true")
	release.Do("upgrade", helm.Chart, image, withUpdater, "--dry-run=server")
}
