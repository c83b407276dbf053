package template

import (
	"bytes"
	"fmt"
	"strings"
)

func splitOutput(output []byte) (map[string]string, error) {
	pairs := map[string]string{}
	for line := range bytes.Lines(output) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		key, value, ok := strings.Cut(string(line), "=")
		if !ok {
			return nil, fmt.Errorf("output line %q has no \"=\": want key=value", abbreviate(key))
		}
		pairs[key] = value
	}
	return pairs, nil
}
