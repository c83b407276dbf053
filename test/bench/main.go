// Command bench measures a master against a real control plane with many Node objects.
// docs/performance.md describes each figure.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

type options struct {
	sizes          []int
	peer, peerArgs string
	// inputs is the folder with hosts/ and rule-cases/.
	inputs, chart string
	// changes is how many single changes are timed, idle how long the worker is left alone,
	// and quiet how long a master must make no request to count as done.
	changes int
	// short leaves out the churn and the worker.
	short       bool
	idle, quiet time.Duration
}

func main() {
	o := options{sizes: []int{1000}, changes: 41, idle: 70 * time.Second, quiet: 3 * time.Second}
	flag.Func("nodes", "numbers of Nodes, with commas between (default 1000)", func(text string) (err error) {
		o.sizes, err = parseSizes(text)
		return err
	})
	flag.StringVar(&o.peer, "peer", "", "another NFD-compatible master `binary`, to measure in the same run")
	flag.StringVar(&o.peerArgs, "peer-args", "-nfd-api-parallelism=100 -port=-1", "its arguments; no port can be bound to -1, so it serves nothing")
	flag.StringVar(&o.inputs, "inputs", "../shared", "`folder` with hosts/gpu-server.report.json and rule-cases/vendor-rules.json")
	flag.StringVar(&o.chart, "chart", "", "write a chart of the results to this SVG `file`")
	flag.BoolVar(&o.short, "short", false, "leave out the churn and the idle worker")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nbench:", err)
		os.Exit(1)
	}
}

func parseSizes(text string) (sizes []int, err error) {
	for word := range strings.SplitSeq(text, ",") {
		size, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || size < 1 {
			return nil, fmt.Errorf("%q is not a number of Nodes", word)
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

func run(ctx context.Context, o options, out, log io.Writer) error {
	products := []product{holdfast()}
	if o.peer != "" {
		other, err := peer(o.peer, o.peerArgs)
		if err != nil {
			return err
		}
		products = []product{other, holdfast()}
	}
	fleet, err := loadFleet(o.inputs, log)
	if err != nil {
		return err
	}
	var columns []*column
	for _, size := range o.sizes {
		fullSize := map[measure]float64{}
		for _, p := range products {
			t := &trial{options: o, product: p, fleet: fleet, size: size, fullSize: fullSize}
			t.column = &column{product: p.name, size: size, values: map[measure]float64{}}
			t.progress = newProgress(log, t.column.title())
			if err := t.onOwnCluster(ctx); err != nil {
				return fmt.Errorf("%s: %w", t.column.title(), err)
			}
			columns = append(columns, t.column)
		}
	}
	if err := writeTable(out, columns); err != nil || o.chart == "" {
		return err
	}
	return os.WriteFile(o.chart, []byte(chart(columns)), 0o644)
}

// onOwnCluster keeps one trial's objects from slowing another's.
func (t *trial) onOwnCluster(ctx context.Context) error {
	c, err := cluster.Start(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	defer c.Stop()
	var logs strings.Builder
	if err := cluster.Script(ctx, &logs, func(script cluster.T) { t.run(c.Use(script)) }); err != nil {
		return fmt.Errorf("%w\n\n%s", err, &logs)
	}
	return nil
}
