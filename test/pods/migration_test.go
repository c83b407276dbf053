package pods

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

const nfdFullname = "nfd-node-feature-discovery"

// nfdSite is a site that NFD has labelled, with NFD's CRDs.
type nfdSite struct {
	*site
	chart, image string
	assertKept   func()
}

// newNFDSite installs the NFD that HOLDFAST_NFD_CHART (a folder) and HOLDFAST_NFD_IMAGE (an archive) name.
func newNFDSite(t *testing.T, args ...string) nfdSite {
	chart, archive := os.Getenv("HOLDFAST_NFD_CHART"), os.Getenv("HOLDFAST_NFD_IMAGE")
	if chart == "" || archive == "" {
		t.Skip("set HOLDFAST_NFD_CHART to the absolute path of NFD's chart, and HOLDFAST_NFD_IMAGE to that of an archive of its image")
	}
	s := nfdSite{site: newSite(t, "nfd"), chart: chart}
	s.image = s.Env.LoadImage(archive)
	s.kubectl("replace", "-f", chart+"/crds")
	if rules := s.Env.Path("../shared/rule-cases/vendor-rules.json"); exists(rules) {
		s.kubectl("apply", "-f", rules)
	}
	s.change("install", chart, slices.Concat(args, []string{s.values, helm.Image(s.image), "--set=image.pullPolicy=Never"})...)
	s.assertKept = s.labelled()
	return s
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// expect checks that Holdfast, or else NFD, is at work, and that no label has been missing.
func (s nfdSite) expect(holdfast bool) {
	s.T.Helper()
	s.proveWorking()
	if s.runsHoldfast() != holdfast {
		s.T.Fatalf("the report is by the wrong worker: Holdfast's is wanted: %t", holdfast)
	}
	if holdfast {
		s.node.WaitFor("a record and no hold", func(node *corev1.Node) error {
			return errors.Join(cluster.HasAnnotation(originsKey)(node), cluster.LacksAnnotation(nfd.AnnotationNs+"/holds")(node))
		})
	}
	s.assertKept()
}

// expectMissingRightsNamed waits until the master and the worker have said what they lack.
func (s *site) expectMissingRightsNamed() {
	s.T.Helper()
	for role, resources := range map[string][]string{"master": {"nodes", "customresourcedefinitions"}, "worker": {"nodefeatures"}} {
		s.Env.Eventually("the "+role+" to name its missing rights", func() error {
			pods := s.pods("role=" + role)
			if len(pods) != 1 || pods[0].Status.Phase != corev1.PodRunning {
				return errors.New("it is not running")
			}
			log := s.Env.PodLog(pods[0].Namespace, pods[0].Name)
			for _, resource := range resources {
				if !regexp.MustCompile(`nfd-chart-rights.yaml.*cannot (list|watch) resource \\"` + resource).MatchString(log) {
					return errors.New(log)
				}
			}
			return nil
		})
	}
}

func (s *site) applyExtraRights() {
	s.T.Helper()
	manifest, err := os.ReadFile(s.Env.Path("deployments/nfd-chart-rights.yaml"))
	s.Env.Must(err)
	names := map[string]string{
		"NAMESPACE": s.Env.Namespace, "MASTER_ACCOUNT": nfdFullname, "WORKER_ACCOUNT": nfdFullname + "-worker", "TOPOLOGY_ACCOUNT": nfdFullname + "-topology-updater",
	}
	s.Env.Apply(os.Expand(string(manifest), func(name string) string { return names[name] }))
}

func TestUpgradeFromNFDInPlace(t *testing.T) {
	for name, args := range map[string][]string{
		"reset-then-reuse": {"--reset-then-reuse-values"},
		"reuse":            {"--reuse-values", "--set=postDeleteCleanup=false"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newNFDSite(t)
			image := helm.Image(s.Env.Image())
			s.Refuse("upgrade", []string{"--reuse-values"}, "is NFD's")
			s.Refuse("upgrade", []string{"--reuse-values", image}, "postDeleteCleanup=false")
			s.Refuse("upgrade", []string{image}, "--reset-then-reuse-values")

			s.change("upgrade", helm.Chart, append(args, image)...)
			s.expect(true)
			s.change("rollback", "")
			s.expect(false)
			s.change("upgrade", helm.Chart, append(args, image)...)
			s.expect(true)

			s.kubectl("apply", "--server-side", "--force-conflicts", "-f", s.Env.Path(helm.Chart+"/crds"))
			for _, share := range []bool{true, false} {
				s.change("upgrade", helm.Chart, "--reuse-values", fmt.Sprint("--set=worker.shareFeatures=", share))
				s.waitForSharing(share)
			}
			s.change("rollback", "", "1")
			s.expect(false)
		})
	}
}

func TestOnlyTheImageSwappedUnderNFDsChart(t *testing.T) {
	s := newNFDSite(t)
	s.change("upgrade", s.chart, "--reuse-values", helm.Image(s.Env.Image()), "--set=postDeleteCleanup=false")
	s.expectMissingRightsNamed()
	s.assertKept()
	s.applyExtraRights()
	s.expect(true)

	s.change("upgrade", s.chart, "--reuse-values", helm.Image(s.image))
	s.expect(false)
}

func TestBackToNFDFromAFreshInstall(t *testing.T) {
	s := newNFDSite(t, "--set=postDeleteCleanup=false")
	s.kubectl("delete", "deployment", nfdFullname+"-master", "--cascade=foreground")
	s.uninstall()
	s.Name = "holdfast"
	s.change("install", helm.Chart, s.values, helm.Image(s.Env.Image()), "--skip-crds")
	s.expect(true)
	s.waitForSharing(true)

	s.change("upgrade", helm.Chart, "--reuse-values", "--set=worker.shareFeatures=false")
	s.waitForSharing(false)
	s.uninstall()
	s.Name = "nfd"
	s.change("install", s.chart, s.values, helm.Image(s.image), "--set=image.pullPolicy=Never", "--skip-crds")
	s.expect(false)
}

// leaveAsNFDDoes writes the report and the Node as NFD's worker and master would for the site.
func (s *site) leaveAsNFDDoes() {
	e := s.Env
	set, err := e.Client.AppsV1().DaemonSets(e.Namespace).Get(e.Ctx, nfdFullname+"-worker", metav1.GetOptions{})
	e.Must(err)
	e.Apply(`
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeature
metadata:
  name: ` + cluster.RealNode + `
  labels: {nfd.node.kubernetes.io/node-name: ` + cluster.RealNode + `}
  annotations: {nfd.node.kubernetes.io/worker.version: v0.19.0}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: ` + set.Name + `, uid: ` + string(set.UID) + `, controller: true}]
spec:
  labels: {` + kernelLabel + `: "true"}
  features: {attributes: {kernel.config: {elements: {ACCELERATOR: "y"}}}}`)
	e.UpdateNode(cluster.RealNode, func(node *corev1.Node) {
		node.Labels[kernelLabel], node.Labels[ruleLabel] = "true", "true"
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, nfd.FeatureLabelsAnnotation, "kernel-config.ACCELERATOR,"+ruleLabel)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, nfd.ExtendedResourceAnnotation, ruleResource)
	})
	e.UpdateNodeStatus(cluster.RealNode, func(node *corev1.Node) { node.Status.Capacity[ruleResource] = resource.MustParse("2") })
}

// TestMigrationFromObjectsInNFDsFormats needs no NFD. Under the stand-in chart, Holdfast's image has only NFD's rights.
func TestMigrationFromObjectsInNFDsFormats(t *testing.T) {
	s := nfdSite{site: newSite(t, "nfd")}
	image := helm.Image(s.Env.Image())
	s.change("install", helm.NFDStandIn, s.values, image)
	s.leaveAsNFDDoes()
	s.assertKept = s.labelled()
	s.expectMissingRightsNamed()

	s.change("upgrade", helm.Chart, "--reuse-values", "--set=postDeleteCleanup=false")
	s.expect(true)
	// All that NFD's master needs is there: every label is tracked, and the kernel config is in the report.
	tracked := strings.Split(s.Env.Node(cluster.RealNode).Annotations[nfd.FeatureLabelsAnnotation], ",")
	config := s.Env.NodeFeature(cluster.RealNode).Spec.Features.Attributes["kernel.config"].Elements
	if !slices.Contains(tracked, ruleLabel) || config["ACCELERATOR"] != "y" {
		t.Errorf("NFD could not take over: it would find the labels %v and the kernel config %v", tracked, config)
	}

	s.change("rollback", "")
	s.expectMissingRightsNamed()
	s.assertKept()
	s.applyExtraRights()
	s.expect(true)
}
