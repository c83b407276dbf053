package plan_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

var histories = flag.Uint64("histories", 25, "how many random histories to check against the model")

const eventsPerHistory = 100

// history plays random events to both the planner and the model.
type history struct {
	*world
	model
	random  *rand.Rand
	story   []string
	applied map[string]string
	// unedited is what the node had before this step's edit by hand, if there was one.
	unedited map[string]string
}

func TestRandomHistoriesKeepTheContract(t *testing.T) {
	for seed := range *histories {
		h := newHistory(t, seed)
		for i := range eventsPerHistory {
			h.happen()
			h.step()
			if i%50 == 49 {
				h.heal()
			}
		}
	}
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 5)), story: []string{fmt.Sprint("seed ", seed)}, applied: map[string]string{}}
	h.owed, h.over, h.possible = map[string][]string{}, map[string]bool{}, map[string]bool{}
	h.mayBeMoved = map[string]bool{}
	for _, s := range [][2]string{
		{"pci", "pci.ids"}, {"usb", "usb.ids"}, {"file1", api.LocalFeature}, {"file2", api.LocalFeature}, {"vendor1", "one.ids"}, {"vendor2", "two.ids"},
	} {
		h.suppliers = append(h.suppliers, &supplier{name: s[0], feature: s[1], elements: h.someElements()})
	}
	for _, name := range []string{"x", "y", "z"} {
		h.ruleSets = append(h.ruleSets, &modelRuleSet{name: name, rules: []modelRule{h.someRule(name + "1"), h.someRule(name + "2")}})
	}
	h.step()
	return h
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *history) someElements() []string {
	return strings.Fields(pick(h, "a", "b", "a b", "b c", "a b c"))
}

func (h *history) someRule(name string) modelRule {
	return modelRule{
		name: name, feature: pick(h, "pci.ids", "usb.ids", api.LocalFeature, "one.ids", "two.ids", "rule.matched", "rule.matched"),
		element: pick(h, "a", "b", "c"), negated: pick(h, false, false, true), label: pick(h, "a", "b", "c", name),
	}
}

func (h *history) tell(format string, args ...any) {
	h.story = append(h.story, fmt.Sprintf(format, args...))
}

func (h *history) happen() {
	h.Frozen = h.random.IntN(10) == 0
	pick(h, h.changeSupplier, h.changeSupplier, h.changeSupplier, h.changeRules, h.changeRules, h.changePlatform, h.meddle, func() {
		h.pass(pick(h, time.Second, grace/2, grace, year))
		h.tell("it is now %v", h.Now)
	})()
}

func (h *history) changeSupplier() {
	s := pick(h, h.suppliers...)
	switch {
	case !s.ofWorker() && h.reportCRDGone:
	case !s.ofWorker():
		s.state = pick(h, present, present, deleted)
	case s.feature == api.LocalFeature:
		s.state = pick(h, present, present, deleted, unreadable)
	default:
		s.state = pick(h, present, present, unreadable)
	}
	if pick(h, true, false) {
		s.elements = h.someElements()
	}
	h.tell("%s is in state %d with %v", s.name, s.state, s.elements)
}

func (h *history) changeRules() {
	set := pick(h, h.ruleSets...)
	if set.deleted = h.rulesCRDGone || pick(h, false, false, true); !set.deleted {
		rule := &set.rules[h.random.IntN(len(set.rules))]
		if pick(h, true, false) {
			*rule = h.someRule(rule.name)
		}
		rule.invalid = pick(h, false, false, true)
	}
	h.tell("rules %+v", *set)
}

func (h *history) changePlatform() {
	h.reportCRDGone, h.rulesCRDGone = h.random.IntN(8) == 0, h.random.IntN(8) == 0
	h.reportMissing = h.reportCRDGone || pick(h, true, false, false)
	for _, s := range h.suppliers {
		if h.reportCRDGone && !s.ofWorker() {
			s.state = deleted
		}
	}
	for _, set := range h.ruleSets {
		set.deleted = set.deleted || h.rulesCRDGone
	}
	h.tell("report missing %t, CRDs gone %t %t", h.reportMissing, h.reportCRDGone, h.rulesCRDGone)
}

// meddle does what people do to Nodes.
func (h *history) meddle() {
	if h.random.IntN(12) == 0 {
		h.tell("the record is damaged")
		h.damaged = true
		return
	}
	h.tell("keys are edited by hand")
	h.Node = h.Node.DeepCopy()
	h.unedited = outputs(h.Node)
	for key := range h.Node.Labels {
		h.Node.Labels[key] = "edited"
	}
	for key := range h.Node.Annotations {
		if strings.HasPrefix(key, ledger.DefaultPrefix) {
			h.Node.Annotations[key] = "edited"
		}
	}
	h.Node.Spec.Taints, h.Node.Status.Capacity = nil, nil
}

// show gives the planner the inputs as they now are.
func (h *history) show() {
	h.Reports = nil
	workerInputs := inputs{}
	for _, s := range h.suppliers {
		var labels string
		for _, key := range s.keys(s.elements) {
			labels += strings.TrimPrefix(key, "label ") + "=" + s.name + " "
		}
		input := s.feature
		if input == api.LocalFeature {
			input = api.FeatureFiles + "/" + s.name
		}
		switch {
		case s.state == deleted:
		case s.state == unreadable:
			workerInputs[input] = "?"
		case s.ofWorker():
			workerInputs[input] = labels
		default:
			with(h.put(s.name, labels), s.feature, strings.Join(s.elements, " "))
		}
	}
	h.showWorker(workerInputs)
	h.ReportCRD.Missing, h.RuleCRD.Missing = h.reportCRDGone, h.rulesCRDGone
	for _, set := range h.ruleSets {
		h.showRules(set)
	}
}

func (h *history) showWorker(workerInputs inputs) {
	if h.reportMissing && (h.reportCRDGone || pick(h, true, false)) {
		return
	}
	report := h.publish(workerInputs)
	for _, s := range h.suppliers[:2] {
		if s.state == present {
			with(report, s.feature, strings.Join(s.elements, " "))
		}
	}
	if h.reportMissing {
		report.BootID = "another"
	}
}

func (h *history) showRules(set *modelRuleSet) {
	now := fmt.Sprint(set.deleted, set.rules)
	if h.applied[set.name] == now {
		return
	}
	h.applied[set.name] = now
	if h.deleteRules(set.name); set.deleted {
		return
	}
	var texts []string
	for _, r := range set.rules {
		op := map[bool]string{false: "Exists", true: "DoesNotExist"}[r.negated]
		if r.invalid {
			op = badRegexp
		}
		texts = append(texts, fmt.Sprintf(`name: %s, labels: {%s: %[1]s}, annotations: {%[1]s: %[1]s}, extendedResources: {%[1]s: "1"},
			taints: [{key: example.com/%[1]s, value: %[1]s, effect: NoExecute}], %[3]s`, r.name, r.label, when(r.feature, r.element, op)))
	}
	h.apply(set.name, texts...)
}

// outputs returns what a node has, in the model's terms.
func outputs(node *corev1.Node) map[string]string {
	got := map[string]string{}
	for key, value := range node.Labels {
		got["label "+strings.TrimPrefix(key, ledger.DefaultPrefix)] = value
	}
	for key, value := range node.Annotations {
		if name, ours := strings.CutPrefix(key, ledger.DefaultPrefix); ours {
			got["annotation "+name] = value
		}
	}
	for key := range node.Status.Capacity {
		name := strings.TrimPrefix(string(key), ledger.DefaultPrefix)
		got["resource "+name] = name
	}
	for _, taint := range node.Spec.Taints {
		got["taint "+taint.Value] = taint.Value
	}
	return got
}

// step plans once, perhaps with a crash between the two writes, and checks the node against the model.
func (h *history) step() {
	before := outputs(h.Node)
	if h.unedited != nil {
		before, h.unedited = h.unedited, nil
	}
	losesRecord := h.story[len(h.story)-1] == "the record is damaged"
	if losesRecord {
		h.loseRecord()
	}
	h.show()
	h.observe(h.Now, h.Frozen)
	if patches := h.Plan(h.Input).Patches; len(patches) == 2 && pick(h, true, false) {
		h.Node = ledger.Applied(h.Node, patches[0])
	}
	h.settle()
	after, winners := outputs(h.Node), h.winners()
	for key, input := range winners {
		if after[key] == "" || after[key] < input && !h.damaged && !h.mayBeMoved[key] {
			h.fail("%s is %q, though %s has had no cause to take it back", key, after[key], input)
		}
	}
	for key := range before {
		if losesRecord && after[key] == "" {
			h.fail("%s went with the record", key)
		}
	}
	if !h.damaged {
		h.checkNothingExtra(before, after)
	}
}

func (h *history) checkNothingExtra(before, after map[string]string) {
	for key, input := range after {
		if input == "edited" || h.over[input] && !h.mayBeMoved[key] && !slices.Contains(h.owed[input], key) {
			h.fail("%s is stale: %s is known not to give it", key, input)
		}
		if strings.HasPrefix(key, "taint ") && before[key] == "" && !h.possible[input] {
			h.fail("%s was added without a match", key)
		}
	}
}

// loseRecord makes the model forget too: from here on, it is owed only what the inputs show anew.
func (h *history) loseRecord() {
	if h.Node.Annotations != nil {
		h.Node.Annotations["nfd.node.kubernetes.io/origins"] = pick(h, "{", `{"v":2}`)
	}
	clear(h.owed)
	for _, s := range h.suppliers {
		s.believed = nil
	}
}

// heal brings back every input that is not deleted, and lets time pass from one deadline to the next.
func (h *history) heal() {
	h.tell("everything heals")
	h.Frozen, h.reportMissing, h.reportCRDGone, h.rulesCRDGone = false, false, false, false
	for _, s := range h.suppliers {
		if s.state == unreadable {
			s.state = present
		}
	}
	for _, set := range h.ruleSets {
		for i := range set.rules {
			set.rules[i].invalid = false
		}
	}
	for h.step(); !h.last.Deadline.IsZero(); h.step() {
		h.Now = h.last.Deadline
	}
	// The model also times deletions that gave this node nothing.
	h.pass(grace)
	h.damaged = false
	h.observe(h.Now, false)
	clear(h.mayBeMoved)

	blank := h.Input
	blank.Node = &corev1.Node{ObjectMeta: *h.Node.ObjectMeta.DeepCopy(), Status: corev1.NodeStatus{NodeInfo: h.Node.Status.NodeInfo}}
	blank.Node.Labels, blank.Node.Annotations = nil, nil
	fresh := outputs(ledger.Applied(blank.Node, h.Plan(blank).Patches...))
	if got := outputs(h.Node); !maps.Equal(got, h.winners()) || !maps.Equal(got, fresh) || len(h.last.Next.Holds) > 0 {
		h.fail("the node has %v, the model %v, and a fresh plan %v", got, h.winners(), fresh)
	}
}

func (h *history) fail(format string, args ...any) {
	h.t.Fatalf("%s\n%s\n...\n%s\n%v", fmt.Sprintf(format, args...), h.story[0],
		strings.Join(h.story[max(1, len(h.story)-12):], "\n"), h.Node.Annotations)
}
