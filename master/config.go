package master

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// Config is the master's config file. docs/configuration.md describes each key.
type Config struct {
	NoPublish         bool              `json:"noPublish"`
	ExtraLabelNs      Namespaces        `json:"extraLabelNs"`
	DenyLabelNs       Namespaces        `json:"denyLabelNs"`
	LabelWhiteList    config.Regexp     `json:"labelWhiteList"`
	EnableTaints      bool              `json:"enableTaints"`
	ResyncPeriod      config.Duration   `json:"resyncPeriod"`
	NfdAPIParallelism int               `json:"nfdApiParallelism"`
	InformerPageSize  int64             `json:"informerPageSize"`
	LeaderElection    LeaderElection    `json:"leaderElection"`
	Restrictions      Restrictions      `json:"restrictions"`
	Klog              map[string]string `json:"klog"`

	RemovalGrace       Grace    `json:"removalGrace"`
	MissingReportGrace Grace    `json:"missingReportGrace"`
	ProtectedLabels    []string `json:"protectedLabels"`
	StartupTaint       string   `json:"startupTaint"`
	MaxRequestRate     int      `json:"maxRequestRate"`

	// These have flags only.
	Instance             string       `json:"-"`
	EnableLeaderElection bool         `json:"-"`
	FeatureGates         FeatureGates `json:"-"`
}

// LeaderElection is the timing of the Lease.
type LeaderElection struct {
	LeaseDuration config.Duration `json:"leaseDuration"`
	RenewDeadline config.Duration `json:"renewDeadline"`
	RetryPeriod   config.Duration `json:"retryPeriod"`
}

// Restrictions limit what reports and rules can do to Nodes.
type Restrictions struct {
	DisableLabels                bool                  `json:"disableLabels"`
	DisableAnnotations           bool                  `json:"disableAnnotations"`
	DisableExtendedResources     bool                  `json:"disableExtendedResources"`
	DenyNodeFeatureLabels        bool                  `json:"denyNodeFeatureLabels"`
	AllowOverwrite               bool                  `json:"allowOverwrite"`
	NodeFeatureNamespaceSelector *metav1.LabelSelector `json:"nodeFeatureNamespaceSelector"`
}

// Namespaces is a set of label namespaces. As in NFD, inline options add to those of the file.
type Namespaces []string

// UnmarshalJSON adds a list to the set.
func (n *Namespaces) UnmarshalJSON(data []byte) error {
	var more []string
	if json.Unmarshal(data, &more) != nil {
		return fmt.Errorf("%s is not a list of namespaces", data)
	}
	*n = append(*n, more...)
	return nil
}

// DefaultConfig returns the config of a master that is given none.
func DefaultConfig() Config {
	seconds := func(n time.Duration) config.Duration { return config.Duration{Duration: n * time.Second} }
	return Config{
		ResyncPeriod:       config.Duration{Duration: time.Hour},
		NfdAPIParallelism:  10,
		InformerPageSize:   200,
		LeaderElection:     LeaderElection{LeaseDuration: seconds(15), RenewDeadline: seconds(10), RetryPeriod: seconds(2)},
		Restrictions:       Restrictions{AllowOverwrite: true},
		RemovalGrace:       Grace(5 * time.Minute),
		MissingReportGrace: Never,
	}
}

// RetiredKeys tells the config loader what to say of keys that NFD once had.
func (Config) RetiredKeys() map[string]string {
	return map[string]string{
		"resourceLabels": "use extendedResources in a NodeFeatureRule",
		"autoDefaultNs":  "use -feature-gates=DisableAutoPrefix=true",
	}
}

// Settings checks the config and returns the part of it that the planner needs.
// It is for Holdfast's own command line: the result's type is internal.
func (c Config) Settings(namespace string) (*plan.Settings, error) {
	protected, err := compileGlobs(c.ProtectedLabels)
	if err != nil {
		return nil, fmt.Errorf("protectedLabels: %w", err)
	}
	switch {
	case c.NfdAPIParallelism <= 0:
		return nil, fmt.Errorf("nfdApiParallelism is %d, and must be at least 1", c.NfdAPIParallelism)
	case c.StartupTaint != "" && len(validation.IsQualifiedName(c.StartupTaint)) > 0:
		return nil, fmt.Errorf("startupTaint %q is not a taint's key, such as example.com/not-labelled; leave out the value and effect", c.StartupTaint)
	case c.MaxRequestRate < 0:
		return nil, fmt.Errorf("maxRequestRate is %d, and must not be negative (0 sets no cap)", c.MaxRequestRate)
	case c.InformerPageSize < 0:
		return nil, fmt.Errorf("informerPageSize is %d, and must not be negative", c.InformerPageSize)
	}
	s := &plan.Settings{
		Instance: ledger.Instance(c.Instance), Namespace: namespace,
		RemovalGrace: time.Duration(c.RemovalGrace), MissingReportGrace: time.Duration(c.MissingReportGrace), Protected: protected,
		ExtraLabelNs: c.ExtraLabelNs, DenyLabelNs: c.DenyLabelNs, LabelWhiteList: c.LabelWhiteList.Regexp,
		DisableAutoPrefix:     c.FeatureGates.DisableAutoPrefix,
		DenyNodeFeatureLabels: c.Restrictions.DenyNodeFeatureLabels,
		ProtectForeignKeys:    !c.Restrictions.AllowOverwrite,
		StartupTaint:          c.StartupTaint,
	}
	for kind, disabled := range map[ledger.Kind]bool{
		ledger.Label: c.Restrictions.DisableLabels, ledger.Annotation: c.Restrictions.DisableAnnotations,
		ledger.Resource: c.Restrictions.DisableExtendedResources, ledger.Taint: !c.EnableTaints,
	} {
		if disabled {
			s.Disabled = append(s.Disabled, kind)
		}
	}
	return s, s.Instance.Validate()
}

var (
	globCharacters = regexp.MustCompile(`^[-A-Za-z0-9_./*]+$`)
	// regexpStar is ".*" where no real key has a dot. Read as a glob, it would quietly protect nothing.
	regexpStar = regexp.MustCompile(`(^|[-_/])\.\*`)
)

// compileGlobs returns one expression for patterns in which "*" is any text. It is nil for none.
func compileGlobs(patterns []string) (*regexp.Regexp, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	var alternatives []string
	for _, pattern := range patterns {
		if !globCharacters.MatchString(pattern) || regexpStar.MatchString(pattern) {
			return nil, errors.New(`"` + pattern + `" is not a key with "*" for any text, such as "nvidia.com/*" or "pci-*.present"`)
		}
		alternatives = append(alternatives, strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*"))
	}
	return regexp.Compile("^(" + regexp.QuoteMeta(ledger.DefaultPrefix) + ")?(" + strings.Join(alternatives, "|") + ")$")
}
