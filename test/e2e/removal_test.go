package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const releaseAnnotation = "nfd.node.kubernetes.io/release"

// flagsAndConfig runs a test with the master's settings as flags, and again with the same in a config file.
func flagsAndConfig(t *testing.T, flags []string, config string, test func(t *testing.T, args []string)) {
	t.Run("flags", func(t *testing.T) { test(t, flags) })
	t.Run("config", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "master.conf")
		if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		test(t, []string{"-config", path})
	})
}

func TestARealRemovalLandsWhileOtherKeysAreHeld(t *testing.T) {
	// With no grace that could end, whatever goes has gone at once.
	s := newSite(t, "none", "-removal-grace=never")
	applyRules(s.e, "broken", siteRule("broken", ""))
	applyRules(s.e, "edited", siteRule("edited", ""))
	s.machine.write(featureFiles+"vanishing", "vanishing\n")
	held := plusLabels(ruleOutputs("broken", "spare", "vendor"), fromVendor().Labels, labels{prefix + "vanishing": "true"})
	before := s.node.WaitFor("the further keys", all(held.Check, ruleOutputs("edited").Check))

	applyRules(s.e, "broken", siteRule("broken", when("pci.device", "vendor", `InRegexp, value: ["("]`)))
	deleteRules(s.e, "spare")
	s.e.DeleteNodeFeature("vendor-a")
	s.machine.remove(featureFiles + "vanishing")
	reasons := []string{"RuleFailed", "RuleDeleted", "NodeFeatureDeleted", "FeatureFileVanished"}
	s.awaitHold(reasons...)

	s.run("device unplugged", func() {
		s.machine.unplugGPU()
		s.node.WaitFor("the GPU's keys to go", hasNoneOf(fromGPU()))
	})
	s.run("rule edited", func() {
		applyRules(s.e, "edited", siteRule("edited", when("kernel.version", "major", `In, value: ["2"]`)))
		s.node.WaitFor("the rule's keys to go", hasNoneOf(ruleOutputs("edited")))
	})
	s.run("file edited", func() {
		s.machine.write(siteFile, "rack=moved\n")
		s.node.WaitFor("the edit", all(hasNoneOf(ruleOutputs("file")), cluster.LacksLabel(driverLabel), has(labels{rackLabel: "moved"})))
	})
	s.node.AssertKept(before, held)

	s.run("holds and removals show", func() {
		for _, reason := range reasons {
			s.expectHoldShown(reason)
		}
		// The GPU's label, the driver's, and four keys from each of four rules.
		waitForMetric(s.e, s.master, 18, "holdfast_master_removals_total", `reason="InputChanged"`)
		waitForMetric(s.e, s.master, 2, "holdfast_master_report_to_label_seconds_count")
	})
	s.run("holds that end no longer show", func() {
		s.e.UpdateNode("a", func(node *corev1.Node) { node.Annotations[releaseAnnotation] = "*" })
		s.node.WaitFor("the release", all(hasNoneOf(held), cluster.LacksAnnotation(holds)))
		s.e.Eventually("the metrics to follow", func() error {
			metrics := s.master.Metrics()
			for _, name := range []string{"holdfast_master_held_nodes", "holdfast_master_held_keys", "holdfast_master_oldest_hold_seconds"} {
				if sum, _ := metrics.Sum(name); sum != 0 {
					return fmt.Errorf("%s is %v", name, sum)
				}
			}
			return nil
		})
	})
}

// expectHoldShown looks for a hold on the Node, among its Events and in the metrics.
func (s *site) expectHoldShown(reason string) {
	s.awaitHold(reason)
	uid := string(s.e.Node("a").UID)
	s.e.Eventually("an Event about "+reason, func() error {
		events := eventsOn(s.e, uid, "Held")
		for _, event := range events {
			if event.Type == corev1.EventTypeWarning && strings.Contains(event.Message, reason) {
				return nil
			}
		}
		return fmt.Errorf("there is none among %d", len(events))
	})
	for _, name := range []string{"holdfast_master_held_nodes", "holdfast_master_held_keys", "holdfast_master_oldest_hold_seconds"} {
		waitForMetric(s.e, s.master, 1, name, fmt.Sprintf("reason=%q", reason))
	}
}

func TestProtectedKeysWaitForTheirRelease(t *testing.T) {
	flags := []string{"-removal-grace=0", "-protected-labels", "example.com/hard*," + driverLabel + "," + fabricLabel}
	config := fmt.Sprintf("removalGrace: 0\nprotectedLabels: [example.com/hard*, %s, %s]\n", driverLabel, fabricLabel)
	flagsAndConfig(t, flags, config, func(t *testing.T, args []string) {
		s := newSite(t, "none", args...)
		before := s.node.Latest()
		release := func(keys string, outcome cluster.Condition) {
			s.e.UpdateNode("a", func(node *corev1.Node) { node.Annotations[releaseAnnotation] = keys })
			s.node.WaitFor("the release of "+keys, all(outcome, cluster.LacksAnnotation(releaseAnnotation)))
		}

		s.machine.unplugGPU()
		s.machine.write(siteFile, "driver=560\nrack=moved\n")
		s.e.DeleteNodeFeature("vendor-a")
		s.node.WaitFor("the unprotected keys to follow",
			all(cluster.LacksLabel(gpuLabel), has(labels{rackLabel: "moved"}), hasNoneOf(ruleOutputs("vendor"))))
		s.master.Kill()
		s.startMaster()
		s.awaitMaster()
		s.expectHoldShown("Protected")
		s.node.AssertKept(before, cluster.Values{Labels: labels{driverLabel: "550"}})

		release("driver", has(labels{driverLabel: "560"}))
		s.node.AssertKept(before, plusLabels(ruleOutputs("hardware"), labels{fabricLabel: "a"}))
		release("example.com/hardware,"+fabricLabel,
			all(hasNoneOf(ruleOutputs("hardware")), cluster.LacksLabel(fabricLabel), cluster.LacksAnnotation(holds)))
		waitForMetric(s.e, s.master, 5, "holdfast_master_removals_total", `reason="Released"`)
	})
}
