package detect

import (
	"errors"
	"maps"
	"slices"

	"k8s.io/klog/v2"
)

// logChanges reports each problem when it begins or its cause changes, and not on every pass.
func logChanges(log klog.Logger, before, now *Result) {
	if before == nil {
		before = &Result{}
	}
	for _, warning := range now.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			log.Info("A setting or file needs attention", "warning", warning)
		}
	}
	for _, key := range changed(before.Provenance.Stale, now.Provenance.Stale) {
		log.Error(errors.New(now.Provenance.Stale[key]), "Cannot read a feature; keeping its last good value", "feature", key)
	}
	for _, key := range changed(before.Provenance.Unknown, now.Provenance.Unknown) {
		log.Error(errors.New(now.Provenance.Unknown[key]), "Cannot read a feature; reporting it as unknown", "feature", key)
	}
	for _, faults := range []map[string]string{before.Provenance.Stale, before.Provenance.Unknown} {
		for key := range faults {
			if now.Provenance.Stale[key] == "" && now.Provenance.Unknown[key] == "" {
				log.Info("Feature can be read again", "feature", key)
			}
		}
	}
	for _, key := range changed(before.Dropped, now.Dropped) {
		log.Info("Dropping a label", "label", key, "reason", now.Dropped[key])
	}
}

func changed(before, now map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(key string) bool { return before[key] == now[key] })
}
