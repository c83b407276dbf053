package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// Forever is a grace period that never ends.
const Forever time.Duration = -1

// Settings is the part of the master's config that shapes plans.
type Settings struct {
	Instance ledger.Instance
	// Namespace is where the worker's reports are.
	Namespace string

	RemovalGrace       time.Duration
	MissingReportGrace time.Duration
	// Protected, if not nil, matches the keys that only a person may remove or change.
	Protected *regexp.Regexp

	ExtraLabelNs, DenyLabelNs []string
	LabelWhiteList            *regexp.Regexp
	DisableAutoPrefix         bool
	// Disabled has the kinds of output that are turned off.
	Disabled              []ledger.Kind
	DenyNodeFeatureLabels bool
	ProtectForeignKeys    bool
	// StartupTaint, if set, is the key of a taint that goes with the first labels from the node's current boot.
	StartupTaint string
}

// KeyOf gives a name without a namespace the default one.
func (s *Settings) KeyOf(kind ledger.Kind, name string) ledger.Key {
	if !s.DisableAutoPrefix && !strings.Contains(name, "/") {
		name = ledger.DefaultPrefix + name
	}
	return ledger.Key{Kind: kind, Name: name}
}

// errTurnedOff rejects a key as the config intends, so it is not worth telling anyone.
var errTurnedOff = errors.New("the master's config turns this output off")

// Permits checks a key against the config, which applies at once, to held keys too.
func (s *Settings) Permits(key ledger.Key, origin ledger.Origin) error {
	if slices.Contains(s.Disabled, key.Kind) || s.DenyNodeFeatureLabels && origin.Kind() == ledger.FromObject {
		return errTurnedOff
	}
	namespace, name, namespaced := strings.Cut(key.Name, "/")
	if !namespaced {
		namespace, name = "", namespace
	}
	switch {
	case key.Kind == ledger.Label:
		return s.permitsLabel(namespace, name)
	case key.Kind == ledger.Taint && !namespaced:
		return errors.New("a taint's key needs a namespace")
	case reserved(namespace) && !within(namespace, nfd.FeatureLabelNs):
		return fmt.Errorf("namespace %s is reserved for Kubernetes", namespace)
	}
	return nil
}

func (s *Settings) permitsLabel(namespace, name string) error {
	if namespace != "" && !slices.Contains(s.ExtraLabelNs, namespace) {
		if reserved(namespace) && !within(namespace, nfd.FeatureLabelNs) && !within(namespace, nfd.ProfileLabelNs) {
			return fmt.Errorf("namespace %s is reserved for Kubernetes; extraLabelNs would allow it", namespace)
		}
		for _, denied := range s.DenyLabelNs {
			if denied == namespace || strings.HasPrefix(denied, "*") && strings.HasSuffix(namespace, strings.TrimLeft(denied, "*")) {
				return fmt.Errorf("namespace %s is denied by %q in denyLabelNs", namespace, denied)
			}
		}
	}
	if s.LabelWhiteList != nil && !s.LabelWhiteList.MatchString(name) {
		return fmt.Errorf("the name does not match labelWhiteList %q", s.LabelWhiteList)
	}
	return nil
}

func reserved(namespace string) bool { return within(namespace, "kubernetes.io") }

func within(namespace, domain string) bool {
	prefix, found := strings.CutSuffix(namespace, domain)
	return found && (prefix == "" || strings.HasSuffix(prefix, "."))
}

// canonical checks that the API server would take a key and value, since one that it refuses fails the
// whole write. It returns the value as the server would store it.
func canonical(key ledger.Key, value string) (string, error) {
	name, effect := key.Name, ""
	if key.Kind == ledger.Taint {
		cut := strings.LastIndex(name, ":")
		name, effect = name[:cut], name[cut+1:]
	}
	if faults := validation.IsQualifiedName(name); len(faults) > 0 {
		return "", fmt.Errorf("invalid key: %s", faults[0])
	}
	switch key.Kind {
	case ledger.Annotation:
		if len(value) > nfd.FeatureAnnotationValueSizeLimit {
			return "", fmt.Errorf("the value has %d bytes, and the limit is %d", len(value), nfd.FeatureAnnotationValueSizeLimit)
		}
		return strings.ToValidUTF8(value, "\uFFFD"), nil
	case ledger.Resource:
		return canonicalQuantity(name, value)
	case ledger.Taint:
		if !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) {
			return "", fmt.Errorf("invalid effect %q (valid: NoSchedule, PreferNoSchedule, NoExecute)", effect)
		}
	}
	if faults := validation.IsValidLabelValue(value); len(faults) > 0 {
		return "", fmt.Errorf("invalid value %.80q: %s", value, faults[0])
	}
	return value, nil
}

// A huge exponent takes ParseQuantity minutes.
var hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)

func canonicalQuantity(name, value string) (string, error) {
	if slices.Contains([]string{"cpu", "memory", "pods", "ephemeral-storage"}, name) || strings.HasPrefix(name, "hugepages-") {
		return "", errors.New("the kubelet reports this resource")
	}
	if len(value) > validation.LabelValueMaxLength || hugeExponent.MatchString(value) {
		return "", fmt.Errorf("invalid quantity %.80q: out of range", value)
	}
	quantity, err := resource.ParseQuantity(value)
	if err != nil {
		return "", fmt.Errorf("invalid quantity %q", value)
	}
	quantity.RoundUp(resource.Milli)
	extended := strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/")
	if quantity.Sign() < 0 || extended && quantity.MilliValue()%1000 != 0 {
		return "", fmt.Errorf("invalid quantity %q: it must be a whole number, and not negative", value)
	}
	// The stored text can parse to another format: 1.5Gi is 1536Mi, but 0.1Ki is 102400m.
	stored := resource.MustParse(quantity.String())
	return stored.String(), nil
}
