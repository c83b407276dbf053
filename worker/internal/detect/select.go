package detect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// selectSources applies "all", "name" and "-name" from left to right.
func selectSources(setting string, words []string, sources []source.Source) (selected map[string]bool, warnings []string) {
	sources = slices.Concat(sources, []source.Source{{Name: customSource}, {Name: localSource}})
	valid := []string{"all"}
	for _, s := range sources {
		valid = append(valid, s.Name)
	}
	selected = map[string]bool{}
	for _, word := range words {
		name, off := strings.CutPrefix(strings.TrimSpace(word), "-")
		if !slices.Contains(valid, name) {
			warnings = append(warnings, fmt.Sprintf("%s: unknown source %q is ignored%s", setting, name, config.Suggest(name, valid)))
		}
		for _, s := range sources {
			if name == "all" && !s.OnlyByName || name == s.Name {
				selected[s.Name] = !off
			}
		}
	}
	return selected, warnings
}

// matchesAny reports whether key is one of the patterns, or starts like one that ends in "*".
func matchesAny(patterns []string, key string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return pattern == key || wild && strings.HasPrefix(key, prefix)
	})
}
