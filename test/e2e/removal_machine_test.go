package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const otherMachineUUID = "bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb"

// awaitNextSecond makes what follows later than what came before, even to timestamps that count whole seconds.
func (s *site) awaitNextSecond() {
	letTimePass(s.e, time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
}

// bootOtherMachine starts a worker on a machine that has just booted, with another GPU and no feature file of the site's.
func (s *site) bootOtherMachine(t *testing.T) {
	s.machine = newHost(t, s.e)
	s.machine.unplugGPU()
	s.machine.plug("0000:02:00.0", "0302", "1002")
	s.machine.write("proc/sys/kernel/random/boot_id", secondBoot+"\n")
	s.machine.write("proc/stat", fmt.Sprintln("btime", time.Now().Unix()))
	s.startWorker()
	s.node.WaitFor("the new machine's label", cluster.HasLabel(prefix+"pci-0302_1002.present"))
}

func nothingOfTheOldMachine() cluster.Condition {
	return all(hasNoneOf(fromGPU()), hasNoneOf(fromSiteFile()), hasNoneOf(fromVendor()), cluster.LacksAnnotation(holds))
}

// expectVendorToCountAgain has the third party write for the new machine.
func (s *site) expectVendorToCountAgain() {
	report(s.e, "vendor-a", "a", labels{fabricLabel: "new"})
	s.node.WaitFor("the third party's new label", has(labels{fabricLabel: "new"}))
}

func TestAReportFromAnotherBootAddsAndRemovesNothing(t *testing.T) {
	s := newSite(t, "none", "-removal-grace=0")
	before := s.node.Latest()
	s.e.UpdateNodeStatus("a", func(node *corev1.Node) { node.Status.NodeInfo.BootID = secondBoot })
	s.expectHoldShown("ReportFromOtherBoot")

	s.machine.unplugGPU()
	s.machine.write(featureFiles+"late", "late\n")
	waitForReport(s.e, "the new label is reported", reportsLabel("late", true))
	s.awaitMaster()
	s.node.AssertAlways(before, all(siteValues().Check, cluster.LacksLabel(prefix+"late")))

	s.worker.Stop()
	s.machine.write("proc/sys/kernel/random/boot_id", secondBoot+"\n")
	s.startWorker()
	s.node.WaitFor("this boot's report", all(cluster.HasLabel(prefix+"late"), hasNoneOf(fromGPU()), cluster.LacksAnnotation(holds)))
	s.node.AssertAlways(before, all(fromSiteFile().Check, fromVendor().Check))
}

func TestANodeRebuiltWithOtherHardwareGetsNoOldKey(t *testing.T) {
	s := newSite(t, "none")
	s.worker.Stop()
	s.e.DeleteNode("a")
	s.awaitNextSecond()
	gone := s.node.Latest()
	uid := s.e.CreateNode("a", cluster.WithBootID(secondBoot), cluster.WithSystemUUID(otherMachineUUID)).UID
	rebuilt := s.node.WaitForSince(gone, "the new Node", cluster.HasLabel(corev1.LabelHostname))
	s.awaitMaster()
	s.node.AssertAlways(rebuilt, nothingOfTheOldMachine())
	waitForEvent(s.e, string(uid), "ReportIgnored")

	s.bootOtherMachine(t)
	s.master.Kill()
	s.startMaster()
	s.awaitMaster()
	s.node.AssertAlways(rebuilt, nothingOfTheOldMachine())
	s.expectVendorToCountAgain()
}

func TestANodeRecreatedInTheSameBootIsLabelledAtOnce(t *testing.T) {
	s := newSite(t, "none")
	deleteRules(s.e, "spare")
	s.awaitHold("RuleDeleted")
	// With the worker stopped, only the reports that survive can label it.
	s.worker.Stop()
	s.e.DeleteNode("a")
	s.awaitNextSecond()
	s.e.CreateNode("a", cluster.WithBootID(firstBoot), cluster.WithSystemUUID(siteMachineUUID))
	labelled := s.node.WaitFor("every key", siteValues().Check)
	s.node.AssertAlways(labelled, all(hasNoneOf(ruleOutputs("spare")), cluster.LacksAnnotation(holds)))
}

func TestAMachineThatTakesOverANodeKeepsNoOldKey(t *testing.T) {
	s := newSite(t, "none", "-removal-grace=never")
	s.machine.remove(siteFile)
	s.awaitHold("FeatureFileVanished")
	s.worker.Stop()
	s.awaitNextSecond()
	s.e.UpdateNodeStatus("a", func(node *corev1.Node) {
		node.Status.NodeInfo.SystemUUID, node.Status.NodeInfo.BootID = otherMachineUUID, secondBoot
	})
	cleared := s.node.WaitFor("the old keys to go, held ones too", nothingOfTheOldMachine())
	waitForMetric(s.e, s.master, 21, "holdfast_master_removals_total", `reason="MachineChanged"`)
	waitForEvent(s.e, string(cleared.Node.UID), "MachineChanged")

	s.master.Kill()
	s.startMaster()
	s.bootOtherMachine(t)
	s.node.AssertAlways(cleared, nothingOfTheOldMachine())
	s.expectVendorToCountAgain()
}
