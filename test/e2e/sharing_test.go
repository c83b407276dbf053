package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	configFile  = "boot/config-6.1.0-18-amd64"
	configLabel = "example.com/iommu"
	configRule  = `
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: config}
spec:
  rules:
    - name: iommu
      labels: {` + configLabel + `: "true"}
      matchFeatures: [{feature: kernel.config, matchExpressions: {IOMMU: {op: In, value: ["y"]}}}]
    - name: without
      taints: [{key: example.com/no-iommu, effect: NoExecute}]
      labels: {example.com/no-iommu: "true"}
      matchFeatures: [{feature: kernel.config, matchExpressions: {IOMMU: {op: DoesNotExist}}}]`
)

// sharingSite is node a, with a kernel config and a rule on it.
type sharingSite struct {
	*cluster.Env
	host               host
	node               *cluster.Recorder
	masterAs, workerAs *cluster.Identity
}

func newSharingSite(t *testing.T) sharingSite {
	e := shared.Use(t)
	e.CreateNode("a", cluster.WithBootID(firstBoot))
	e.Apply(configRule)
	s := sharingSite{e, newHost(t, e), e.RecordNode("a"), e.NewIdentity("master", masterRights()), e.NewIdentity("worker", workerRights())}
	var config strings.Builder
	for i := range 500 {
		fmt.Fprintf(&config, "CONFIG_OPTION_%d=m\n", i)
	}
	s.host.write(configFile, config.String()+"CONFIG_IOMMU=y\n")
	return s
}

func (s sharingSite) startWorker(args ...string) *cluster.Daemon {
	return s.Start(s.host.worker(s.workerAs, onNode("a"), args...)).WaitReady()
}

func (s sharingSite) waitForShared(want bool) *nfd.NodeFeature {
	return waitForReport(s.Env, fmt.Sprint("a report that shares: ", want), func(report *nfd.NodeFeature) error {
		_, inline := report.Spec.Features.Attributes[api.SharedFeature]
		if _, marked := report.Labels[api.SharedLabel]; inline == want || marked != want {
			return fmt.Errorf("inline is %t, and its labels are %v", inline, report.Labels)
		}
		return nil
	})
}

// guard returns a check that the rules have given the same result since their first.
func (s sharingSite) guard() (verify func()) {
	from := s.node.WaitFor("the rule's label", cluster.HasLabel(configLabel))
	return func() {
		s.node.AssertAlways(from, all(cluster.HasLabel(configLabel), cluster.LacksLabel("example.com/no-iommu")))
	}
}

func featureSetNames(e *cluster.Env) (names []string) {
	list, err := e.Dynamic.Resource(v1alpha1.FeatureSets).Namespace(e.Namespace).List(e.Ctx, metav1.ListOptions{})
	e.Must(err)
	for _, set := range list.Items {
		names = append(names, set.GetName())
	}
	return names
}

func TestTheKernelConfigIsStoredOnceAndNothingIsLost(t *testing.T) {
	s := newSharingSite(t)
	worker := s.startWorker("-share-features")
	s.waitForShared(false)
	master := startMaster(s.Env, s.masterAs, "-removal-grace=0")
	verify, first := s.guard(), s.node.Latest()
	name := s.waitForShared(true).Annotations[api.FeatureSetAnnotation]

	// A second node with this kernel never writes it, and nor does a restart.
	s.CreateNode("b")
	s.Start(s.host.worker(s.workerAs, onNode("b"), "-share-features")).WaitReady()
	worker.Stop()
	master.Stop()
	master = startMaster(s.Env, s.masterAs, "-removal-grace=0")
	worker = s.startWorker("-share-features")
	s.RecordNode("b").WaitFor("the rule's label", cluster.HasLabel(configLabel))
	waitForMetric(s.Env, master, 2, "holdfast_master_shared_reports")
	if writes, sets := s.workerAs.Requests().Writes(), featureSetNames(s.Env); len(writes) != 3 || len(sets) != 1 || sets[0] != name {
		t.Errorf("the sets are %v, after these writes of workers:\n%s", sets, writes)
	}

	// The shared config is still a last good value.
	worker.Stop()
	s.host.remove(configFile)
	worker = s.startWorker("-share-features")
	worker.Stop()
	s.startWorker()
	if got := s.waitForShared(false).Spec.Features.Attributes[api.SharedFeature].Elements; len(got) != 501 {
		t.Errorf("the report is inline again with %d options", len(got))
	}
	verify()
	s.node.AssertAlways(first, cluster.LacksAnnotation(holds))
}

func TestAMissingOrChangedFeatureSetIsUnknown(t *testing.T) {
	s := newSharingSite(t)
	master := startMaster(s.Env, s.masterAs, "-removal-grace=0", "-enable-taints")
	worker, verify := s.startWorker("-share-features"), s.guard()
	name, sets := s.waitForShared(true).Annotations[api.FeatureSetAnnotation], s.Dynamic.Resource(v1alpha1.FeatureSets).Namespace(s.Namespace)

	// With no worker to offer it, the master stores a deleted set again by itself.
	worker.Stop()
	s.Must(sets.Delete(s.Ctx, name, metav1.DeleteOptions{}))
	s.Eventually("the set to be back", func() error {
		_, err := sets.Get(s.Ctx, name, metav1.GetOptions{})
		return err
	})
	waitUntilUnready(s.Env, s.Start(cluster.Command{Args: []string{"master", "-no-publish"}, As: s.NewIdentity("blind", masterRights("featuresets"))}), "featuresets")

	_, err := sets.Patch(s.Ctx, name, types.MergePatchType, []byte(`{"spec": {"elements": {"IOMMU": null}}}`), metav1.PatchOptions{})
	s.Must(err)
	s.node.WaitFor("a hold", heldFor("InputUnknown"))
	master.WaitForLog("Deleting a FeatureSet")
	s.startWorker("-share-features")
	s.node.WaitFor("the hold's end", cluster.LacksAnnotation(holds))
	s.waitForShared(true)

	// With the CRD gone, a running worker goes back to inline.
	s.Must(s.Dynamic.Resource(cluster.CRDs).Delete(s.Ctx, v1alpha1.FeatureSets.GroupResource().String(), metav1.DeleteOptions{}))
	s.waitForShared(false)
	s.node.WaitFor("the hold's end", cluster.LacksAnnotation(holds))
	master.WaitReady()
	verify()
}

func TestWithoutSharingNobodyAsksForFeatureSets(t *testing.T) {
	s := newSharingSite(t)
	startMaster(s.Env, s.masterAs)
	s.startWorker()
	s.guard()
	if requests := append(s.masterAs.Requests(), s.workerAs.Requests()...).For("featuresets"); len(requests) > 0 {
		t.Errorf("there were requests:\n%s", requests)
	}
}

func TestOnlyFeatureSetsThatNothingNamesAreDeleted(t *testing.T) {
	e := shared.Use(t)
	for _, name := range []string{"of-a", "of-both", "unused"} {
		e.Apply(`{"apiVersion": "holdfast-k8s.github.io/v1alpha1", "kind": "FeatureSet", "metadata": {"name": "` + name + `"},
			"spec": {"feature": "kernel.config", "elements": {}}}`)
	}
	for node, set := range map[string]string{"a": "of-a", "b": "of-both", "c": "of-both"} {
		e.CreateNode(node)
		report(e, node, node, nil, func(object *nfd.NodeFeature) {
			object.Annotations = labels{api.FeatureSetAnnotation: set, nfd.WorkerVersionAnnotation: "v1"}
		})
	}
	expect := func(after, want string) {
		t.Helper()
		if got := strings.Join(featureSetNames(e), " "); got != want {
			t.Errorf("after %s the sets are %q, want %q", after, got, want)
		}
	}
	e.Start(cluster.Command{Args: []string{"gc"}}).WaitReady().Stop()
	expect("a sweep within the grace", "of-a of-both unused")
	e.Start(cluster.Command{Args: []string{"gc", "-node-grace=0"}}).WaitReady().Stop()
	expect("a sweep", "of-a of-both")
	for _, step := range [][2]string{{"-node=b", "of-a of-both"}, {"-node=a", "of-both"}, {"-namespace=" + e.Namespace, ""}} {
		if result := e.Run(cluster.Command{Args: []string{"cleanup", "-yes", step[0]}}); result.ExitCode != 0 {
			t.Fatal(result.Stderr)
		}
		expect("cleanup "+step[0], step[1])
	}
}

func TestUnderNFDsCRDTheWorkerClearsManagedFields(t *testing.T) {
	s := newSharingSite(t)
	s.UseNFDsReportSchema()
	s.startWorker()
	s.host.unplugGPU()
	waitForReport(s.Env, "a later report", func(report *nfd.NodeFeature) error {
		if report.Spec.Labels[gpuLabel] != "" {
			return errors.New("it has the GPU")
		}
		return nil
	})
	if fields, writes := s.NodeFeature("a").ManagedFields, s.workerAs.Requests().Writes(); len(fields) > 0 || len(writes) != 3 {
		t.Errorf("the report has %d managers, after:\n%s", len(fields), writes)
	}
}

func namingASet(object *nfd.NodeFeature) {
	object.Annotations = labels{api.FeatureSetAnnotation: "any"}
}
