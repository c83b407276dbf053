package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/rulefile"
	"github.com/holdfast-k8s/holdfast/master"
)

// daemonChange is what some files say of one daemon. A nil field stays as it runs.
type daemonChange struct {
	file *inspect.File
	args []string
}

func (c *daemonChange) of(running inspect.Program) inspect.Program {
	if c.args != nil {
		running.Args = c.args
	}
	return running
}

// readProposal takes rules, groups, config files, and the ConfigMaps and workloads that a chart renders.
func readProposal(cmd *cobra.Command, site inspect.Site, files []inspect.File, removal bool) (inspect.Proposal, error) {
	// Which outputs the master refuses is for the plan to show, node by node.
	contents, err := readManifests(files, &plan.Settings{}, removal)
	if err != nil {
		return inspect.Proposal{}, err
	}
	contents.Problems = slices.DeleteFunc(contents.Problems, func(p rulefile.Problem) bool { return p.ByConfig })
	if err := refuseProblems(cmd, contents); err != nil {
		return inspect.Proposal{}, err
	}
	proposal := inspect.Proposal{Rules: contents.Rules, Groups: contents.Groups, Delete: removal}
	changes, err := daemonChanges(contents.Others, files)
	switch {
	case err != nil:
		return proposal, err
	case removal && len(changes) > 0:
		return proposal, errors.New("-delete is for rules and groups; to plan the default config, pass a file with just `core: {}` or `restrictions: {}`")
	case len(changes)+len(proposal.Rules)+len(proposal.Groups) == 0:
		return proposal, errors.New("the input has no NodeFeatureRule, NodeFeatureGroup or config of a master or worker")
	}
	return proposal, addConfigs(cmd, &proposal, site, changes)
}

func addConfigs(cmd *cobra.Command, proposal *inspect.Proposal, site inspect.Site, changes map[string]*daemonChange) error {
	if c := changes["master"]; c != nil {
		cfg, warnings, err := masterConfigOf(c.of(site.Master), c.file)
		if warn(cmd, warnings...); err != nil {
			return err
		}
		proposal.Master = &cfg
	}
	if c := changes["worker"]; c != nil {
		cfg, warnings, err := workerConfigOf(c.of(site.Worker), c.file)
		if warn(cmd, warnings...); err != nil {
			return err
		}
		proposal.Worker = &cfg
	}
	return nil
}

// configFile returns the file as a daemon would get it. They read the text, in which 0300 is not a number, and only its first document.
func configFile(files []inspect.File, origin string) (*inspect.File, error) {
	file := &files[slices.IndexFunc(files, func(f inspect.File) bool { return f.Origin == origin })]
	if documents, _ := config.Documents(file.Text); len(documents) > 1 {
		return nil, fmt.Errorf("%s: a config must be in a file of its own", origin)
	}
	return file, nil
}

// daemonChanges returns them by role.
func daemonChanges(documents []rulefile.Other, files []inspect.File) (map[string]*daemonChange, error) {
	changes := map[string]*daemonChange{}
	of := func(role string) *daemonChange {
		if changes[role] == nil {
			changes[role] = &daemonChange{}
		}
		return changes[role]
	}
	for _, document := range documents {
		if document.Kind == "" {
			role, err := roleOfConfig(document)
			if err != nil {
				return nil, err
			}
			if of(role).file != nil {
				return nil, fmt.Errorf("%s: this is a second config of the %s", document.File, role)
			}
			if of(role).file, err = configFile(files, document.File); err != nil {
				return nil, err
			}
			continue
		}
		var object struct {
			Data map[string]string
			Spec struct{ Template corev1.PodTemplateSpec }
		}
		if !slices.Contains([]string{"ConfigMap", "Deployment", "DaemonSet"}, document.Kind) {
			continue
		}
		if err := json.Unmarshal(document.JSON, &object); err != nil {
			return nil, fmt.Errorf("%s: a %s: %w", document.File, document.Kind, err)
		}
		for _, role := range []string{"master", "worker"} {
			if text, found := object.Data["nfd-"+role+".conf"]; found {
				of(role).file = &inspect.File{Origin: document.File + " nfd-" + role + ".conf", Text: []byte(text)}
			}
			if _, args, found := inspect.ContainerOf(&object.Spec.Template.Spec, role); found {
				of(role).args = append([]string{}, args...)
			}
		}
	}
	return changes, nil
}

// roleOfConfig tells a config file by its keys.
func roleOfConfig(document rulefile.Other) (string, error) {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(document.JSON, &keys); err != nil {
		return "", fmt.Errorf("%s: %w", document.File, err)
	}
	ofMaster, _ := json.Marshal(master.DefaultConfig())
	roles := map[string]bool{}
	for key := range keys {
		switch key = strings.ToLower(key); {
		case key == "core" || key == "sources":
			roles["worker"] = true
		case strings.Contains(strings.ToLower(string(ofMaster)), `"`+key+`":`):
			roles["master"] = true
		}
	}
	if len(roles) != 1 || keys["master"] != nil || keys["worker"] != nil {
		return "", fmt.Errorf("%s is neither an API object nor the config of a master or a worker; for Helm values, pipe in `helm template`", document.File)
	}
	return slices.Collect(maps.Keys(roles))[0], nil
}
