package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Aliases let a small file stand for a huge or endless one.
const (
	maxNodes = MaxSize
	maxDepth = 500
)

func (d *decoder) checkExpansion(node *yaml.Node, depth int) error {
	if d.nodes++; d.nodes > maxNodes || depth > maxDepth {
		return d.locate(node, "", fmt.Errorf("expands past the limit of %d values or %d levels", maxNodes, maxDepth))
	}
	for _, child := range resolve(node).Content {
		if err := d.checkExpansion(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

func mismatch(want string, node *yaml.Node) error {
	found := strconv.Quote(node.Value)
	switch node.Kind {
	case yaml.MappingNode:
		found = "a map"
	case yaml.SequenceNode:
		found = "a list"
	}
	return fmt.Errorf("expected %s, found %s", want, found)
}

type entry struct {
	key, value *yaml.Node
	merged     bool // It came in through "<<".
}

// entriesOf returns the entries of a map in the order in which to apply them.
func entriesOf(node *yaml.Node) ([]entry, error) {
	if node.Kind != yaml.MappingNode {
		return nil, mismatch("a map of keys and values", node)
	}
	var merged, own []entry
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := resolve(node.Content[i]), resolve(node.Content[i+1])
		if key.Kind != yaml.ScalarNode {
			return nil, mismatch("a key", key)
		}
		if key.ShortTag() != "!!merge" {
			own = append(own, entry{key: key, value: value})
			continue
		}
		bases := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			bases = value.Content
		}
		for _, base := range bases {
			entries, err := entriesOf(resolve(base))
			if err != nil {
				return nil, err
			}
			merged = append(entries, merged...) // The first base wins.
		}
	}
	for i := range merged {
		merged[i].merged = true
	}
	return append(merged, own...), nil
}

func decodeScalar(node *yaml.Node, target reflect.Value) error {
	isScalar := node.Kind == yaml.ScalarNode
	switch {
	case target.Kind() == reflect.String:
		if !isScalar {
			return mismatch("a string", node)
		}
		target.SetString(node.Value)
	case target.Kind() == reflect.Bool:
		switch strings.ToLower(node.Value) {
		case "true", "yes", "y", "on":
			target.SetBool(true)
		case "false", "no", "n", "off":
			target.SetBool(false)
		default:
			return mismatch("true or false", node)
		}
	case target.CanInt() || target.CanUint():
		// The YAML library would cut off a fraction.
		number, err := strconv.ParseFloat(node.Value, 64)
		if err == nil && number != float64(int64(number)) || node.Decode(target.Addr().Interface()) != nil {
			return mismatch("a whole number that fits "+target.Kind().String(), node)
		}
	default:
		if !isScalar || node.Decode(target.Addr().Interface()) != nil {
			return mismatch("a value of type "+target.Type().String(), node)
		}
	}
	return nil
}

func decodeAsJSON(node *yaml.Node, into any) error {
	value, err := jsonValue(node)
	if err != nil {
		return err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// jsonValue keeps numbers as they were typed. One that JSON cannot spell that way, such as 0300, is a string.
func jsonValue(node *yaml.Node) (value any, err error) {
	switch node = resolve(node); node.Kind {
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = jsonValue(node.Content[i])
		}
		return list, err
	case yaml.MappingNode:
		object := map[string]any{}
		entries, err := entriesOf(node)
		for i := 0; i < len(entries) && err == nil; i++ {
			object[entries[i].key.Value], err = jsonValue(entries[i].value)
		}
		return object, err
	}
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return json.RawMessage("null"), nil
	case tag == "!!bool":
		return strings.EqualFold(node.Value, "true"), nil
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
		return json.RawMessage(node.Value), nil
	}
	return node.Value, nil
}
