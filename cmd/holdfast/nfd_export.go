package main

import (
	"bytes"
	"os"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/worker"
)

// newNFDCommand has the flags and output of NFD's command of that name.
func newNFDCommand() *cobra.Command {
	root := &cobra.Command{Short: "NFD's command line. `holdfast` does more", Example: "  nfd export features"}
	root.AddCommand(newNFDExportCommand(), newNFDCompatCommand())
	return root
}

func newNFDExportCommand() *cobra.Command {
	var path string
	export := &cobra.Command{Use: "export", Short: "Write this machine's features or labels as JSON", Example: "  nfd export features -p features.json"}
	export.PersistentFlags().StringVarP(&path, "path", "p", "", "write to this `file` (default: standard output)")
	for name, part := range map[string]func(worker.Detection) any{
		"features": func(found worker.Detection) any { return found.Spec.Features },
		"labels":   func(found worker.Detection) any { return found.Spec.Labels },
	} {
		export.AddCommand(&cobra.Command{
			Use: name, Short: "Write this machine's " + name, Example: "  nfd export " + name,
			RunE: func(cmd *cobra.Command, _ []string) error {
				cfg := worker.DefaultConfig()
				cfg.Sources.CPU.CPUID.AttributeBlacklist = nil // As in NFD's export.
				found, err := detect(cmd, cfg, "")
				if err != nil {
					return err
				}
				if path == "" {
					return terminal.Export(cmd.OutOrStdout(), part(found), "json")
				}
				var text bytes.Buffer
				if err := terminal.Export(&text, part(found), "json"); err != nil {
					return err
				}
				return os.WriteFile(path, bytes.TrimSuffix(text.Bytes(), []byte("\n")), 0o644)
			},
		})
	}
	return export
}
