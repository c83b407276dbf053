package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

func (w *world) group(op string, annotations map[string]string) {
	object := &nfd.NodeFeatureGroup{ObjectMeta: metav1.ObjectMeta{Name: "g", Annotations: annotations}}
	if err := yaml.UnmarshalStrict([]byte("[{name: r, "+when("pci.ids", "gpu", op)+"}]"), &object.Spec.Rules); err != nil {
		w.t.Fatal(err)
	}
	w.GroupsOn, w.Groups = true, []*plan.Group{w.NewGroup(object, nil)}
}

var numberedByModel = map[string]string{api.MemberLabelAnnotation: "member", api.IndexLabelAnnotation: "index", api.IndexByAnnotation: "model"}

// numberedMember returns a world whose node has the number 2 among those of model a.
func numberedMember(t *testing.T) *world {
	w := newWorld(t)
	w.group("Exists", numberedByModel)
	with(w.publish(inputs{"pci.device": "model=a"}), "pci.ids", "gpu")
	w.expect("model=a member")
	w.Numbers = map[string]plan.Number{"g": {Part: "a", Value: 2}}
	w.expect("model=a member index=2")
	return w
}

func TestANodeThatChangesItsPartLosesItsNumberInTheSameWrite(t *testing.T) {
	w := numberedMember(t)
	with(w.publish(inputs{"pci.device": "model=b"}), "pci.ids", "gpu")
	w.expect("model=b member")
	if s := w.last.Standings[0]; !s.Eligible || s.Had != (plan.Number{Part: "a", Value: 2}) || s.Next != (plan.Number{Part: "b"}) {
		t.Errorf("got %+v", s)
	}
}

func TestANumberStaysPut(t *testing.T) {
	w := numberedMember(t)
	w.Numbers = nil
	w.Node.Labels["feature.node.kubernetes.io/model"] = "edited"
	w.expect("model=a member index=2")
	delete(w.Node.Annotations, "nfd.node.kubernetes.io/origins")
	w.expect("model=a member index=2")
	w.group(badRegexp, numberedByModel)
	w.expect("model=a member index=2", plan.RuleFailed)
	w.group("Exists", map[string]string{api.IndexLabelAnnotation: "not valid"})
	w.expect("model=a member index=2", plan.RuleFailed)
	w.Groups = nil
	w.expect("model=a member index=2", plan.RuleDeleted)
	w.GroupsOn = false
	w.expect("model=a")
}

func TestANodeThatIsLongNotReadyLosesItsNumberEvenWhileHeld(t *testing.T) {
	w := numberedMember(t)
	w.delete(worker)
	w.Node.Status.Conditions = []corev1.NodeCondition{{Type: "Ready", Status: "Unknown", LastTransitionTime: metav1.NewTime(w.Now)}}
	w.pass(grace - time.Second)
	if w.expect("model=a member index=2", plan.ReportMissing); !w.last.Deadline.Equal(w.Now.Add(time.Second)) {
		t.Errorf("the deadline is %v", w.last.Deadline)
	}
	w.pass(time.Second)
	w.expect("model=a member", plan.ReportMissing)
}

func TestARenamedGroupTakesOverItsNumbers(t *testing.T) {
	w := numberedMember(t)
	w.Numbers, w.Groups[0].Name = nil, "a"
	if w.expect("model=a member index=2", plan.RuleDeleted); w.last.Standings[0].Had.Value != 2 {
		t.Errorf("got %+v", w.last.Standings[0])
	}
	w.pass(grace)
	w.expect("model=a member index=2")
}
