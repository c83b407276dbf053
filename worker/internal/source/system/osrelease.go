package system

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

var (
	assignment = regexp.MustCompile(`^(\w+)[ \t]*=[ \t]*(.*)$`)
	versionID  = regexp.MustCompile(`^[vV]?(\d+)(?:\.(\d+))?(?:[-.+_~].*)?$`)
)

func readOSRelease(host hostfs.FS) (source.Value, error) {
	path := "/etc/os-release"
	text, err := host.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, hostfs.ErrNoMount) {
		path = "/usr/lib/os-release"
		var fallbackErr error
		if text, fallbackErr = host.ReadFile(path); !errors.Is(fallbackErr, fs.ErrNotExist) {
			err = fallbackErr
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return source.Value{}, nil
	} else if err != nil {
		return source.Value{}, err
	}
	attributes := parseOSRelease(string(text))
	if len(attributes) == 0 {
		// No system describes itself that way: the file is damaged, or is being rewritten.
		return source.Value{}, fmt.Errorf("%s has no KEY=value line", path)
	}
	return source.Value{Attributes: attributes}, nil
}

// parseOSRelease follows os-release(5), and adds the parts of VERSION_ID.
func parseOSRelease(text string) map[string]string {
	attributes := map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		// As in NFD, KEY= is left out and KEY="" is kept.
		if match := assignment.FindStringSubmatch(strings.TrimSpace(line)); match != nil && match[2] != "" {
			attributes[match[1]] = unquote(match[2])
		}
	}
	if match := versionID.FindStringSubmatch(attributes["VERSION_ID"]); match != nil {
		attributes["VERSION_ID.major"] = match[1]
		if match[2] != "" {
			attributes["VERSION_ID.minor"] = match[2]
		}
	}
	return attributes
}

// unquote reads a value as a shell would, but keeps unquoted spaces between words.
func unquote(text string) string {
	var value []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c, rest := text[i], text[i+1:]; {
		case c == '\\' && rest != "" && isEscape(quote, rest[0]):
			value = append(value, rest[0])
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t') && strings.HasPrefix(strings.TrimLeft(rest, " \t"), "#"):
			return string(value)
		default:
			value = append(value, c)
		}
	}
	return string(value)
}

func isEscape(quote, next byte) bool {
	return quote == 0 || quote == '"' && strings.IndexByte("\"\\$`", next) >= 0
}
