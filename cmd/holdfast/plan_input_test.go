package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

func TestAConfigMustBeInAFileOfItsOwn(t *testing.T) {
	const config = "core: {sleepInterval: 1s}\n"
	for text, want := range map[string]string{
		"---\n" + config + "---\n": "<nil>", testRule + "\n---\n" + config: "a.yaml: a config must be in a file of its own",
	} {
		files := []inspect.File{{Origin: "a.yaml", Text: []byte(text)}}
		contents, err := readManifests(files, &plan.Settings{}, false)
		if err == nil {
			_, err = daemonChanges(contents.Others, files)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
}
