package config

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decoder walks YAML nodes, which unlike decoded values still have their line and the text that was typed.
type decoder struct {
	origin   string
	warnings []string
	nodes    int
	// strict means that the caller decides what a warning leads to.
	strict bool
}

func (d *decoder) place(node *yaml.Node, path string) string {
	if path == "" {
		return fmt.Sprintf("%s:%d", d.origin, node.Line)
	}
	return fmt.Sprintf("%s:%d: %s", d.origin, node.Line, path)
}

func (d *decoder) warn(node *yaml.Node, path, message string) {
	d.warnings = append(d.warnings, d.place(node, path)+": "+message)
}

// locate says where err, which may be nil, arose.
func (d *decoder) locate(node *yaml.Node, path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", d.place(node, path), err)
}

func (d *decoder) decode(node *yaml.Node, target reflect.Value, path string) error {
	node = resolve(node)
	if custom, ok := target.Addr().Interface().(Unmarshaler); ok {
		return custom.UnmarshalConfig(Value{d, node, path})
	}
	if isNull(node) {
		if slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Map, reflect.Slice, reflect.Interface}, target.Kind()) {
			target.SetZero()
		}
		return nil
	}
	switch custom := target.Addr().Interface().(type) {
	case json.Unmarshaler, *any:
		return d.locate(node, path, decodeAsJSON(node, custom))
	case encoding.TextUnmarshaler:
		if node.Kind != yaml.ScalarNode {
			return d.locate(node, path, mismatch("a string", node))
		}
		return d.locate(node, path, custom.UnmarshalText([]byte(node.Value)))
	}
	switch target.Kind() {
	case reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		return d.decode(node, target.Elem(), path)
	case reflect.Struct:
		return d.decodeStruct(node, target, path)
	case reflect.Map:
		return d.decodeMap(node, target, path)
	case reflect.Slice:
		return d.decodeList(node, target, path)
	default:
		return d.locate(node, path, decodeScalar(node, target))
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, target reflect.Value, path string) error {
	entries, err := entriesOf(node)
	if err != nil {
		return d.locate(node, path, err)
	}
	fields := fieldsOf(target)
	seen := map[string]int{}
	for _, entry := range entries {
		key, keyPath := entry.key, join(path, entry.key.Value)
		name, known := findFold(fields, key.Value)
		if !known {
			d.warn(key, keyPath, d.explainUnknown(key.Value, target, fields))
			continue
		}
		d.checkRepeat(seen, name, entry, keyPath)
		if err := d.decode(entry.value, fields[name], keyPath); err != nil {
			return err
		}
	}
	return nil
}

// checkRepeat warns of a key that is in seen, which has the line of each key so far.
func (d *decoder) checkRepeat(seen map[string]int, name string, e entry, path string) {
	if line, twice := seen[name]; twice {
		d.warn(e.key, path, fmt.Sprintf("also set on line %d%s", line, d.effect("; the later value wins")))
	}
	if !e.merged {
		seen[name] = e.key.Line
	}
}

func (d *decoder) effect(text string) string {
	if d.strict {
		return ""
	}
	return text
}

func (d *decoder) decodeMap(node *yaml.Node, target reflect.Value, path string) error {
	entries, err := entriesOf(node)
	if err != nil {
		return d.locate(node, path, err)
	}
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	seen := map[string]int{}
	for _, entry := range entries {
		d.checkRepeat(seen, entry.key.Value, entry, join(path, entry.key.Value))
		key, value := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		if err := decodeScalar(entry.key, key); err != nil {
			return d.locate(entry.key, path, err)
		}
		if err := d.decode(entry.value, value, join(path, entry.key.Value)); err != nil {
			return err
		}
		target.SetMapIndex(key, value)
	}
	return nil
}

func (d *decoder) decodeList(node *yaml.Node, target reflect.Value, path string) error {
	if node.Kind != yaml.SequenceNode {
		return d.locate(node, path, mismatch("a list", node))
	}
	list := reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content))
	for i, item := range node.Content {
		if err := d.decode(item, list.Index(i), fmt.Sprintf("%s[%d]", path, i)); err != nil {
			return err
		}
	}
	target.Set(list)
	return nil
}

// fieldsOf returns a struct's fields by key, with those of embedded structs.
func fieldsOf(target reflect.Value) map[string]reflect.Value {
	fields, own := map[string]reflect.Value{}, map[string]reflect.Value{}
	for field, value := range target.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && value.Kind() == reflect.Struct:
			maps.Copy(fields, fieldsOf(value))
		case name == "-" || !field.IsExported():
		case name == "":
			own[field.Name] = value
		default:
			own[name] = value
		}
	}
	maps.Copy(fields, own)
	return fields
}

func findFold[V any](in map[string]V, key string) (string, bool) {
	if _, found := in[key]; found {
		return key, true
	}
	for name := range in {
		if strings.EqualFold(name, key) {
			return name, true
		}
	}
	return "", false
}

func (d *decoder) explainUnknown(key string, target reflect.Value, fields map[string]reflect.Value) string {
	if retirer, ok := target.Addr().Interface().(Retirer); ok {
		retired := retirer.RetiredKeys()
		if name, found := findFold(retired, key); found {
			return "retired key" + d.effect(" is ignored") + "; " + retired[name]
		}
	}
	return "unknown key" + d.effect(" is ignored") + Suggest(key, slices.Sorted(maps.Keys(fields)))
}

func join(path, key string) string {
	key = strings.Trim(fmt.Sprintf("%q", key), `"`)
	if path == "" {
		return key
	}
	return path + "." + key
}
