package cluster

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
)

func play(role string, env ...string) Command {
	return Command{Program: os.Args[0], Env: append(env, roleVariable+"="+role)}
}

func waitForSIGTERM() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	fmt.Println("up")
	<-ctx.Done()
}

func playOwner() {
	c, err := Start(context.Background(), Options{Logf: func(string, ...any) {}})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Stop()
	waitForSIGTERM()
}

func playDaemon() {
	address, port := flag.String("bind-address", "", ""), flag.String("port", "", "")
	flag.Parse()
	fmt.Fprintln(os.Stderr, os.Getenv("SAY"))
	_, _ = io.Copy(os.Stdout, os.Stdin)
	if *port != "" {
		go func() {
			log.Fatal(http.ListenAndServe(*address+":"+*port, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprint(w, "# TYPE writes counter\nwrites{kind=\"a b\"} 2\nwrites{kind=\"c\"} 3\nwrites_failed 7\n")
			})))
		}()
		waitForSIGTERM()
	}
	os.Exit(3)
}

func TestDaemon(t *testing.T) {
	e := shared.Use(t)
	d := e.Start(play("daemon")).WaitReady()
	d.WaitForLog("up")
	metrics := d.Metrics()
	all, _ := metrics.Sum("writes")
	some, _ := metrics.Sum("writes", `kind="a b"`)
	if _, found := metrics.Sum("writes", `ind="c"`); all != 5 || some != 2 || found {
		t.Errorf("the sums are %v, %v and %v in %v", all, some, found, metrics)
	}
	if code := d.Stop(); code != 3 || d.Running() {
		t.Errorf("the exit code is %d", code)
	}
	wantFailure(t, e, "exited with code -1", func(e *Env) {
		d := e.Start(play("daemon"))
		d.Kill()
		d.WaitReady()
	})
	wantFailure(t, e, "has a data race", func(e *Env) {
		d = e.Start(play("daemon", "SAY=WARNING: DATA RACE")).WaitReady()
	})
	if d.Running() {
		t.Error("the daemon outlived its test")
	}
}

func TestRun(t *testing.T) {
	command := play("daemon", "SAY=hello")
	command.Stdin = "yes"
	got := shared.Use(t).Run(command)
	if got.Stdout != "yes" || strings.TrimSpace(got.Stderr) != "hello" || got.ExitCode != 3 {
		t.Errorf("got %+v", got)
	}
}
