package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/master"
)

func TestLongFlagsTakeOneDashOrTwo(t *testing.T) {
	for given, want := range map[string]string{
		"worker|-oneshot|--port|1|-v=2":         "worker|--oneshot|--port|1|--v=2",
		"worker|-label-sources|-cpu|-oneshot":   "worker|--label-sources|-cpu|--oneshot",
		"worker|-owner-refs||-no-publish=false": "worker|--owner-refs||--no-publish=false",
		"master||-prune|":                       "master|--prune",
		"labels|-o|json|-host-root=/x":          "labels|-o|json|--host-root=/x",
		"labels|-ojson|-h":                      "labels|-ojson|-h",
		"labels|-owner-ref":                     "labels|--owner-ref",
		"-version":                              "--version",
	} {
		if got := strings.Join(withTwoDashes(newProgram("holdfast"), strings.Split(given, "|")), "|"); got != want {
			t.Errorf("%s became %s, want %s", given, got, want)
		}
	}
}

func TestStartUp(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("NODE_ADDRESS", "")
	malformed := filepath.Join(t.TempDir(), "bad.conf")
	if err := os.WriteFile(malformed, []byte("core:\n  ownerRefs: [pod, job]\nremovalGrace: 300\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		call string
		code int
		says string
	}{
		{"nfd-worker -version", 0, "nfd-worker devel\n"},
		{"holdfast gc -version", 0, "holdfast devel\n"},
		{"holdfast worker -no-publish -oneshot -feature-gates=NodeFeatureGroupAPI=true -log_file_max_size=1", 0, ""},
		{"nfd-master -prune -no-publish", 0, ""},
		{"nfd-topology-updater -version", 0, "nfd-topology-updater devel\n"},
		{"nfd-topology-updater -sleep-interval=-1s", exitUsage, "cannot be negative"},
		{"nfd-topology-updater -watch-namespace=a,b", exitUsage, "one namespace or *"},
		{"nfd-topology-updater -kubelet-config-uri=file://config.yaml", exitUsage, "file:///PATH"},
		{"nfd-topology-updater -kubelet-config-uri=http://127.0.0.1/configz", exitUsage, "must be https"},
		{"nfd-topology-updater -no-publish", exitFailure, "NODE_ADDRESS is not set"},
		{"nfd-topology-updater -no-publish -kubelet-config-uri=https://127.0.0.1 -kubelet-certificate-authority=" + malformed, exitFailure, "has no certificate"},
		{"holdfast compat validate", exitUsage, "validate"},
		{"nfd-gc extra", exitUsage, "extra"},
		{"holdfast wroker", exitUsage, "worker"},
		{"holdfast worker -owner-refs job", exitUsage, "valid: none, or any of pod, daemonset (ds), node"},
		{"holdfast worker -owner-refs none,pod", exitUsage, "cannot be in a list"},
		{"holdfast master -feature-gates Nope=true", exitUsage, `unknown feature gate "Nope"`},
		{"holdfast master -config /no/such.conf", exitFailure, "/no/such.conf"},
		{"holdfast worker -config /no/such.conf", exitFailure, "/no/such.conf"},
		{"holdfast worker -config " + malformed, exitFailure, "bad.conf:2"},
		{"holdfast master -config " + malformed, exitFailure, `"300" is not a grace period`},
		{"holdfast master", exitFailure, "no cluster is configured"},
	} {
		words := strings.Fields(c.call)
		var output bytes.Buffer
		program := newProgram(words[0])
		program.SetOut(&output)
		program.SetErr(&output)
		if code := execute(t.Context(), program, words[1:]); code != c.code || !strings.Contains(output.String(), c.says) {
			t.Errorf("%s: exit %d with %q, want %d with %q", c.call, code, &output, c.code, c.says)
		}
	}
}

func TestOnlyGivenFlagsWinOverTheConfig(t *testing.T) {
	cmd := newMasterCommand()
	if err := cmd.ParseFlags([]string{"--deny-label-ns=c", "--feature-gates=DisableAutoPrefix=true", "--feature-gates=NodeFeatureGroupAPI=true"}); err != nil {
		t.Fatal(err)
	}
	cfg := master.DefaultConfig()
	if _, err := config.Load(&cfg, config.Sources{Options: "{denyLabelNs: [a, b], nfdApiParallelism: 3, removalGrace: 0}"}); err != nil {
		t.Fatal(err)
	}
	if err := replayFlags(cmd.Flags(), func(flags *pflag.FlagSet) { bindMasterFlags(flags, &cfg) }); err != nil {
		t.Fatal(err)
	}
	want := master.DefaultConfig()
	want.DenyLabelNs, want.NfdAPIParallelism, want.RemovalGrace = []string{"c"}, 3, 0
	want.FeatureGates = master.FeatureGates{DisableAutoPrefix: true, NodeFeatureGroupAPI: true}
	if diff := cmp.Diff(want, cfg); diff != "" {
		t.Error(diff)
	}
}
