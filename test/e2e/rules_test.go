package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/master"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// applyRules creates or updates a NodeFeatureRule, and returns its UID. Each rule is a YAML mapping without its braces.
func applyRules(e *cluster.Env, name string, rules ...string) (uid string) {
	e.Apply(fmt.Sprintf("apiVersion: %s/v1alpha1\nkind: NodeFeatureRule\nmetadata: {name: %s}\nspec: {rules: [{%s}]}",
		nfdGroup, name, strings.Join(strings.Fields(strings.Join(rules, "}, {")), " ")))
	object, err := e.Dynamic.Resource(cluster.NodeFeatureRules).Get(e.Ctx, name, metav1.GetOptions{})
	e.Must(err)
	return string(object.GetUID())
}

func deleteRules(e *cluster.Env, name string) {
	e.Must(e.Dynamic.Resource(cluster.NodeFeatureRules).Delete(e.Ctx, name, metav1.DeleteOptions{}))
}

// when returns a matcher of one expression.
func when(feature, element, op string) string {
	return fmt.Sprintf("matchFeatures: [{feature: %s, matchExpressions: {%s: {op: %s}}}]", feature, element, op)
}

// everyOutput returns a rule with one output of each kind, and those outputs.
func everyOutput(name, matcher string) (rule string, values cluster.Values) {
	key := "example.com/" + name
	return fmt.Sprintf(`name: %s, labels: {%s: "true"}, annotations: {%[2]s: a note}, extendedResources: {%[2]s: 1Gi},
			taints: [{key: %[2]s, effect: PreferNoSchedule}], %s`, name, key, matcher),
		cluster.Values{
			Labels: labels{key: "true"}, Annotations: labels{key: "a note"},
			Resources: corev1.ResourceList{corev1.ResourceName(key): resource.MustParse("1Gi")},
			Taints:    []corev1.Taint{{Key: key, Effect: corev1.TaintEffectPreferNoSchedule}},
		}
}

func withAttributes(feature string, elements labels) func(*nfd.NodeFeature) {
	return func(object *nfd.NodeFeature) {
		object.Spec.Features.Attributes[feature] = nfd.NewAttributeFeatures(elements)
	}
}

func tainted(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func TestLabelsAndTaintsMoveTogetherAndOthersTaintsAreNeverLost(t *testing.T) {
	const rounds = 25
	e := shared.Use(t)
	e.CreateNode("a")
	node := e.RecordNode("a")
	start := node.Latest()
	rule, values := everyOutput("gpu", when("vendor.gpu", "present", "IsTrue"))
	applyRules(e, "r", rule)
	startMaster(e, e.NewIdentity("master", masterRights()), "-enable-taints")

	var other sync.WaitGroup
	var foreign cluster.Values
	other.Go(func() {
		for i := range rounds {
			taint := corev1.Taint{Key: fmt.Sprint("other.example.com/t", i), Effect: corev1.TaintEffectNoSchedule}
			foreign.Taints = append(foreign.Taints, taint)
			e.UpdateNode("a", func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, taint) })
		}
	})
	for i := range rounds {
		report(e, "a", "a", nil, withAttributes("vendor.gpu", labels{"present": fmt.Sprint(i%2 == 0)}))
	}
	other.Wait()
	node.WaitFor("every output and every foreign taint", all(values.Check, foreign.Check))
	node.AssertAlways(start, func(n *corev1.Node) error {
		if _, labelled := n.Labels["example.com/gpu"]; labelled != tainted(n, "example.com/gpu") {
			return fmt.Errorf("labelled is %t, and tainted is not", labelled)
		}
		return nil
	})
}

// failing passes requests on, except those that it is to fail.
type failing struct {
	next  http.RoundTripper
	fails func(*http.Request) bool
}

func (f failing) RoundTrip(request *http.Request) (*http.Response, error) {
	if f.fails(request) {
		return nil, http.ErrServerClosed
	}
	return f.next.RoundTrip(request)
}

func TestACrashBeforeTheStatusWriteOrphansNothing(t *testing.T) {
	e := shared.Use(t)
	before := e.CreateNode("a")
	node := e.RecordNode("a")
	old, oldValues := everyOutput("old", "")
	applyRules(e, "r", old)
	first := startMaster(e, nil, "-enable-taints")
	node.WaitFor("the old outputs", oldValues.Check)
	first.Stop()

	next, _ := everyOutput("next", "")
	applyRules(e, "r", next)
	config := e.NewIdentity("master", masterRights()).Config
	config.Wrap(func(rt http.RoundTripper) http.RoundTripper {
		return failing{rt, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/status") }}
	})
	stop := runMasterHere(t, e, config, func(cfg *master.Config) { cfg.EnableTaints = true })
	node.WaitFor("the first of the two writes", cluster.HasLabel("example.com/next"))
	stop()

	if result := e.Run(cluster.Command{Args: []string{"master", "-prune"}}); result.ExitCode != 0 {
		t.Fatalf("%+v", result)
	}
	expectAsBefore(t, e, before)
}

func TestABadRuleIsReportedOnceAndBlocksNothing(t *testing.T) {
	e := shared.Use(t)
	for _, name := range []string{"a", "b", "c"} {
		e.CreateNode(name)
		report(e, name, name, nil, withAttributes("vendor.gpu", labels{"memory": "lots"}))
	}
	e.CreateDaemonSet("worker", func(set *appsv1.DaemonSet) {
		set.Spec.Template.Labels["role"] = "worker"
		set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: "example.com/tolerated", Operator: corev1.TolerationOpExists}}
	})
	uid := applyRules(e, "r",
		"name: typo, "+when("vendor.gpu", "memory", `InRegexp, value: ["("]`),
		"name: not-a-number, "+when("vendor.gpu", "memory", `Gt, value: ["1"]`),
		`name: runaway, labelsTemplate: '{{range until 1000000000}}{{end}}', `+when("vendor.gpu", "memory", "Exists"),
		`name: fine, labels: {good: "true", bad: "a b"}`,
		`name: evicts, taints: [{key: example.com/tolerated, effect: NoExecute}, {key: example.com/other, effect: NoExecute}], `+when("no.such", "x", "Exists"))
	daemon := startMaster(e, e.NewIdentity("master", masterRights()), "-enable-taints")
	for _, name := range []string{"a", "b", "c"} {
		e.RecordNode(name).WaitFor("the good label", cluster.HasLabel(prefix+"good"))
	}
	waitForMetric(e, daemon, 1, "holdfast_master_invalid_rules")
	waitForMetric(e, daemon, 7, "nfd_master_nodefeaturerule_processing_errors_total")
	// Events are sent in order, so after this one there are no more to come about the first object.
	waitForEvent(e, applyRules(e, "later", "name: x, "+when("a.b", "c", "In")), "InvalidRule")

	for reason, texts := range map[string][]string{
		"InvalidRule":       {`"typo" is invalid, and its earlier outputs are held: matchFeatures[0].matchExpressions[memory]: error parsing regexp`},
		"RuleFailed":        {`"lots" is not an integer`, `"runaway"`},
		"InvalidOutput":     {`label ` + prefix + `bad: invalid value "a b"`},
		"TaintEvictsWorker": {"example.com/other:NoExecute, which DaemonSet worker does not tolerate"},
	} {
		events := eventsOn(e, uid, reason)
		for _, text := range texts {
			if len(events) != len(texts) || !slices.ContainsFunc(events, func(event corev1.Event) bool {
				return event.Type == corev1.EventTypeWarning && event.Count == 1 && strings.Contains(event.Message, text)
			}) {
				t.Errorf("want one %s Event with %q, got %+v", reason, text, events)
			}
		}
	}
}

func TestTwoInstancesLeaveEachOthersKeysAlone(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a", cluster.WithLabels(labels{"example.com/theirs": "mine"}))
	node := e.RecordNode("a")
	rule, values := everyOutput("gpu", "")
	applyRules(e, "r", rule, `name: more, labels: {example.com/theirs: ours, step: "1"}`)
	protect := []string{"-options", "restrictions: {allowOverwrite: false}"}
	startMaster(e, nil, append(protect, "-instance=one", "-enable-taints")...)
	values.Labels["example.com/theirs"] = "mine"
	labelled := node.WaitFor("the first instance's outputs", values.Check)

	second := startMaster(e, nil, append(protect, "-enable-taints")...)
	node.WaitFor("the second instance's tracking", cluster.HasAnnotation("nfd.node.kubernetes.io/taints"))
	applyRules(e, "r", rule, `name: more, labels: {example.com/theirs: ours, step: "2"}`)
	node.WaitFor("an update of a managed key", has(labels{prefix + "step": "2"}))
	second.Stop()
	startMaster(e, nil, "-options", "restrictions: {disableLabels: true, disableAnnotations: true, disableExtendedResources: true}")
	node.WaitFor("the second instance lets go", all(cluster.LacksAnnotation("nfd.node.kubernetes.io/taints"), cluster.LacksAnnotation(trackedLabels)))
	node.AssertKept(labelled, values)
}

func TestOnlySelectedNamespacesCount(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	node := e.RecordNode("a")
	trust := func(value string) {
		e.Apply(fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {trusted: %q}}", e.Namespace, value))
	}
	report(e, "a", "a", labels{"gpu": "true"})
	startMaster(e, e.NewIdentity("master", masterRights()), "-feature-gates=DisableAutoPrefix=true",
		"-options", `restrictions: {nodeFeatureNamespaceSelector: {matchLabels: {trusted: "yes"}}}`)
	trust("yes")
	node.WaitFor("the bare label", cluster.HasLabel("gpu"))
	trust("no")
	node.WaitFor("its removal", cluster.LacksLabel("gpu"))
}

func TestTheStartupTaintGoesWithTheFirstLabelsOfThisBoot(t *testing.T) {
	const startup = "example.com/not-labelled"
	e := shared.Use(t)
	e.CreateNode("a", cluster.WithBootID(secondBoot))
	e.UpdateNode("a", func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: startup, Effect: corev1.TaintEffectNoSchedule}}
	})
	node, machine := e.RecordNode("a"), newHost(t, e)
	start := node.Latest()
	e.CreatePod("avoids-gpus", nil, func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: gpuLabel, Operator: "DoesNotExist"}}}},
		}}}
	})
	e.Start(machine.worker(nil, onNode("a"))).WaitReady().Stop()
	report(e, "vendor", "a", labels{"early": "true"})
	startMaster(e, nil, "-startup-taint", startup)
	node.WaitFor("a third party's label", cluster.HasLabel(prefix+"early"))

	machine.write("proc/sys/kernel/random/boot_id", secondBoot)
	e.Start(machine.worker(nil, onNode("a")))
	e.SchedulePod("needs-gpu", labels{gpuLabel: "true"})
	e.WaitUnschedulable("avoids-gpus")
	node.AssertAlways(start, func(n *corev1.Node) error {
		if _, labelled := n.Labels[gpuLabel]; labelled == tainted(n, startup) {
			return fmt.Errorf("labelled and tainted are both %t", labelled)
		}
		return nil
	})
}
