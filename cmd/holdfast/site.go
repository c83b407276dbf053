package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime/debug"
	"runtime/metrics"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/master"
	"github.com/holdfast-k8s/holdfast/worker"
)

// siteFlags find an installation.
type siteFlags struct {
	connectionFlags
	masterArgs, workerArgs string
	progress               *terminal.Progress
	// quiet leaves out the warning about a master that was not found.
	quiet bool
}

func (f *siteFlags) register(cmd *cobra.Command) {
	f.connectionFlags.register(cmd, "the installation's `namespace` (default: found by its master)")
	cmd.Flags().StringVar(&f.masterArgs, "master-args", "", "the `flags` of a master that is no Deployment, in quotes")
	cmd.Flags().StringVar(&f.workerArgs, "worker-args", "", "the `flags` of workers that are no DaemonSet, in quotes")
}

// registerWithNode also adds the flag -node.
func (f *siteFlags) registerWithNode(cmd *cobra.Command, node *string, usage string) {
	f.register(cmd)
	cmd.Flags().StringVar(node, "node", "", usage)
	_ = cmd.RegisterFlagCompletionFunc("node", f.completeNodes)
}

// withSnapshot reads the named nodes, or all, and calls work. Progress is off the screen when it returns.
func (f *siteFlags) withSnapshot(cmd *cobra.Command, nodes []string, work func(*inspect.Snapshot) error) error {
	return f.withSite(cmd, func(site inspect.Site) error {
		snapshot, err := load(cmd.Context(), site, nodes...)
		if err != nil {
			return err
		}
		return work(snapshot)
	})
}

// load reads a snapshot, and then gives the heap a fixed size. Planning makes much garbage and keeps little,
// so this both collects less often and peaks lower than doubling the heap each time would.
func load(ctx context.Context, site inspect.Site, nodes ...string) (*inspect.Snapshot, error) {
	const leastHeap = 235 << 20
	snapshot, err := site.Load(ctx, nodes...)
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetMemoryLimit(max(leastHeap, 3*int64(live[0].Value.Uint64())))
		debug.SetGCPercent(400)
	}
	return snapshot, err
}

func (f *siteFlags) withSite(cmd *cobra.Command, work func(inspect.Site) error) error {
	f.progress = terminal.NewProgress(cmd.ErrOrStderr())
	defer f.progress.Clear()
	site, err := f.find(cmd)
	if err == nil {
		err = work(site)
	}
	return inOneLine(err)
}

func (f *siteFlags) find(cmd *cobra.Command) (inspect.Site, error) {
	site := inspect.Site{Progress: f.progress}
	cluster, fallback, err := f.connect()
	if err != nil {
		return site, err
	}
	if site.Client, err = kube.NewClient(cluster, "cli"); err != nil {
		return site, err
	}
	search := inspect.Search{Namespace: f.overrides.Context.Namespace, Fallback: fallback}
	if site.Installation, err = inspect.Find(cmd.Context(), site.Client, search); err != nil {
		return site, err
	}
	if cmd.Flags().Changed("master-args") {
		site.Master = inspect.Program{Args: strings.Fields(f.masterArgs)}
	} else if site.Assumed = site.Deployment == nil; site.Assumed && !f.quiet {
		warn(cmd, "no master's Deployment was found, so the default config is assumed in the namespace "+site.Namespace+"; see -n and -master-args")
	}
	if cmd.Flags().Changed("worker-args") {
		site.Worker = inspect.Program{Args: strings.Fields(f.workerArgs)}
	}
	if site.MasterConfig, _, err = masterConfigOf(site.Master, nil); err != nil {
		return site, fmt.Errorf("the master's config: %w", err)
	}
	if site.WorkerConfig, _, err = workerConfigOf(site.Worker, nil); err != nil {
		return site, fmt.Errorf("the workers' config: %w", err)
	}
	return site, nil
}

func masterConfigOf(program inspect.Program, instead *inspect.File) (master.Config, []string, error) {
	cfg := master.DefaultConfig()
	warnings, err := readAsDaemon(newMasterCommand(), program, instead, &cfg, func(given *pflag.FlagSet) error { return applyMasterFlags(given, &cfg) })
	return cfg, warnings, err
}

func workerConfigOf(program inspect.Program, instead *inspect.File) (worker.Config, []string, error) {
	cfg := worker.DefaultConfig()
	warnings, err := readAsDaemon(newWorkerCommand(), program, instead, &cfg, func(given *pflag.FlagSet) error { return applyWorkerFlags(given, &cfg) })
	return cfg, warnings, err
}

// readAsDaemon builds a config from a daemon's arguments and files as the daemon does. instead, if not nil, replaces its config file.
func readAsDaemon(daemon *cobra.Command, program inspect.Program, instead *inspect.File, cfg any, applyFlags func(*pflag.FlagSet) error) ([]string, error) {
	daemon.FParseErrWhitelist.UnknownFlags = true
	if err := daemon.ParseFlags(withTwoDashes(daemon, program.Args)); err != nil {
		return nil, err
	}
	named := daemon.Flag("config")
	from := config.Sources{Options: daemon.Flag("options").Value.String()}
	switch file, mounted := program.Files[path.Clean(named.Value.String())]; {
	case instead != nil:
		from.File, from.Text = instead.Origin, append([]byte{}, instead.Text...)
	case mounted:
		from.File, from.Text = file.Origin, append([]byte{}, file.Text...)
	case named.Changed && program.Files != nil:
		return nil, fmt.Errorf("%s is in no ConfigMap; copy it here, and pass -%s-args with -config", named.Value, daemon.Name())
	case named.Changed:
		from.File, from.Named = named.Value.String(), true
	}
	warnings, err := config.Load(cfg, from)
	return warnings, errors.Join(err, applyFlags(daemon.Flags()))
}
