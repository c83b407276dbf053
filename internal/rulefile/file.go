// Package rulefile reads the manifests that people write, and finds in their rules what the API server
// or the master would refuse, with the place in the file.
package rulefile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// The kinds that are checked.
const (
	ruleKind  = "NodeFeatureRule"
	groupKind = "NodeFeatureGroup"
)

// Problem is a fault at a place in a file.
type Problem struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Warning is true for what is valid, but probably not meant.
	Warning bool   `json:"warning,omitempty"`
	Message string `json:"message"`
	// ByConfig is true for an output that another config of the master would allow.
	ByConfig bool `json:"-"`
}

func (p Problem) String() string {
	place := p.File
	for _, number := range []int{p.Line, p.Column} {
		if number > 0 {
			place += ":" + strconv.Itoa(number)
		}
	}
	if p.Warning {
		return place + ": warning: " + p.Message
	}
	return place + ": " + p.Message
}

// Other is a document that is neither a rule nor a group. Its Kind is empty if it is no API object.
type Other struct {
	File, Kind string
	JSON       []byte
}

// Contents is what some files hold.
type Contents struct {
	Rules    []*nfd.NodeFeatureRule
	Groups   []*nfd.NodeFeatureGroup
	Others   []Other
	Problems []Problem
}

// Errors counts the problems that are not warnings.
func (c *Contents) Errors() (count int) {
	for _, p := range c.Problems {
		if !p.Warning {
			count++
		}
	}
	return count
}

// Reader gathers the contents of files.
type Reader struct {
	// Settings say which outputs the master allows, and Features which features workers have.
	Settings *plan.Settings
	Features []string
	// NamesOnly leaves out every check but that of an object's name, for objects that are to be deleted.
	NamesOnly bool
	Contents

	file string
	// seen has the place of each object.
	seen map[string]string
}

var yamlLine = regexp.MustCompile(`^(?s)yaml: (?:unmarshal errors:\s*)?line (\d+): (.*)`)

// Read adds a file's documents.
func (r *Reader) Read(file string, text []byte) {
	r.file = file
	first := len(r.Problems)
	documents, err := config.Documents(text)
	r.syntaxError(err)
	for _, document := range documents {
		// Decoding finds repeated keys, and aliases that would expand without end.
		if err := document.Decode(new(any)); err != nil {
			r.syntaxError(err)
			continue
		}
		// This is the conversion that kubectl makes.
		source, err := yaml.Marshal(document)
		if err == nil {
			source, err = kubeyaml.YAMLToJSON(source)
		}
		if r.syntaxError(err); err == nil {
			r.readObject(document, source)
		}
	}
	slices.SortStableFunc(r.Problems[first:], func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
}

func (r *Reader) syntaxError(err error) {
	if err == nil {
		return
	}
	problem := Problem{File: r.file, Message: err.Error()}
	if found := yamlLine.FindStringSubmatch(problem.Message); found != nil {
		problem.Line, _ = strconv.Atoi(found[1])
		problem.Message = found[2]
	}
	r.Problems = append(r.Problems, problem)
}

func (r *Reader) errorf(at *yaml.Node, format string, args ...any) {
	r.Problems = append(r.Problems, Problem{File: r.file, Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)})
}

func (r *Reader) warnf(at *yaml.Node, format string, args ...any) {
	r.errorf(at, format, args...)
	r.Problems[len(r.Problems)-1].Warning = true
}

func (r *Reader) readObject(node *yaml.Node, source []byte) {
	var head struct {
		Kind  string
		Items []json.RawMessage
	}
	if json.Unmarshal(source, &head) != nil {
		r.errorf(node, "this is not an object with a kind")
		return
	}
	kinds := []string{ruleKind, groupKind}
	switch near := config.Nearest(head.Kind, kinds); {
	case head.Kind == ruleKind:
		if object := decode[nfd.NodeFeatureRule](r, node, source); object != nil {
			r.Rules = append(r.Rules, object)
			r.checkRules(node, object)
		}
	case head.Kind == groupKind:
		if object := decode[nfd.NodeFeatureGroup](r, node, source); object != nil {
			r.Groups = append(r.Groups, object)
			r.checkGroup(node, object)
		}
	case head.Items != nil || head.Kind == "List":
		for i, item := range head.Items {
			r.readObject(find(node, "items", strconv.Itoa(i)), item)
		}
	case near != "" && head.Kind != "NodeFeature":
		r.errorf(find(node, "kind"), "unknown kind %q; did you mean %q?", head.Kind, near)
	case head.Kind == "" && find(node, "spec") != node:
		r.errorf(node, "kind is missing%s", config.Suggest("", kinds))
	default:
		r.Others = append(r.Others, Other{r.file, head.Kind, source})
	}
}

// decode returns nil if the object does not have the shape of its kind.
func decode[T any](r *Reader, node *yaml.Node, source []byte) *T {
	object, before := new(T), r.Errors()
	r.checkIdentity(node)
	if !r.NamesOnly {
		r.checkShape(node, reflect.TypeFor[T](), true)
	}
	if err := json.Unmarshal(source, object); err != nil && !r.NamesOnly {
		if r.Errors() == before {
			r.errorf(node, "%v", err)
		}
		return nil
	}
	return object
}
