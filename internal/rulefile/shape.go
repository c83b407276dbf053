package rulefile

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// required has the fields that the CRDs insist on.
var required = map[reflect.Type][]string{
	reflect.TypeFor[nfd.NodeFeatureRule]():      {"spec"},
	reflect.TypeFor[nfd.NodeFeatureGroup]():     {"spec"},
	reflect.TypeFor[nfd.NodeFeatureRuleSpec]():  {"rules"},
	reflect.TypeFor[nfd.NodeFeatureGroupSpec](): {"featureGroupRules"},
	reflect.TypeFor[nfd.Rule]():                 {"name"},
	reflect.TypeFor[nfd.GroupRule]():            {"name"},
	reflect.TypeFor[nfd.MatchAnyElem]():         {"matchFeatures"},
	reflect.TypeFor[nfd.FeatureMatcherTerm]():   {"feature"},
	reflect.TypeFor[nfd.MatchExpression]():      {"op"},
	reflect.TypeFor[corev1.Taint]():             {"key", "effect"},
}

// oldBoolean is text in YAML 1.2, but kubectl reads YAML 1.1.
var oldBoolean = regexp.MustCompile(`^([yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$`)

func resolve(node *yaml.Node) *yaml.Node {
	for node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return node
}

// find returns the node at a path of keys and indexes, or the last one on the way that exists.
func find(node *yaml.Node, path ...string) *yaml.Node {
	for _, key := range path {
		next := child(resolve(node), key)
		if next == nil {
			break
		}
		node = next
	}
	return node
}

func child(node *yaml.Node, key string) *yaml.Node {
	if node.Kind == yaml.SequenceNode {
		if i, err := strconv.Atoi(key); err == nil && i < len(node.Content) {
			return node.Content[i]
		}
		return nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

// checkShape compares a node with the type that the API server keeps it as. whole is false for what is merged into another.
func (r *Reader) checkShape(node *yaml.Node, t reflect.Type, whole bool) {
	if node = resolve(node); t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case node.Tag == "!!null" || t == reflect.TypeFor[metav1.Time]() || t == reflect.TypeFor[metav1.FieldsV1]():
	case t.Kind() == reflect.String:
		r.checkText(node, t)
	case t.Kind() == reflect.Slice:
		r.checkList(node, t.Elem())
	case t.Kind() != reflect.Map && t.Kind() != reflect.Struct:
	case node.Kind != yaml.MappingNode && t == reflect.TypeFor[nfd.MatchExpression]():
		r.errorf(node, `an expression is needed here, such as {op: In, value: ["a"]}`)
	case node.Kind != yaml.MappingNode:
		r.errorf(node, "a map is needed here")
	default:
		r.checkMap(node, t, whole)
	}
}

func (r *Reader) checkText(node *yaml.Node, t reflect.Type) {
	switch {
	case node.Kind != yaml.ScalarNode:
		r.errorf(node, "text is needed here")
	case node.Tag != "!!str" && node.Tag != "!!timestamp" || node.Style == 0 && oldBoolean.MatchString(node.Value):
		r.errorf(node, "%s is not read as text; put it in quotes: %q", node.Value, node.Value)
	case t == reflect.TypeFor[nfd.MatchOp]() && !slices.Contains(rules.Operators(), node.Value):
		r.errorf(node, "unknown operator %q%s", node.Value, config.Suggest(node.Value, rules.Operators()))
	}
}

func (r *Reader) checkList(node *yaml.Node, item reflect.Type) {
	if node.Kind != yaml.SequenceNode {
		r.errorf(node, "a list is needed here")
		return
	}
	for _, member := range node.Content {
		if member.Tag == "!!null" {
			r.errorf(member, "this entry of the list is empty")
		}
		r.checkShape(member, item, true)
	}
}

func (r *Reader) checkMap(node *yaml.Node, t reflect.Type, whole bool) {
	fields, given := fieldsOf(t), map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch field, known := fields[key.Value]; {
		case key.Tag == "!!merge":
			whole = false
			r.checkMerged(value, t)
		case t.Kind() == reflect.Map && resolve(value).Tag == "!!null":
			r.errorf(key, "%s has no value, so the API server would drop it%s", key.Value, emptyHint(t.Elem()))
		case t.Kind() == reflect.Map:
			r.checkShape(value, t.Elem(), true)
		case known:
			given[key.Value] = value.Tag != "!!null"
			r.checkShape(value, field, true)
		default:
			names := slices.Sorted(maps.Keys(fields))
			given[config.Nearest(key.Value, names)] = true // One message is enough.
			r.errorf(key, "unknown field %q%s", key.Value, config.Suggest(key.Value, names))
		}
	}
	for _, name := range required[t] {
		if whole && !given[name] {
			r.errorf(node, "%s is missing", name)
		}
	}
}

func (r *Reader) checkMerged(node *yaml.Node, t reflect.Type) {
	merged := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		merged = node.Content
	}
	for _, part := range merged {
		r.checkShape(part, t, false)
	}
}

func emptyHint(t reflect.Type) string {
	if t.Kind() == reflect.String {
		return `; for an empty one, write ""`
	}
	return "; an expression is needed, such as {op: Exists}"
}

// fieldsOf returns the types of a struct's fields by their JSON names.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" {
			maps.Copy(fields, fieldsOf(field.Type))
		} else {
			fields[name] = field.Type
		}
	}
	return fields
}
