package main

import (
	"flag"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/version"
)

// daemonFlags are the flags that every daemon has.
type daemonFlags struct {
	kubeconfig  string
	bindAddress string
	port        uint16

	all  *pflag.FlagSet
	klog *flag.FlagSet
}

func (d *daemonFlags) register(cmd *cobra.Command) {
	cmd.Version = version.Get()
	d.all = cmd.Flags()
	d.all.StringVar(&d.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: KUBECONFIG, ~/.kube/config, or the pod's service account)")
	d.all.Uint16Var(&d.port, "port", 8080, "`port` for /healthz, /readyz and /metrics")
	d.all.StringVar(&d.bindAddress, "bind-address", "", "`address` for /healthz, /readyz and /metrics (default: all)")

	d.klog = flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(d.klog)
	d.klog.VisitAll(func(f *flag.Flag) {
		added := pflag.PFlagFromGoFlag(f)
		if added.Hidden = f.Name != "v"; !added.Hidden {
			added.Usage = "log `level`; klog's other flags work too"
		}
		d.all.AddFlag(added)
	})
}

func (d *daemonFlags) address() string {
	return net.JoinHostPort(d.bindAddress, strconv.Itoa(int(d.port)))
}

// configureLogging applies a config's klog map, whose keys are klog's flags in camelCase. Flags win.
func (d *daemonFlags) configureLogging(settings map[string]string) error {
	byKey := map[string]*flag.Flag{}
	d.klog.VisitAll(func(f *flag.Flag) { byKey[strings.ReplaceAll(f.Name, "_", "")] = f })
	for key, value := range settings {
		f := byKey[strings.ToLower(key)]
		switch {
		case f == nil:
			klog.Warningf("Ignoring klog.%s in the config: klog has no such setting", key)
		case !d.all.Changed(f.Name):
			if err := f.Value.Set(value); err != nil {
				return fmt.Errorf("klog.%s in the config: %w", key, err)
			}
		}
	}
	return nil
}

// configFlags say where a program's config comes from.
type configFlags struct {
	sources config.Sources
	all     *pflag.FlagSet
}

func (c *configFlags) register(cmd *cobra.Command, program string) {
	c.all = cmd.Flags()
	c.all.StringVar(&c.sources.File, "config", "/etc/kubernetes/node-feature-discovery/"+program+".conf",
		"config `file`; one that is named here must exist")
	c.all.StringVar(&c.sources.Options, "options", "", "inline config, as YAML or JSON, which wins over the file")
}

// load lays the file and the inline options over the defaults in cfg, and logs what has no effect.
func (c *configFlags) load(cfg any) error {
	c.sources.Named = c.all.Changed("config")
	warnings, err := config.Load(cfg, c.sources)
	for _, warning := range warnings {
		klog.Warning(warning)
	}
	return err
}

// shrinkAfterStartUp is for the daemons that run on every node.
func shrinkAfterStartUp() (cancel func() bool) {
	// This is enough for a worker's first report, and for the one that refers to a FeatureSet.
	const startUpTime = 10 * time.Second
	return time.AfterFunc(startUpTime, daemon.Shrink).Stop
}
