package gc

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// Scope says what a cleanup covers. The zero value is the default instance, everywhere.
type Scope struct {
	// Node, if set, leaves every other node alone, and the Lease.
	Node string
	// Instance is the master's -instance.
	Instance string
	// Namespace, if set, leaves objects in every other namespace alone.
	Namespace string
}

// KeepsObjects reports whether only Nodes are cleaned. Objects do not say which instance they belong to,
// so for a named one only their namespace can.
func (s Scope) KeepsObjects() bool { return s.Instance != "" && s.Namespace == "" }

// Validate refuses names that nothing in a cluster can have.
func (s Scope) Validate() error {
	if s.Node != "" && len(validation.IsDNS1123Subdomain(s.Node)) > 0 {
		return fmt.Errorf("%q cannot be the name of a Node; %s", s.Node, nodeHint)
	}
	if s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0 {
		return fmt.Errorf("%q cannot be the name of a namespace", s.Namespace)
	}
	return ledger.Instance(s.Instance).Validate()
}

const nodeHint = "`kubectl get nodes` lists them"

// Cleanup is an uninstall that has been planned, and has changed nothing yet.
type Cleanup struct {
	Scope Scope
	// NodesSeen counts the Nodes in scope, and Nodes names those that have something to remove.
	NodesSeen int
	Nodes     []string
	// Keys says from how many Nodes each key will go, by kind: "label", "annotation", "resource" or "taint".
	Keys map[string]map[string]int
	// Objects are those of workers and topology updaters, and the FeatureSets that only they name. No master holds the Leases.
	Objects, Leases []Object
	// Masters, Workers and TopologyUpdaters name the pods and Leases of running programs that would put things back.
	Masters, Workers, TopologyUpdaters []string

	client *kube.Client
}

// PlanCleanup finds out what there is to remove. It only reads.
func PlanCleanup(ctx context.Context, config *rest.Config, scope Scope) (*Cleanup, error) {
	if err := scope.Validate(); err != nil {
		return nil, err
	}
	client, err := kube.NewClient(config, "cleanup")
	if err != nil {
		return nil, err
	}
	c := &Cleanup{Scope: scope, client: client}
	if err := c.survey(ctx); err != nil {
		return nil, err
	}
	if scope.Node != "" && c.NodesSeen == 0 && !slices.ContainsFunc(c.Objects, func(o Object) bool { return o.Kind != featureSetKind }) {
		return nil, fmt.Errorf("no Node is named %q; %s", scope.Node, nodeHint)
	}
	if err := c.findLeases(ctx); err != nil {
		return nil, err
	}
	if err := c.findPods(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// Steps returns the number of Nodes and objects that Run will work on.
func (c *Cleanup) Steps() int { return len(c.Objects) + len(c.Nodes) + len(c.Leases) }

func (c *Cleanup) eraser() eraser {
	return eraser{c.client.Nodes(), ledger.Instance(c.Scope.Instance)}
}

func (c *Cleanup) survey(ctx context.Context) (err error) {
	c.Keys = map[string]map[string]int{}
	c.NodesSeen, err = c.eraser().survey(ctx, c.Scope.Node, func(node string, removed []ledger.Key) {
		c.Nodes = append(c.Nodes, node)
		for _, key := range removed {
			if c.Keys[key.Kind.String()] == nil {
				c.Keys[key.Kind.String()] = map[string]int{}
			}
			c.Keys[key.Kind.String()][key.Name]++
		}
	})
	if err != nil || c.Scope.KeepsObjects() {
		return err
	}
	for _, k := range kinds {
		options := metav1.ListOptions{Limit: defaultPageSize}
		if c.Scope.Node != "" {
			k.narrow(&options, []string{c.Scope.Node})
		}
		err := k.each(ctx, c.client.Metadata, c.Scope.Namespace, options, func(node string, found metav1.Object) {
			if c.Scope.deletes(k, node, found) {
				object := newObject(k.name, k.resource, found)
				object.version = "" // A report that its worker updates meanwhile is still to go.
				c.Objects = append(c.Objects, object)
			}
		})
		if err != nil {
			return err
		}
	}
	return c.surveySets(ctx)
}

func (s Scope) deletes(k kind, node string, object metav1.Object) bool {
	return k.own(object, s.Namespace) && (s.Node == "" || s.Node == node)
}
