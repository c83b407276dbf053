package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// command is a call of the command line. Each plan changes every node, and so looks for workloads too.
type command struct{ name, args, stdin string }

func commands() []command {
	rule := newRule("all", "kernel.version", "major", "2")
	rule.APIVersion, rule.Kind = cluster.NodeFeatureRules.GroupVersion().String(), "NodeFeatureRule"
	edited, _ := json.Marshal(rule)
	return []command{
		{"status", "status", ""},
		{"inventory", "inventory", ""},
		{"plan, of a rule", "plan -f -", string(edited)},
		{"plan -delete", "plan -delete -f -", string(edited)},
		{"plan, of a worker config", "plan -f -", "sources: {pci: {deviceLabelFields: [class, vendor, device]}}"},
		{"release -all -dry-run", "release -all -dry-run", ""},
		{"explain", "explain " + nodeName(0), ""},
		{"features -node", "features -node " + nodeName(0), ""},
		{"rule test -node", "rule test -f - -node " + nodeName(0), string(edited)},
	}
}

func (c command) time() measure   { return measure{"`" + c.name + "`", "s"} }
func (c command) memory() measure { return measure{"`" + c.name + "`, peak memory", "MiB"} }

func commandMeasures() (all []measure) {
	for _, c := range commands() {
		all = append(all, c.time(), c.memory())
	}
	return all
}

func (t *trial) commands() {
	defer t.progress.show("Commands", len(commands()), nil)()
	as := t.identity("person")
	for _, c := range commands() {
		cmd := exec.CommandContext(t.e.Ctx, t.e.Binary(), strings.Fields(c.args)...)
		cmd.Env, cmd.Stdin = append(os.Environ(), "KUBECONFIG="+as.Kubeconfig), strings.NewReader(c.stdin)
		var output strings.Builder
		cmd.Stdout, cmd.Stderr = &output, &output
		began := time.Now()
		t.e.Must(cmd.Start())
		peak := make(chan float64)
		go func() { peak <- peakOf(cmd.Process.Pid) }()
		err := cmd.Wait()
		t.column.values[c.time()], t.column.values[c.memory()] = time.Since(began).Seconds(), <-peak
		// Higher codes say what a command found.
		if code := cmd.ProcessState.ExitCode(); code != 0 && code < 3 {
			t.e.Must(fmt.Errorf("%s: %w\n%s", c.args, err, &output))
		}
	}
}

// peakOf follows a process until it ends. The peak that wait reports would count this program's memory at the fork.
func peakOf(pid int) (peak float64) {
	for {
		size, err := memoryOf(pid, "VmHWM")
		if err != nil {
			return peak
		}
		peak = size
		time.Sleep(10 * time.Millisecond)
	}
}
