// Package config reads the daemons' configuration: YAML or JSON, laid over defaults.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// MaxSize is the size in bytes of the largest config, which is also the most that a ConfigMap holds.
const MaxSize = 1 << 20

// Sources says where a config comes from.
type Sources struct {
	// File is the path of the config file, or empty for none.
	File string
	// Named is true if the user asked for File, which then has to exist.
	Named bool
	// Text, if not nil, is the content of File, which is then not read.
	Text []byte
	// Options is inline config, which wins over the file.
	Options string
}

// Retirer is a config struct that once had keys which no longer work.
type Retirer interface {
	// RetiredKeys maps each such key to advice, such as "use matchFeatures".
	RetiredKeys() map[string]string
}

// Load lays the file and then the inline options over the defaults in into, a pointer to a struct with json tags.
//
// Keys are case-insensitive. Lists replace, maps merge, and null empties a list, map or pointer.
// Keys that have no effect come back as warnings. After an error, into is partly written.
func Load(into any, from Sources) (warnings []string, err error) {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return nil, fmt.Errorf("cannot load a config into %T", into)
	}
	text := from.Text
	if from.File != "" && text == nil {
		text, err = readFile(from.File)
		if err != nil && (from.Named || !errors.Is(err, fs.ErrNotExist)) {
			return nil, fmt.Errorf("reading the config file: %w", err)
		}
	}
	file, options := decoder{origin: from.File}, decoder{origin: "-options"}
	if err := file.overlay(text, target.Elem()); err != nil {
		return file.warnings, err
	}
	err = options.overlay([]byte(from.Options), target.Elem())
	return append(file.warnings, options.warnings...), err
}

// Parse reads text as Load reads a file. Errors and warnings call it origin.
func Parse(into any, origin string, text []byte) (warnings []string, err error) {
	d := decoder{origin: origin}
	err = d.overlay(text, reflect.ValueOf(into).Elem())
	return d.warnings, err
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

func (d *decoder) overlay(text []byte, target reflect.Value) error {
	if len(text) > MaxSize {
		return fmt.Errorf("%s: larger than the limit of %d bytes", d.origin, MaxSize)
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	documents, err := parse(text)
	if err != nil {
		// Only a second attempt touches tabs, because in valid YAML they can be part of a value.
		documents, err = parse(expandIndentation(text))
	}
	if err != nil {
		return fmt.Errorf("%s: %w%s", d.origin, err, syntaxHint(text))
	}
	if len(documents) == 0 {
		return nil
	}
	for _, extra := range documents[1:] {
		d.warn(extra, "", "only the first YAML document is read")
	}
	if err := d.checkExpansion(documents[0], 0); err != nil {
		return err
	}
	return d.decode(documents[0], target, "")
}

// Documents returns those of a YAML stream that have content.
func Documents(text []byte) ([]*yaml.Node, error) {
	documents, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, syntaxHint(text))
	}
	return documents, nil
}

// parse returns the documents that have content.
func parse(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
}

// syntaxHint points at what pasted text brings along, which the parser's messages never name.
func syntaxHint(text []byte) string {
	for i, line := range bytes.Split(text, []byte("\n")) {
		content := bytes.TrimLeft(line, " \t")
		switch {
		case len(content) == 0 || content[0] == '#':
		case bytes.HasPrefix(content, []byte("```")):
			return fmt.Sprintf(" (line %d is a Markdown fence)", i+1)
		case bytes.HasPrefix(content, []byte("*:")):
			return fmt.Sprintf(` (line %d needs quotes: "*")`, i+1)
		case bytes.ContainsRune(content, '\u00a0'):
			return fmt.Sprintf(" (line %d has a no-break space)", i+1)
		case bytes.ContainsRune(line[:len(line)-len(content)], '\t'):
			return fmt.Sprintf(" (line %d is indented with a tab)", i+1)
		}
	}
	return ""
}

// expandIndentation replaces the tabs that indent a line with spaces, as a terminal would show them.
func expandIndentation(text []byte) []byte {
	const tabStop = 8
	var expanded []byte
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " \t")
		width := 0
		for _, c := range line[:len(line)-len(content)] {
			if c == '\t' {
				width += tabStop - width%tabStop
			} else {
				width++
			}
		}
		expanded = append(append(expanded, bytes.Repeat([]byte(" "), width)...), content...)
	}
	return expanded
}
