package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/test/cluster"
	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

// cliSite is two nodes with a GPU and one without. The chart is installed for the commands to find,
// and processes with the same config stand in for its pods.
type cliSite struct {
	*cluster.Env
	t       *testing.T
	hosts   map[string]host
	daemons map[string][]*cluster.Daemon
	configs map[string]string
	// person has the rights that docs/cli.md lists.
	person *cluster.Identity
}

func newCLISite(t *testing.T, masterConfig, workerConfig string) *cliSite {
	e := shared.Use(t)
	s := &cliSite{Env: e, t: t, hosts: map[string]host{}, daemons: map[string][]*cluster.Daemon{}, configs: map[string]string{"master": masterConfig, "worker": workerConfig}}
	for _, name := range []string{"gpu-1", "gpu-2", "plain"} {
		e.CreateNode(name, cluster.WithBootID(firstBoot))
		s.hosts[name] = newHost(t, e)
		s.hosts[name].write(configFile, "CONFIG_IOMMU=y\n")
	}
	s.hosts["plain"].unplugGPU()
	s.hosts["plain"].plug("0000:02:00.0", "0200", "8086")
	s.person = e.NewIdentity("person", personRights())
	s.install("install")
	s.restart("master")
	s.restart("worker")
	s.settle()
	return s
}

func personRights() cluster.Rights {
	rights := cluster.Rights{}
	for group, resources := range map[string][]string{
		"": {"nodes", "pods", "namespaces"}, nfdGroup: {"nodefeatures", "nodefeaturerules", "nodefeaturegroups"},
		"apps": {"deployments", "daemonsets", "statefulsets", "replicasets"}, "batch": {"jobs", "cronjobs"},
	} {
		for _, resource := range resources {
			rights.Cluster = append(rights.Cluster, cluster.Rule(group, resource, "list"))
		}
	}
	rights.Cluster = append(rights.Cluster, cluster.Rule("", "nodes", "get", "patch"))
	rights.Namespaced = append(rights.Namespaced, cluster.Rule("", "configmaps", "get"), cluster.Rule(ownGroup, "featuresets", "get"))
	return rights
}

func (s *cliSite) install(command string) {
	helm.Release{T: s.t, Env: s.Env, Name: "holdfast"}.Do(command, helm.Chart, helm.Values(s.t, fmt.Sprintf(
		"{featureGates: {NodeFeatureGroupAPI: true}, gc: {enable: false}, master: {config: %s}, worker: {config: %s}}", s.configs["master"], s.configs["worker"])))
}

func (s *cliSite) file(content string) string {
	path := filepath.Join(s.t.TempDir(), "input.yaml")
	s.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s *cliSite) restart(role string) {
	for _, daemon := range s.daemons[role] {
		daemon.Stop()
	}
	config := "-config=" + s.file(s.configs[role])
	if s.daemons[role] = nil; role == "master" {
		s.daemons[role] = append(s.daemons[role], startMaster(s.Env, nil, config, groupsOn))
		return
	}
	for name, h := range s.hosts {
		s.daemons[role] = append(s.daemons[role], s.Start(h.worker(nil, onNode(name), config, "-share-features")))
	}
	for _, daemon := range s.daemons[role] {
		daemon.WaitReady()
	}
}

func (s *cliSite) reconfigure(role, config string) {
	s.configs[role] = config
	s.install("upgrade")
	s.restart(role)
}

// cli runs a command as a person whose kubeconfig names another namespace.
func (s *cliSite) cli(args ...string) cluster.Result {
	return s.Run(cluster.Command{Args: args, As: s.person, Env: []string{"KUBERNETES_NAMESPACE=default"}})
}

// expect checks a command's exit code, and that it says each text. Runs of spaces count as one.
func (s *cliSite) expect(code int, command string, texts ...string) {
	s.t.Helper()
	result := s.cli(strings.Fields(command)...)
	said := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	for _, text := range texts {
		if !strings.Contains(said, text) {
			s.t.Errorf("%s does not say %q:\n%s%s", command, text, result.Stdout, result.Stderr)
		}
	}
	if result.ExitCode != code {
		s.t.Errorf("%s exits with %d, want %d:\n%s%s", command, result.ExitCode, code, result.Stdout, result.Stderr)
	}
}

func askCLI[T any](s *cliSite, args ...string) (answer T, code int) {
	s.t.Helper()
	result := s.cli(append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil {
		s.t.Fatalf("%v: %v\n%s%s", args, err, result.Stdout, result.Stderr)
	}
	return answer, result.ExitCode
}

// settle waits until the master has written what the command line plans, and every report is shared.
func (s *cliSite) settle() (status inspect.Status) {
	s.t.Helper()
	s.Eventually("the master to agree with status", func() error {
		if status, _ = askCLI[inspect.Status](s, "status"); len(status.Behind) > 0 || status.SharedReports != 3-len(status.WithoutReport) || status.Workers != 3 || status.Masters != 1 {
			return fmt.Errorf("it says %+v", status)
		}
		return nil
	})
	return status
}

func ruleManifest(name string, rules ...string) string {
	return fmt.Sprintf("apiVersion: %s/v1alpha1\nkind: NodeFeatureRule\nmetadata: {name: %s}\nspec: {rules: [{%s}]}\n", nfdGroup, name, strings.Join(rules, "}, {"))
}

const onGPU = `matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: ["10de"]}, class: {op: In, value: ["0302"]}}}]`
