// Package describe turns what the kernel and the kubelet say into a NodeResourceTopology.
// It does no I/O, and the order of its inputs does not matter.
package describe

import (
	"maps"
	"slices"

	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	"github.com/k8stopologyawareschedwg/podfingerprint"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/topology/internal/kubelet"
	"github.com/holdfast-k8s/holdfast/topology/internal/numa"
)

// Scan is one look at a node.
type Scan struct {
	Machine numa.Machine
	Policy  kubelet.Policy
	kubelet.Resources
}

// Options say what to make of a scan.
type Options struct {
	Node string
	// Namespace, if set, counts only the resources of its pods.
	Namespace   string
	Excluded    []string
	Fingerprint bool
}

// Object also returns the names of the allocatable resources that it left out, in part, for being on no NUMA node of the machine.
func Object(scan Scan, options Options) (object *nrt.NodeResourceTopology, misplaced []string) {
	accounts := newAccounts(scan.Machine)
	accounts.offer(scan.Allocatable)
	accounts.take(scan.Pods, options.Namespace)
	return &nrt.NodeResourceTopology{
		TypeMeta:         metav1.TypeMeta{APIVersion: nrt.SchemeGroupVersion.String(), Kind: "NodeResourceTopology"},
		ObjectMeta:       metav1.ObjectMeta{Name: options.Node},
		TopologyPolicies: []string{legacyPolicy(scan.Policy)},
		Attributes:       attributes(scan, options.Fingerprint),
		Zones:            accounts.zones(options.Excluded),
	}, slices.Sorted(maps.Keys(accounts.misplaced.Delete(options.Excluded...)))
}

// legacyPolicy is the one word that schedulers read before there were attributes.
func legacyPolicy(policy kubelet.Policy) string {
	name := map[string]string{"single-numa-node": "SingleNUMANode", "restricted": "Restricted", "best-effort": "BestEffort"}[policy.Name]
	level := map[string]string{"pod": "PodLevel", "container": "ContainerLevel"}[policy.Scope]
	if name == "" || level == "" {
		return string(nrt.None)
	}
	return name + level
}

func attributes(scan Scan, withFingerprint bool) nrt.AttributeList {
	list := nrt.AttributeList{{Name: "topologyManagerPolicy", Value: scan.Policy.Name}, {Name: "topologyManagerScope", Value: scan.Policy.Scope}}
	for _, kind := range slices.Sorted(maps.Keys(scan.Machine.CoreKinds)) {
		list = append(list, nrt.AttributeInfo{Name: kind, Value: scan.Machine.CoreKinds[kind]})
	}
	if !withFingerprint || len(scan.Pods) == 0 {
		return list
	}
	fingerprint := podfingerprint.NewFingerprint(len(scan.Pods))
	for _, pod := range scan.Pods {
		_ = fingerprint.AddPod(pod) // It never fails.
	}
	return append(list, nrt.AttributeInfo{Name: podfingerprint.Attribute, Value: fingerprint.Sign()})
}
