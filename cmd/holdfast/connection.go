package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

const completionTimeout = 3 * time.Second

// connectionFlags are kubectl's.
type connectionFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (c *connectionFlags) register(cmd *cobra.Command, namespaceUsage string) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.CurrentContext.Description = "kubeconfig context `name`; kubectl's other connection flags work too"
	names.ContextOverrideFlags.Namespace.Description = namespaceUsage
	kubectl := pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&c.overrides, kubectl, names)
	kubectl.VisitAll(func(f *pflag.Flag) { f.Hidden = f.Name != clientcmd.FlagContext && f.Name != clientcmd.FlagNamespace })
	cmd.Flags().AddFlagSet(kubectl)
	cmd.Flags().StringVar(&c.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: as kubectl finds it)")
}

// connect also silences the libraries, whose log lines would only repeat an error.
func (c *connectionFlags) connect() (*rest.Config, string, error) {
	klog.SetLogger(klog.Logger{})
	return kube.ConnectWith(c.kubeconfig, &c.overrides)
}

// inOneLine turns the errors that people meet most into advice.
func inOneLine(err error) error {
	var (
		request *url.Error
		status  *apierrors.StatusError
	)
	switch {
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	case errors.As(err, &request):
		address, _ := url.Parse(request.URL)
		return fmt.Errorf("cannot reach the cluster at %s (%w); check `kubectl cluster-info`, or pass --context", address.Host, request.Err)
	case apierrors.IsUnauthorized(err):
		return errors.New("the cluster does not accept your credentials; log in again, or pass --context")
	case apierrors.IsForbidden(err) && errors.As(err, &status):
		return fmt.Errorf("a right is missing (docs/cli.md lists those needed): %s", status.ErrStatus.Message)
	}
	return err
}

// completeNodes completes the name of a Node.
func (c *connectionFlags) completeNodes(cmd *cobra.Command, _ []string, start string) (names []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	if cluster, _, err := c.connect(); err == nil {
		if client, err := kube.NewClient(cluster, "cli"); err == nil {
			names, _ = inspect.NodeNames(ctx, client) // A shell has no place for an error.
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, start) }), cobra.ShellCompDirectiveNoFileComp
}
