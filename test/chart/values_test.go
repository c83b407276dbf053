package chart

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

func TestNamesAreNFDsUnlessTheReleaseIsCalledAfterHoldfast(t *testing.T) {
	e := shared.Use(t)
	for _, c := range []struct{ release, values, fullname, name string }{
		{"holdfast", "", "holdfast", "holdfast"},
		{"nfd", "", "nfd-node-feature-discovery", "node-feature-discovery"},
		{"node-feature-discovery", "", "node-feature-discovery", "node-feature-discovery"},
		{"a", "nameOverride: b", "a-b", "b"},
		{"a", "fullnameOverride: c", "c", "node-feature-discovery"},
	} {
		r := render(helm.Release{T: t, Env: e, Name: c.release}, helm.Chart, helm.Values(t, c.values))
		for _, role := range []string{"master", "worker", "gc"} {
			want := map[string]string{"app.kubernetes.io/name": c.name, "app.kubernetes.io/instance": c.release, "role": role}
			if diff := cmp.Diff(want, r.pod(c.fullname, role).Labels); diff != "" {
				t.Errorf("%+v: %s", c, diff)
			}
		}
	}
}

func TestOwnershipPolicyGivesTheFlagAndOnlyItsRights(t *testing.T) {
	release := helm.Release{T: t, Env: shared.Use(t), Name: "holdfast"}
	for values, want := range map[string]string{
		"{}":                     "none: nodefeatures featuresets",
		"{ownerRefs: []}":        "none: nodefeatures featuresets",
		"{ownerRefs: [none]}":    "none: nodefeatures featuresets",
		"{ownerRefs: pod}":       "pod: nodefeatures featuresets pods",
		"{ownerRefs: node}":      "node: nodefeatures featuresets nodes",
		"{ownerRefs: [pod, ds]}": "pod,daemonset: nodefeatures featuresets pods daemonsets",
	} {
		r := render(release, helm.Chart, helm.Values(t, "worker: "+values))
		rules := decode[rbacv1.Role](r, "Role/holdfast-worker").Rules
		if r.has("ClusterRole/holdfast-worker") {
			rules = append(rules, decode[rbacv1.ClusterRole](r, "ClusterRole/holdfast-worker").Rules...)
		}
		got := strings.TrimPrefix(r.pod("holdfast", "worker").Spec.Containers[0].Args[2], "-owner-refs=") + ":"
		for _, rule := range rules {
			got += " " + rule.Resources[0]
		}
		if got != want {
			t.Errorf("worker: %s gives %q, want %q", values, got, want)
		}
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	release := helm.Release{T: t, Env: shared.Use(t), Name: "holdfast"}
	for values, texts := range map[string][]string{
		"worker: {ownerRefs: deployment}":                       {"ownerRefs", "daemonset"},
		"worker: {ownerRefs: [pods]}":                           {"ownerRefs", "daemonset"},
		"worker: {ownerRefs: [none, pod]}":                      {"ownerRefs"},
		"worker: {config: text}":                                {"config"},
		"featureGates: {NodeFeatureGroups: true}":               {"NodeFeatureGroups"},
		`postDeleteCleanup: "false"`:                            {"postDeleteCleanup"},
		"image: {repository: a.invalid/node-feature-discovery}": {"is NFD's", "--set image.repository="},
		"topologyUpdater: {kubeletStateDir: var/lib}":           {"kubeletStateDir"},
	} {
		release.Refuse("template", []string{helm.Values(t, values)}, texts...)
	}
}

func TestTolerations(t *testing.T) {
	release := helm.Release{T: t, Env: shared.Use(t), Name: "holdfast"}
	tolerates := func(r rendering, role, key string) bool {
		return slices.ContainsFunc(r.pod("holdfast", role).Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && t.Operator == corev1.TolerationOpExists && t.Effect == ""
		})
	}
	if !tolerates(render(release, helm.Chart), "worker", "any") {
		t.Error("by default the worker does not tolerate every taint")
	}
	for _, setting := range []string{
		"config: {startupTaint: a.org/new}", "config: {StartupTaint: a.org/new}", "extraArgs: [-startup-taint=a.org/new]",
		"extraArgs: [--startup-taint, a.org/new], config: {startupTaint: old}", `extraArgs: ['-options={"startupTaint": "a.org/new"}']`,
	} {
		r := render(release, helm.Chart, helm.Values(t, "worker: {tolerations: [{key: own}]}\nmaster: {tolerations: [], "+setting+"}"))
		if !tolerates(r, "worker", "a.org/new") || !tolerates(r, "master", "a.org/new") || tolerates(r, "worker", "any") {
			t.Errorf("with %s, the worker has %v and the master %v", setting,
				r.pod("holdfast", "worker").Spec.Tolerations, r.pod("holdfast", "master").Spec.Tolerations)
		}
	}
}

func TestMasterValuesBecomeFlags(t *testing.T) {
	r := render(helm.Release{T: t, Env: shared.Use(t), Name: "holdfast"}, helm.Chart, helm.Values(t, `
featureGates: {NodeFeatureGroupAPI: true, NodeFeatureAPI: true}
master: {port: 9000, instance: blue, extraLabelNs: [a.org, b.org], denyLabelNs: ["*"], enableTaints: true,
  resyncPeriod: 2h, nfdApiParallelism: 20, extraArgs: [-v, 2]}`))
	want := []string{
		"master", "-port=9000", "-enable-leader-election", "-instance=blue", "-extra-label-ns=a.org,b.org", "-deny-label-ns=*",
		"-enable-taints", "-resync-period=2h", "-nfd-api-parallelism=20", "-feature-gates=NodeFeatureGroupAPI=true", "-v", "2",
	}
	if diff := cmp.Diff(want, r.pod("holdfast", "master").Spec.Containers[0].Args); diff != "" {
		t.Error(diff)
	}
}

func TestAsASubchart(t *testing.T) {
	e := shared.Use(t)
	for _, alias := range []string{"holdfast", "node-feature-discovery"} {
		parent := t.TempDir()
		e.Must(os.CopyFS(filepath.Join(parent, "charts", "holdfast"), os.DirFS(e.Path(helm.Chart))))
		e.Must(os.WriteFile(filepath.Join(parent, "Chart.yaml"), []byte("{apiVersion: v2, name: operator, version: 1.0.0, dependencies: "+
			"[{name: holdfast, version: '*', alias: "+alias+", condition: "+alias+".enabled}]}"), 0o600))
		r := render(helm.Release{T: t, Env: e, Name: "gpu"}, parent, helm.Values(t,
			"global: {imagePullSecrets: [{name: key}]}\n"+alias+": {enabled: true, priorityClassName: high}"))
		spec := r.pod("gpu-node-feature-discovery", "worker").Spec
		if spec.PriorityClassName != "high" || !slices.Equal(spec.ImagePullSecrets, []corev1.LocalObjectReference{{Name: "key"}}) {
			t.Errorf("as %s: the worker has priority %q and secrets %v", alias, spec.PriorityClassName, spec.ImagePullSecrets)
		}
	}
}
