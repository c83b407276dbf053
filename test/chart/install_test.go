package chart

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

func TestEveryOptionInstalls(t *testing.T) {
	e := shared.Use(t)
	helm.InstallMonitoringCRDs(e)
	notes := helm.Release{T: t, Env: e, Name: "holdfast"}.Do("install", helm.Chart, helm.Values(t, `
prometheus: {enable: true, alerts: true, dashboard: true, labels: {release: monitoring}}
master: {replicaCount: 2, podDisruptionBudget: {enable: true}, networkPolicy: {enabled: true}, revisionHistoryLimit: 0, hostUsers: false}
gc: {podDisruptionBudget: {enable: true, maxUnavailable: 1}, networkPolicy: {enabled: true}}
worker: {networkPolicy: {enabled: true}, mountUsrSrc: true, extraEnvs: [{name: A, value: b}], initContainers: [{name: first, image: a}]}`))
	if strings.Contains(notes, "no effect") {
		t.Errorf("the notes call a key of the chart unknown:\n%s", notes)
	}
	mustSay(t, notes, "Uninstalling keeps the labels", "holdfast cleanup -namespace "+e.Namespace)
	mustSay(t, e.Kubectl("get", "pdb,networkpolicies,podmonitors,prometheusrules,configmaps", "-o", "name").Stdout,
		"policy/holdfast-master\n", "policy/holdfast-gc\n", "holdfast-master-network-policy", "holdfast-worker-network-policy",
		"holdfast-gc-network-policy", "podmonitor.", "prometheusrule.", "holdfast-dashboard")
	mustSay(t, e.Kubectl("get", "prometheusrules", "-l", "release=monitoring", "-o", "yaml").Stdout, "holdfast_master_failing_nodes")
}

func TestNotesNameWhatHasNoEffect(t *testing.T) {
	notes := helm.Release{T: t, Env: shared.Use(t), Name: "holdfast"}.Do("install", helm.Chart, "--dry-run=client", helm.Values(t, `
enableNodeFeatureApi: true
featureGates: {NodeFeatureAPI: true}
master: {crdController: null, metricsPort: 8081, livenessProbe: {grpc: {port: 8082}}}
worker: {tolerationss: [], config: {core: {ownerRefs: [node]}}}`))
	_, notes, _ = strings.Cut(notes, "NOTES:")
	mustSay(t, notes, "enableNodeFeatureApi", "featureGates.NodeFeatureAPI", "master.metricsPort", "worker.tolerationss", "core.ownerRefs has no effect")
}

func TestMasterAndGCMeetTheRestrictedPodSecurityStandard(t *testing.T) {
	e := shared.Use(t)
	e.Kubectl("label", "namespace", e.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	e.CreateNode("a")
	release := helm.Release{T: t, Env: e, Name: "holdfast"}
	release.Do("install", helm.Chart, "--set=worker.enable=false")
	if result := e.Kubectl("rollout", "status", "deployment", "--timeout=60s"); result.ExitCode != 0 {
		t.Fatal(result.Stderr, e.Kubectl("get", "events").Stdout)
	}
}

func TestManifestsApply(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	for _, args := range [][]string{
		{"apply", "-k", e.Path("deployments/manifests")},
		{"rollout", "status", "--namespace=holdfast", "deployment,daemonset", "--timeout=60s"},
	} {
		if result := e.Kubectl(args...); result.ExitCode != 0 {
			t.Fatalf("kubectl %v: %s", args, result.Stderr)
		}
	}
}

// vendorValues are the keys that those files set.
type vendorValues struct {
	PriorityClassName  string
	Master, Worker, GC struct {
		Config         map[string]any
		Annotations    map[string]string
		Tolerations    []corev1.Toleration
		Affinity       *corev1.Affinity
		ServiceAccount struct{ Name string }
	}
}

func TestVendorValuesMeanWhatTheyMeantToNFD(t *testing.T) {
	const name = "node-feature-discovery"
	e := shared.Use(t)
	for _, file := range helm.VendorFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			e.Must(err)
			var values vendorValues
			e.Must(yaml.Unmarshal(text, &values))
			release := helm.Release{T: t, Env: e.With(t), Name: name}
			if strings.Contains(string(text), "repository: ") {
				release.Refuse("template", []string{"--values", file}, "--set image.repository=")
			}
			r := render(release, helm.Chart, "--values", file, helm.Image("holdfast:1"))
			got := values
			master, worker := r.pod(name, "master"), r.pod(name, "worker")
			got.PriorityClassName = worker.Spec.PriorityClassName
			replaceIfSet(&got.Master.Affinity, master.Spec.Affinity)
			replaceIfSet(&got.Master.Tolerations, master.Spec.Tolerations)
			replaceIfSet(&got.Worker.Tolerations, worker.Spec.Tolerations)
			delete(worker.Annotations, "checksum/config")
			replaceIfSet(&got.Worker.Annotations, worker.Annotations)
			replaceIfSet(&got.Master.Config, configOf(r, name, "master"))
			replaceIfSet(&got.Worker.Config, configOf(r, name, "worker"))
			replaceIfSet(&got.Master.ServiceAccount.Name, master.Spec.ServiceAccountName)
			replaceIfSet(&got.Worker.ServiceAccount.Name, worker.Spec.ServiceAccountName)
			replaceIfSet(&got.GC.ServiceAccount.Name, r.pod(name, "gc").Spec.ServiceAccountName)
			if diff := cmp.Diff(values, got); diff != "" {
				t.Errorf("-values +rendered:\n%s", diff)
			}
		})
	}
}

func replaceIfSet[T any](field *T, rendered T) {
	if !cmp.Equal(*field, *new(T)) {
		*field = rendered
	}
}

func configOf(r rendering, fullname, role string) (config map[string]any) {
	text := decode[corev1.ConfigMap](r, "ConfigMap/"+fullname+"-"+role+"-conf").Data["nfd-"+role+".conf"]
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		r.t.Fatal(err)
	}
	return config
}

func TestSharingIsOnOnlyForANewInstall(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	release, image := helm.Release{T: t, Env: e, Name: "nfd"}, helm.Image("a.invalid/holdfast:1")
	for _, step := range []struct {
		command, chart string
		args           []string
		shares         bool
	}{
		{"install", helm.Chart, nil, true},
		{"upgrade", helm.Chart, []string{image}, true},
		{"uninstall", "", nil, false},
		{"install", helm.NFDStandIn, nil, false},
		{"upgrade", helm.Chart, []string{image}, false},
		{"upgrade", helm.Chart, []string{image}, false},
		{"upgrade", helm.Chart, []string{image, "--set=worker.shareFeatures=true"}, true},
	} {
		release.Do(step.command, step.chart, step.args...)
		e.Kubectl("rollout", "status", "deployment,daemonset", "--timeout=60s")
		if got := strings.Contains(e.Kubectl("get", "daemonsets", "-o", "yaml").Stdout, "-share-features"); got != step.shares {
			t.Fatalf("after %+v, sharing is %t", step, got)
		}
	}
	if forced := (helm.Release{T: t, Env: e, Name: "holdfast"}).Do("template", helm.Chart, "--set=migration.force=true"); strings.Contains(forced, "-share-features") {
		t.Error("an install that is forced in beside NFD shares")
	}
	for name, want := range map[string]bool{"holdfast": true, "nfd": false} {
		if got := strings.Contains(helm.Release{T: t, Env: e, Name: name}.Do("template", helm.Chart), "-share-features"); got != want {
			t.Errorf("with no cluster, sharing for the release %s is %t", name, got)
		}
	}
}
