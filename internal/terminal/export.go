package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// Export writes a value as "json" or "yaml".
func Export(out io.Writer, value any, format string) error {
	raw, err := json.MarshalIndent(value, "", "    ")
	if err != nil {
		return err
	}
	// JSON escapes only the controls below the space, and terminals obey more.
	text := make([]byte, 0, len(raw)+1)
	for _, r := range string(raw) + "\n" {
		if r > '~' && r <= 0xffff && !unicode.IsPrint(r) {
			text = fmt.Appendf(text, `\u%04x`, r)
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	if format == "yaml" {
		if text, err = yaml.JSONToYAML(text); err != nil {
			return err
		}
	}
	_, err = out.Write(text)
	return err
}
