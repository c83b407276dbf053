package plan_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

type inputs = map[string]string

const year = 365 * 24 * time.Hour

func TestAMissingReportIsHeldWithoutLimit(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "gpu model=a"})
	w.put("vendor", "driver")
	w.expect("gpu model=a driver")
	w.delete(worker)
	w.expect("gpu model=a driver", plan.ReportMissing)
	w.pass(year)
	w.put("vendor", "other")
	w.Node.Labels[ledger.DefaultPrefix+"model"] = "edited"
	w.expect("gpu model=a other", plan.ReportMissing)
	w.publish(inputs{"pci.device": "gpu"})
	w.expect("gpu other")
}

func TestMissingReportGraceRunsFromTheFirstLoss(t *testing.T) {
	w := newWorld(t)
	w.MissingReportGrace = time.Hour
	w.publish(inputs{"pci.device": "gpu"})
	w.expect("gpu")
	w.Node.Status.NodeInfo.BootID = "boot2"
	w.expect("gpu", plan.OtherBoot)
	w.pass(time.Hour - time.Second)
	w.delete(worker)
	w.expect("gpu", plan.ReportMissing)
	w.pass(time.Second)
	w.expect("")
}

func TestNothingIsAddedFromAnotherBoot(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "gpu"})
	w.expect("gpu")
	w.publish(inputs{"pci.device": "nic"}).BootID = "boot2"
	w.expect("gpu", plan.OtherBoot)
	w.Node.Status.NodeInfo.BootID = "boot2"
	w.expect("nic")
}

func TestAnUnknownInputHoldsOnlyItsOwnLabels(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "gpu", "usb.device": "camera", "features.d/a": "a"})
	w.expect("gpu camera a")
	w.publish(inputs{"pci.device": "?", "features.d": "?"})
	w.pass(year)
	w.expect("gpu a", plan.InputUnknown, plan.InputUnknown)
	w.publish(inputs{})
	w.expect("a", plan.FileVanished)
}

func TestWhatIsDeletedGetsItsGrace(t *testing.T) {
	for reason, remove := range map[ledger.Reason]func(*world){
		plan.ObjectDeleted: func(w *world) { w.put("vendor", "x=top"); w.expect("x=top"); w.delete("vendor") },
		plan.FileVanished: func(w *world) {
			w.publish(inputs{"features.d/a": "x=base", "features.d/b": "x=top"})
			w.expect("x=top")
			w.publish(inputs{"features.d/a": "x=base"})
		},
	} {
		w := newWorld(t)
		w.publish(inputs{"features.d/a": "x=base"})
		remove(w)
		w.expect("x=top", reason)
		if want := w.Now.Add(grace); !w.last.Deadline.Equal(want) {
			t.Errorf("%s: the deadline is %v, want %v", reason, w.last.Deadline, want)
		}
		w.pass(grace - time.Millisecond)
		w.expect("x=top", reason)
		w.pass(time.Millisecond)
		w.Frozen = true
		w.expect("x=top", reason)
		w.Frozen = false
		w.expect("x=base")
	}
}

func TestALaterInputOverridesAHeldValue(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "x=1"})
	w.expect("x=1")
	w.delete(worker)
	w.put("vendor", "x=2")
	w.expect("x=2")
}

func TestAFilesDeadlineSurvivesAMissingReport(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"features.d/a": "a"})
	w.expect("a")
	w.publish(inputs{})
	w.expect("a", plan.FileVanished)
	w.delete(worker)
	w.pass(grace)
	w.expect("a", plan.ReportMissing)
	w.publish(inputs{})
	w.expect("")
}

func TestNoDeadlineRunsWhileTheCRDIsAway(t *testing.T) {
	for name, comeBack := range map[string]func(*world){
		"seen": func(w *world) {
			w.ReportCRD.Missing = true
			w.expect("x", plan.CRDMissing)
			w.ReportCRD.Missing = false
		},
		"unseen": func(w *world) { w.ReportCRD.Created = w.Now },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.put("vendor", "x")
			w.expect("x")
			w.delete("vendor")
			w.expect("x", plan.ObjectDeleted)
			w.pass(year)
			comeBack(w)
			w.expect("x", plan.ObjectDeleted)
			w.pass(grace)
			w.expect("")
		})
	}
}

func TestConfigAppliesAtOnceEvenToHeldKeys(t *testing.T) {
	for name, turnOff := range map[string]func(*world){
		"denyLabelNs":           func(w *world) { w.DenyLabelNs = []string{"*.com"} },
		"labelWhiteList":        func(w *world) { w.LabelWhiteList = regexp.MustCompile("^own$") },
		"denyNodeFeatureLabels": func(w *world) { w.DenyNodeFeatureLabels = true },
		"namespace selector":    func(w *world) { w.Selected = func(ns string) (bool, bool) { return ns == "nfd", true } },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.put(worker, "own")
			w.put("other/vendor", "example.com/x")
			w.expect("own example.com/x")
			w.delete("other/vendor")
			w.expect("own example.com/x", plan.ObjectDeleted)
			turnOff(w)
			w.expect("own")
		})
	}
}

func TestTurningTheLocalSourceOffIsNoVanishedFile(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"features.d/a": "a"})
	w.expect("a")
	w.publish(inputs{}).Provenance.Files = nil
	w.expect("")
}

func TestProtectedLabelsWaitForAPerson(t *testing.T) {
	w := newWorld(t)
	w.Protected = regexp.MustCompile("/gpu")
	w.publish(inputs{"pci.device": "gpu gpu.model=a nic"})
	w.expect("gpu gpu.model=a nic")
	w.Node.Labels[ledger.DefaultPrefix+"gpu.model"] = "edited"
	w.expect("gpu gpu.model=a nic")
	w.publish(inputs{"pci.device": "gpu.model=b"})
	w.pass(year)
	w.expect("gpu gpu.model=a", plan.Protected)
	w.Node.Annotations["nfd.node.kubernetes.io/release"] = "gpu.model"
	w.expect("gpu gpu.model=b", plan.Protected)
	w.Node.Annotations["nfd.node.kubernetes.io/release"] = "*"
	w.expect("gpu.model=b")
}

func TestKeysInheritedFromNFD(t *testing.T) {
	w := newWorld(t)
	w.inherit("gpu old changed=1")
	w.Node.Labels["foreign"] = "true"
	w.put("vendor", "new")
	w.expect("gpu old changed=1 new foreign", plan.ReportMissing)
	w.pass(year)
	w.publish(inputs{"pci.device": "gpu changed=2", "usb.device": "?"})
	w.expect("gpu old changed=2 new foreign", plan.InputUnknown)
	w.pass(year)
	w.publish(inputs{"pci.device": "gpu changed=2"})
	w.expect("gpu old changed=2 new foreign", plan.Unexplained)
	w.pass(grace)
	w.expect("gpu changed=2 new foreign")
}

func TestLabelsFromNFDsWorkerAreHeldWhileAnyInputIsUnknown(t *testing.T) {
	w := newWorld(t)
	w.put(worker, "gpu")
	w.expect("gpu")
	w.publish(inputs{"pci.device": "?"})
	w.expect("gpu", plan.InputUnknown)
}

func TestARecreatedNode(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "gpu"})
	w.put("vendor", "driver")
	w.put("gone", "held")
	w.expect("gpu driver held")
	w.delete("gone")
	w.pass(time.Minute)
	w.newNode("boot1", "machine1")
	w.expect("gpu driver")

	w.pass(time.Hour)
	w.newNode("boot2", "machine2")
	w.expect("")
	w.delete(worker)
	w.expect("")
	w.publish(inputs{"pci.device": "nic"})
	w.expect("nic")
	w.put("vendor", "firmware")
	w.expect("nic firmware")

	// An ordinary reboot does not make a third party's report old.
	w.pass(time.Hour)
	w.Node.Status.NodeInfo.BootID = "boot3"
	w.publish(inputs{"pci.device": "nic"}).BootTime = w.Now
	w.expect("nic firmware")
}

func TestAnotherMachineTakesOver(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "gpu"})
	w.put("vendor", "driver")
	w.expect("gpu driver")
	w.pass(time.Hour)
	w.Node.Status.NodeInfo.BootID, w.Node.Status.NodeInfo.SystemUUID = "boot2", "machine2"
	w.expect("")
	w.publish(inputs{"pci.device": "nic"}).BootTime = w.Now
	w.expect("nic")
	w.put("vendor", "firmware")
	w.expect("nic firmware")
}

func TestAnOverriddenInputInDoubtStillHoldsItsKey(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "same other=1"})
	w.put("vendor", "same other=2")
	w.expect("same other=2")
	w.delete(worker)
	w.expect("same other=2")
	w.put("vendor", "")
	w.expect("same other=1", plan.ReportMissing)
}

func TestAnInheritedKeyIsNotTakenToBeAThirdPartysAlone(t *testing.T) {
	w := newWorld(t)
	w.inherit("gpu")
	w.put("vendor", "gpu")
	w.expect("gpu")
	w.put("vendor", "")
	w.expect("gpu", plan.ReportMissing)
}

func TestAWorkerInAnotherNamespaceIsHeldAsAWorker(t *testing.T) {
	w := newWorld(t)
	w.put("other/node", "gpu").ByWorker = true
	w.expect("gpu")
	r := w.put("other/node", "")
	r.ByWorker, r.Provenance.Unknown = true, inputs{"pci.device": "timeout"}
	w.expect("gpu", plan.InputUnknown)
	w.delete("other/node")
	w.settle()
	w.pass(year)
	w.expect("gpu", plan.ReportMissing)
}

func TestTheKernelConfigCannotGoWithinABoot(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"kernel.config": "NO_HZ"}).Provenance.Fixed = map[string]bool{"kernel.config": true}
	w.expect("NO_HZ")
	w.delete(worker)
	w.expect("NO_HZ", plan.ReportMissing)
	w.publish(inputs{}).Provenance.Fixed = map[string]bool{"kernel.config": false}
	w.expect("NO_HZ", plan.InputUnknown)
	w.Node.Status.NodeInfo.BootID = "boot2"
	w.publish(inputs{}).Provenance.Fixed = map[string]bool{"kernel.config": false}
	w.expect("")
}

func TestTurningOffTheLabelsOfAnUnknownInputAppliesAtOnce(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "gpu"})
	w.expect("gpu")
	w.publish(inputs{"pci.device": "?"}).Provenance.Unlabelled = []string{"pci.device"}
	w.expect("")
}

func TestANodeThatIsCreatedBeforeItsKubeletGetsNoOldLabels(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "gpu"})
	w.put("vendor", "driver")
	w.pass(time.Hour)
	w.newNode("", "")
	w.expect("")

	// With no worker's report, nothing dates a third party's until the kubelet has spoken.
	w.delete(worker)
	w.expect("driver")
	w.Node.Status.NodeInfo.BootID, w.Node.Status.NodeInfo.SystemUUID = "boot2", "machine2"
	w.expect("")
}

func TestReleaseByReason(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "gpu"})
	w.put("vendor", "driver")
	w.settle()
	w.Reports = nil
	w.settle()
	w.Node.Annotations["nfd.node.kubernetes.io/release"] = "NodeFeatureDeleted"
	w.expect("gpu", plan.ReportMissing)
}
