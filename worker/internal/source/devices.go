package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/config"
)

// DeviceConfig holds the options that choose and name the labels of the devices on a bus.
type DeviceConfig struct {
	// DeviceClassWhitelist lists the classes, or their beginnings, of the devices that get labels.
	DeviceClassWhitelist []string `json:"deviceClassWhitelist"`
	// DeviceLabelFields lists the attributes that make up a label's name.
	DeviceLabelFields []string `json:"deviceLabelFields"`
}

var deviceClass = regexp.MustCompile(`^[0-9a-fA-F]{0,4}$`)

// Normalize puts the label fields in the order of valid, drops the unknown ones with a warning,
// and uses fallback if none remain.
func (c DeviceConfig) Normalize(source string, valid, fallback []string) (normal DeviceConfig, warnings []string) {
	for _, class := range c.DeviceClassWhitelist {
		normal.DeviceClassWhitelist = append(normal.DeviceClassWhitelist, strings.ToLower(class))
		if !deviceClass.MatchString(class) {
			warnings = append(warnings, fmt.Sprintf("sources.%s.deviceClassWhitelist: %q matches no device: use up to 4 hex digits, such as 03 or 0302", source, class))
		}
	}
	for _, field := range c.DeviceLabelFields {
		if !slices.Contains(valid, field) {
			warnings = append(warnings, fmt.Sprintf("sources.%s.deviceLabelFields: unknown field %q is ignored%s",
				source, field, config.Suggest(field, valid)))
		}
	}
	for _, field := range valid {
		if slices.Contains(c.DeviceLabelFields, field) {
			normal.DeviceLabelFields = append(normal.DeviceLabelFields, field)
		}
	}
	if normal.DeviceLabelFields == nil {
		normal.DeviceLabelFields = fallback
	}
	return normal, warnings
}

// LabelID returns the start of the names of a device's labels, and whether it gets any.
func (c DeviceConfig) LabelID(device map[string]string) (string, bool) {
	if !slices.ContainsFunc(c.DeviceClassWhitelist, func(class string) bool { return strings.HasPrefix(device["class"], class) }) {
		return "", false
	}
	parts := make([]string, len(c.DeviceLabelFields))
	for i, field := range c.DeviceLabelFields {
		parts[i] = device[field]
	}
	return strings.Join(parts, "_"), true
}
