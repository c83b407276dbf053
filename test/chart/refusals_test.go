package chart

import (
	"testing"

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
		{[]string{image, keep, "--set=nameOverride=other"}, []string{"nameOverride=node-feature-discovery"}},
		{[]string{image, keep, "--set=worker.enable=false"}, []string{"worker.enable=true"}},
		{[]string{image, keep, "--set=worker.ownerRefs=pod"}, []string{"rollback", "worker.ownerRefs=none"}},
	} {
		release.Refuse("upgrade", c.args, c.texts...)
	}
	for _, args := range [][]string{
		{image, keep},
		{image, keep, "--set=master.config.removalGrace=1h,worker.config.core.sleepInterval=5m"},
		{image, "--reuse-values", "--set=postDeleteCleanup=false"},
		{image, "--set=migration.force=true"},
	} {
		release.Do("upgrade", helm.Chart, append(args, "--dry-run=server")...)
	}

	release.Do("upgrade", helm.Chart, image, "--reuse-values", "--set=postDeleteCleanup=false")
	// From here on, changing things is the owner's business.
	release.Do("upgrade", helm.Chart, "--reuse-values", "--set=postDeleteCleanup=true,worker.ownerRefs=pod,worker.config=null")
}

func TestReportsThatGoWithTheirPodsNeedNFDsMasterStopped(t *testing.T) {
	e := shared.Use(t)
	release := helm.Release{T: t, Env: e, Name: "nfd"}
	release.Do("install", helm.NFDStandIn, "--set=worker.ownerRefs={pod}")
	release.Refuse("upgrade", []string{helm.Image("holdfast:1")}, "delete deployment nfd-node-feature-discovery-master")
	e.Kubectl("delete", "deployment", "nfd-node-feature-discovery-master")
	release.Do("upgrade", helm.Chart, helm.Image("holdfast:1"))
}

func TestInstallingBesideAnotherMasterIsRefused(t *testing.T) {
	e := shared.Use(t)
	helm.Release{T: t, Env: e, Name: "nfd"}.Do("install", helm.NFDStandIn)
	release, elsewhere := helm.Release{T: t, Env: e, Name: "holdfast"}, "--namespace="+e.CreateNamespace()
	release.Refuse("install", []string{elsewhere}, "helm upgrade nfd -n "+e.Namespace, "uninstall hook")
	release.Do("install", helm.Chart, elsewhere, "--set=master.instance=blue")
}
