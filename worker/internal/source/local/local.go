// Package local parses feature files, with which other programs on a node add features and labels.
package local

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// Folder holds the feature files.
	Folder = "/etc/kubernetes/node-feature-discovery/features.d"
	// MaxFileSize is the size in bytes of the largest feature file.
	MaxFileSize = 64 << 10
)

// Entry is one line of a file, with the directives that apply to it.
type Entry struct {
	Name, Value        string
	NoLabel, NoFeature bool
	// Expires is zero for never.
	Expires time.Time
}

// File is a parsed feature file.
type File struct {
	Entries []Entry
	// Warnings each begin with a line number.
	Warnings []string
}

// Parse reads a file as UTF-8, or as UTF-16 if a byte-order mark says so.
func Parse(data []byte) (File, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return File{}, errors.New("it is not a text file")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(string(data), "\uFFFD"))
	var file File
	var next Entry
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		var err error
		switch {
		case line == "":
		case line[0] == '#':
			err = next.direct(line[1:])
		case line[0] == '=':
			err = errors.New("the line has no name before its \"=\"")
		default:
			name, value, hasValue := strings.Cut(line, "=")
			if !hasValue {
				value = "true"
			}
			next.Name, next.Value = strings.TrimSpace(name), strings.TrimSpace(value)
			file.Entries = append(file.Entries, next)
			next = Entry{Expires: next.Expires}
		}
		if err != nil {
			file.Warnings = append(file.Warnings, fmt.Sprintf("%d: %v", i+1, err))
		}
	}
	return file, nil
}

// direct applies a comment to the entry that follows, if the comment is a directive.
func (e *Entry) direct(comment string) error {
	directive, isDirective := strings.CutPrefix(strings.TrimSpace(comment), "+")
	if !isDirective || comment[0] == '+' {
		return nil
	}
	name, value, _ := strings.Cut(directive, "=")
	switch name, value = strings.TrimSpace(name), strings.TrimSpace(value); name {
	case "no-label":
		e.NoLabel = true
	case "no-feature":
		e.NoFeature = true
	case "expiry-time":
		expires, err := time.Parse(time.RFC3339, value)
		if err != nil {
			return fmt.Errorf("expiry-time %.40q is not a time such as 2030-01-02T15:04:05Z", value)
		}
		e.Expires = expires
	default:
		return fmt.Errorf("unknown directive %.40q (valid: expiry-time, no-feature, no-label)", name)
	}
	return nil
}

// Values is what a file says at one moment.
type Values struct {
	Features, Labels map[string]string
	// Until is when the next entry expires, or zero if none will.
	Until time.Time
}

// At returns the values of the entries that have not expired.
func (f File) At(now time.Time) Values {
	v := Values{Features: map[string]string{}, Labels: map[string]string{}}
	for _, entry := range f.Entries {
		if !entry.Expires.IsZero() {
			if !now.Before(entry.Expires) {
				continue
			}
			if v.Until.IsZero() || entry.Expires.Before(v.Until) {
				v.Until = entry.Expires
			}
		}
		v.Features[entry.Name], v.Labels[entry.Name] = entry.Value, entry.Value
		if entry.NoFeature {
			delete(v.Features, entry.Name)
		}
		if entry.NoLabel {
			delete(v.Labels, entry.Name)
		}
	}
	return v
}
