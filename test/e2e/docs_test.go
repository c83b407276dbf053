package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// docsRow is a row of a Markdown table: for each cell, the words before its code spans, and the spans.
type docsRow []struct {
	words string
	spans []string
}

// docsRows returns the rows of a text's tables that begin with a code span.
func docsRows(text string) (rows []docsRow) {
	for _, line := range regexp.MustCompile("(?m)^\\| (`.*) \\|$").FindAllStringSubmatch(text, -1) {
		cells := strings.Split(line[1], " | ")
		row := make(docsRow, len(cells))
		for i, cell := range cells {
			pieces := strings.Split(cell, "`")
			row[i].words = strings.TrimSpace(pieces[0])
			for j := 1; j < len(pieces); j += 2 {
				row[i].spans = append(row[i].spans, pieces[j])
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func docsFact(on, kind, value string) string { return on + ": " + kind + " " + value }

// TestTheExamplesOfRulesAndGroups takes the nodes, the manifests and their results from the page.
func TestTheExamplesOfRulesAndGroups(t *testing.T) {
	page, err := os.ReadFile("../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	_, chapter, _ := strings.Cut(string(page), "\n## Examples\n")
	chapter, _, _ = strings.Cut(chapter, "\n## ")
	sections := strings.Split(chapter, "\n### ")
	nodes, examples := docsRows(sections[0]), sections[1:]
	if blocks := strings.Count(string(page), "```yaml"); len(nodes) == 0 || blocks == 0 || blocks != len(examples) {
		t.Fatalf("the page has %d nodes and %d YAML blocks for %d examples", len(nodes), blocks, len(examples))
	}
	for _, example := range examples {
		title, _, _ := strings.Cut(example, "\n")
		_, manifest, _ := strings.Cut(example, "```yaml\n")
		manifest, results, _ := strings.Cut(manifest, "```")
		want := sets.New[string]()
		for _, row := range docsRows(results) {
			for _, on := range row[0].spans {
				for _, value := range row[1].spans {
					want.Insert(docsFact(on, row[1].words, value))
				}
			}
		}
		t.Run(title, func(t *testing.T) {
			if want.Len() == 0 {
				t.Fatal("the page shows no result")
			}
			runDocsExample(shared.Use(t), nodes, manifest, regexp.MustCompile(`--register-with-taints=(\S+):(\w+)`).FindStringSubmatch(example), want)
		})
	}
}

// runDocsExample takes YAML without a kind for the master's config.
func runDocsExample(e *cluster.Env, nodes []docsRow, manifest string, kubeletTaint []string, want sets.Set[string]) {
	flags := []string{"-enable-taints", "-feature-gates=NodeFeatureGroupAPI=true"}
	if strings.Contains(manifest, "\nkind: ") {
		e.Apply(manifest)
	} else {
		flags = append(flags, "-options", manifest)
	}
	var created []*corev1.Node
	for _, row := range nodes {
		name := row[0].spans[0]
		created = append(created, e.CreateNode(name, func(node *corev1.Node) {
			if kubeletTaint != nil {
				node.Spec.Taints = []corev1.Taint{{Key: kubeletTaint[1], Effect: corev1.TaintEffect(kubeletTaint[2])}}
			}
		}))
		report(e, name, name, labels{docsMarker: "true"}, func(object *nfd.NodeFeature) { addDocsFeatures(&object.Spec.Features, row) })
	}
	startMaster(e, e.NewIdentity("master", masterRights()), flags...)
	e.Eventually("the result that the page shows", func() error {
		got := sets.New(docsObjectFacts(e)...)
		for _, before := range created {
			node := e.Node(before.Name)
			if err := cluster.HasLabel(docsMarker)(node); err != nil {
				return err
			}
			got.Insert(docsNodeFacts(before, node)...)
		}
		if diff := cmp.Diff(sets.List(want), sets.List(got)); diff != "" {
			return fmt.Errorf("-page +cluster:\n%s", diff)
		}
		return nil
	})
}

// docsMarker comes in the same write as the rules' labels, so a node that has it and nothing else is no match.
const docsMarker = "example.org/planned"

func addDocsFeatures(features *nfd.Features, row docsRow) {
	features.Attributes["kernel.version"] = nfd.NewAttributeFeatures(labels{"full": row[1].spans[0]})
	features.Flags["cpu.cpuid"] = nfd.NewFlagFeatures(row[2].spans...)
	features.Attributes["memory.numa"] = nfd.NewAttributeFeatures(labels{"node_count": row[3].spans[0]})
	var devices []nfd.InstanceFeature
	for _, device := range row[4].spans {
		ids := strings.Fields(device)
		devices = append(devices, nfd.InstanceFeature{Attributes: labels{"class": ids[0], "vendor": ids[1], "device": ids[2]}})
	}
	features.Instances["pci.device"] = nfd.InstanceFeatureSet{Elements: devices}
}

// docsNodeFacts lists all that changed on a Node, but for bookkeeping.
func docsNodeFacts(before, after *corev1.Node) (facts []string) {
	list := func(node *corev1.Node) sets.Set[[2]string] {
		all := sets.New[[2]string]()
		for key, value := range node.Labels {
			all.Insert([2]string{"label", key + "=" + value})
		}
		for key, value := range node.Annotations {
			all.Insert([2]string{"annotation", key + "=" + value})
		}
		for key, value := range node.Status.Capacity {
			all.Insert([2]string{"resource", string(key) + "=" + value.String()})
		}
		for _, taint := range node.Spec.Taints {
			all.Insert([2]string{"taint", taint.ToString()})
		}
		return all
	}
	was, is := list(before), list(after)
	for item := range was.SymmetricDifference(is) {
		if was.Has(item) {
			item[0] = "loses " + item[0]
		}
		if namespace, _, _ := strings.Cut(item[1], "/"); !slices.Contains([]string{"example.org", nfd.AnnotationNs, "node.kubernetes.io"}, namespace) {
			facts = append(facts, docsFact(after.Name, item[0], item[1]))
		}
	}
	return facts
}

// docsObjectFacts lists the Events of rules and groups, and the members of groups.
func docsObjectFacts(e *cluster.Env) (facts []string) {
	rules, err := e.Dynamic.Resource(cluster.NodeFeatureRules).List(e.Ctx, metav1.ListOptions{})
	e.Must(err)
	groups, err := e.Dynamic.Resource(cluster.NodeFeatureGroups).List(e.Ctx, metav1.ListOptions{})
	e.Must(err)
	for _, object := range slices.Concat(rules.Items, groups.Items) {
		events, err := e.Client.CoreV1().Events("").List(e.Ctx, metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(object.GetUID())})
		e.Must(err)
		for _, event := range events.Items {
			facts = append(facts, docsFact(object.GetName(), "Event", event.Reason+": "+event.Message))
		}
		members, _, err := unstructured.NestedSlice(object.Object, "status", "nodes")
		e.Must(err)
		for _, member := range members {
			facts = append(facts, docsFact(object.GetName(), "status.nodes", fmt.Sprint(member.(map[string]any)["name"])))
		}
	}
	return facts
}
