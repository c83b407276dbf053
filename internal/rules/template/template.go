// Package template runs the labelsTemplate and varsTemplate of a rule: Go
// text/template with Sprig, bounded in time, memory and output. The bounds
// count steps and bytes, so the same inputs always give the same result.
package template

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"
)

// Data holds the matched elements by domain and feature.
type Data = map[string]map[string][]map[string]string

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	trees    map[string]*parse.Tree // metered, and shared by all runners
	used     map[string]function
	runners  sync.Pool
	failures costlyFailures
}

// A runner binds the trees to one meter. text/template has no way to pass
// state to functions, so runners are reused rather than built for each run.
type runner struct {
	meter
	template *template.Template
}

// Parse compiles text, refusing functions that are not repeatable.
func Parse(text string) (*Template, error) {
	if len(text) > MaxTextBytes {
		return nil, fmt.Errorf("template of %d bytes is over the size limit of %d bytes", len(text), MaxTextBytes)
	}
	allowed, refused := allowedFunctions(), refusedFunctions()
	names := make(template.FuncMap, len(allowed)+len(refused))
	for name := range allowed {
		names[name] = fmt.Sprint
	}
	for name := range refused {
		names[name] = fmt.Sprint
	}
	parsed, err := template.New("").Funcs(names).Parse(text)
	if err != nil {
		return nil, explain(err)
	}
	t := &Template{trees: map[string]*parse.Tree{}}
	for _, defined := range parsed.Templates() {
		t.trees[defined.Name()] = defined.Tree
	}
	if t.used, err = instrument(t.trees, allowed, refused); err != nil {
		return nil, explain(err)
	}
	return t, nil
}

// Run executes the template and splits its output into keys and values. It
// never changes data.
func (t *Template) Run(data Data) (map[string]string, error) {
	if err := t.failures.recall(data); err != nil {
		return nil, err
	}
	r, ok := t.runners.Get().(*runner)
	if !ok {
		var err error
		if r, err = t.newRunner(); err != nil {
			return nil, err
		}
	}
	defer func() {
		r.reset()
		t.runners.Put(r)
	}()
	if err := r.template.Execute(&r.meter, data); err != nil {
		explained := explain(err)
		if errors.As(err, new(limitError)) {
			t.failures.remember(data, explained)
		}
		return nil, explained
	}
	return splitOutput(r.output)
}

func (t *Template) newRunner() (*runner, error) {
	r := &runner{template: template.New("").Option("missingkey=error")}
	funcs := r.hooks()
	for name, f := range t.used {
		funcs[name] = f.bind(name, &r.meter)
	}
	r.template.Funcs(funcs)
	for name, tree := range t.trees {
		if _, err := r.template.AddParseTree(name, tree); err != nil {
			return nil, fmt.Errorf("defining template %q: %w", name, err)
		}
	}
	return r, nil
}

// explain rewrites an error of text/template for the author of the rule: it
// hides the hooks, and is short enough for a status or an event.
func explain(err error) error {
	message := err.Error()
	if rest, ok := strings.CutPrefix(message, "template: :"); ok {
		message = "line " + rest
	}
	var limit limitError
	if place, _, ok := strings.Cut(message, ": executing "); ok && errors.As(err, &limit) {
		return fmt.Errorf("%s: %w", place, limit)
	}
	return errors.New(abbreviate(strings.NewReplacer(
		`executing "" `, "", " | "+hookValue, "", " | "+hookMethodArg, "", "<"+hookRange+">", "<range>",
	).Replace(message)))
}

// abbreviate keeps both ends, which hold the place and the cause.
func abbreviate(s string) string {
	const keep = 200
	if len(s) <= 2*keep {
		return s
	}
	return strings.ToValidUTF8(s[:keep]+"..."+s[len(s)-keep:], "")
}
