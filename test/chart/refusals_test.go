package chart

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

func TestUpgradesFromNFDThatWouldLoseLabelsAreRefused(t *testing.T) {
	e := shared.Use(t)
	release := helm.Release{T: t, Env: e, Name: "nfd"}
	release.Do("install", helm.NFDStandIn, helm.Values(t, `
fullnameOverride: labeller
master: {extraArgs: [-enable-taints]}
worker: {config: {sources: {pci: {deviceLabelFields: [vendor]}}}}`))
	image := helm.Image("a.invalid/holdfast:1")
	const keep = "--reset-then-reuse-values"
	for _, c := range []struct{ args, texts []string }{
		{[]string{"--reuse-values"}, []string{"is NFD's", "image.repository", "postDeleteCleanup=false"}},
		{[]string{"--reuse-values", image}, []string{"--set postDeleteCleanup=false"}},
		{[]string{image}, []string{"fullnameOverride=labeller", "worker.config", "-enable-taints", keep}},
		{[]string{image, keep, "--set=worker.config.sources.pci.deviceLabelFields={class}"}, []string{"worker.config"}},
		{[]string{image, keep, "--set=worker.config.core.labelWhiteList=pci"}, []string{"worker.config"}},
		{[]string{image, keep, "--set=master.denyLabelNs={*},master.instance=blue"}, []string{"-deny-label-ns=*", "-instance=blue"}},
		{[]string{image, keep, "--set=worker.extraArgs={-owner-refs=pod}"}, []string{"rollback"}},
		{[]string{image, keep, "--set=worker.shareFeatures=true"}, []string{"worker.shareFeatures=false"}},
		{[]string{keep}, []string{"image.repository=REGISTRY/holdfast"}},
		{[]string{keep, helm.Image("a.invalid/holdfast:v0.19.0")}, []string{"image.tag=TAG"}},
		{[]string{image, keep, "--set=nameOverride=other"}, []string{"nameOverride=node-feature-discovery"}},
		{[]string{image, keep, "--set=worker.enable=false"}, []string{"worker.enable=true"}},
		{[]string{image, keep, "--set=worker.ownerRefs=pod"}, []string{"rollback", "worker.ownerRefs=none"}},
	} {
		release.Refuse("upgrade", c.args, c.texts...)
	}
	for _, args := range [][]string{
		{image, keep},
		{image, keep, "--set=master.config.removalGrace=1h,worker.config.core.sleepInterval=5m,worker.extraArgs={-v,2}"},
		{image, "--reuse-values", "--set=postDeleteCleanup=false"},
		{image, "--set=migration.force=true"},
	} {
		release.Do("upgrade", helm.Chart, append(args, "--dry-run=server")...)
	}

	// With no node, the rollout is stuck as it would be on a wrong image, and NFD's master stays.
	release.Do("upgrade", helm.Chart, image, "--reuse-values", "--set=postDeleteCleanup=false")
	release.Refuse("upgrade", []string{image}, "worker.config")

	e.CreateNode("a")
	if result := e.Kubectl("rollout", "status", "deployment,daemonset", "--timeout=60s"); result.ExitCode != 0 {
		t.Fatal(result.Stderr)
	}
	// From here on, changing things is the owner's business.
	release.Do("upgrade", helm.Chart, "--reuse-values", "--set=postDeleteCleanup=true,worker.ownerRefs=pod,worker.config=null")
}

func TestReportsThatGoWithTheirPodsNeedNFDsMasterStopped(t *testing.T) {
	e := shared.Use(t)
	release := helm.Release{T: t, Env: e, Name: "nfd"}
	release.Do("install", helm.NFDStandIn, "--set=worker.ownerRefs={pod}")
	release.Refuse("upgrade", []string{helm.Image("a.invalid/holdfast:1")}, "delete deployment nfd-node-feature-discovery-master")
	e.Kubectl("delete", "deployment", "nfd-node-feature-discovery-master")
	release.Do("upgrade", helm.Chart, helm.Image("a.invalid/holdfast:1"))
}

func TestInstallingBesideAnotherMasterIsRefused(t *testing.T) {
	e := shared.Use(t)
	helm.Release{T: t, Env: e, Name: "nfd"}.Do("install", helm.NFDStandIn)
	release, elsewhere := helm.Release{T: t, Env: e, Name: "holdfast"}, "--namespace="+e.CreateNamespace()
	release.Refuse("install", []string{elsewhere, "--set=master.instance=blue"}, "the release nfd in "+e.Namespace, "uninstall hook")

	helm.Release{T: t, Env: e, Name: "nfd"}.Do("upgrade", helm.Chart, helm.Image("a.invalid/holdfast:1"))
	release.Refuse("install", []string{elsewhere}, "of its own")
	release.Refuse("install", []string{"--set=master.instance=blue"}, "of its own")
	release.Do("install", helm.Chart, elsewhere, "--set=master.instance=blue")
}

func TestAReleaseThatIsMoreThanNFDIsNotReplaced(t *testing.T) {
	e := shared.Use(t)
	release := helm.Release{T: t, Env: e, Name: "operator"}
	release.Do("install", helm.NFDStandIn)
	e.CreateDaemonSet("driver", func(set *appsv1.DaemonSet) {
		set.Annotations = map[string]string{"meta.helm.sh/release-name": release.Name, "meta.helm.sh/release-namespace": e.Namespace}
	})
	release.Refuse("upgrade", []string{helm.Image("a.invalid/holdfast:1")}, "would be deleted: driver", "swap NFD's image")
}
