package config

import (
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// Unmarshaler is a type that can be written in more than one shape. Unlike json.Unmarshaler, it keeps track of lines.
type Unmarshaler interface {
	// UnmarshalConfig is called for null too, unless the type is behind a pointer.
	UnmarshalConfig(Value) error
}

// Value is a part of a config that is not decoded yet. As a field, it is zero if its key is missing.
type Value struct {
	decoder *decoder
	node    *yaml.Node
	path    string
}

// UnmarshalConfig keeps the value for later.
func (v *Value) UnmarshalConfig(from Value) error {
	*v = from
	return nil
}

// IsSet reports whether the value was written, even as null.
func (v Value) IsSet() bool { return v.node != nil }

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return isNull(v.node) }

// IsList reports whether the value is a list.
func (v Value) IsList() bool { return v.node.Kind == yaml.SequenceNode }

// IsMap reports whether the value is a map.
func (v Value) IsMap() bool { return v.node.Kind == yaml.MappingNode }

// Decode stores the value in into, a pointer.
func (v Value) Decode(into any) error {
	return v.decoder.decode(v.node, reflect.ValueOf(into).Elem(), v.path)
}

// Place returns the file, line and key of the value.
func (v Value) Place() string { return v.decoder.place(v.node, v.path) }

// Errorf returns an error that begins with the value's place.
func (v Value) Errorf(format string, args ...any) error {
	return v.decoder.locate(v.node, v.path, fmt.Errorf(format, args...))
}

// Warn adds a warning about the value.
func (v Value) Warn(message string) { v.decoder.warn(v.node, v.path, message) }

// Strict returns the value apart from the rest of the config, for a caller that must not ignore any key in it.
// Warnings about it and its parts go to Doubts instead.
func (v Value) Strict() Value {
	v.decoder = &decoder{origin: v.decoder.origin, strict: true}
	return v
}

// Doubts returns the unknown and repeated keys met so far in a Strict value.
func (v Value) Doubts() []string { return v.decoder.warnings }

// Find returns the deepest part of the value on the way along keys, which are map keys and list positions.
func (v Value) Find(keys ...string) Value {
	for _, key := range keys {
		parts := map[string]Value{}
		if entries, err := entriesOf(v.node); err == nil {
			for _, entry := range entries {
				parts[entry.key.Value] = Value{v.decoder, entry.value, join(v.path, entry.key.Value)}
			}
		} else {
			for i, item := range v.node.Content {
				parts[fmt.Sprint(i)] = Value{v.decoder, resolve(item), fmt.Sprintf("%s[%d]", v.path, i)}
			}
		}
		name, found := findFold(parts, key)
		if !found {
			break
		}
		v = parts[name]
	}
	return v
}
