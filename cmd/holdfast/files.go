package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/rulefile"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/worker"
)

const maxInputSize = 64 << 20

// fileFlags name manifests, as kubectl's -f does.
type fileFlags struct{ names []string }

func (f *fileFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.names, "filename", "f", nil, "a `file`, a folder of them, or - for stdin; repeatable, and the -f may be left out")
}

// args takes positional arguments for files too, so that -f *.yaml works.
func (f *fileFlags) args(_ *cobra.Command, args []string) error {
	if f.names = append(f.names, args...); len(f.names) == 0 {
		return errors.New("name a file with -f, or -f - for stdin")
	}
	return nil
}

func (f *fileFlags) read(cmd *cobra.Command) (files []inspect.File, err error) {
	for _, name := range f.names {
		paths, err := filesUnder(name)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			file, err := readInput(cmd, path)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

func filesUnder(name string) (paths []string, err error) {
	if info, err := os.Stat(name); name == "-" || err != nil || !info.IsDir() {
		return []string{name}, nil
	}
	err = filepath.WalkDir(name+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
			paths = append(paths, path)
		}
		return err
	})
	if err == nil && paths == nil {
		err = fmt.Errorf("%s has no .yaml, .yml or .json file", name)
	}
	return paths, err
}

func readInput(cmd *cobra.Command, path string) (inspect.File, error) {
	file, from := inspect.File{Origin: "stdin"}, cmd.InOrStdin()
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return file, err
		}
		defer opened.Close()
		file.Origin, from = path, opened
	}
	var err error
	if file.Text, err = io.ReadAll(io.LimitReader(from, maxInputSize+1)); len(file.Text) > maxInputSize {
		err = fmt.Errorf("%s is larger than %d MiB", file.Origin, maxInputSize>>20)
	}
	return file, err
}

func readManifests(files []inspect.File, settings *plan.Settings, namesOnly bool) (rulefile.Contents, error) {
	everything := worker.DefaultConfig()
	everything.Core.FeatureSources = []string{"all", "fake"}
	replayer, err := worker.NewReplayer(everything)
	if err != nil {
		return rulefile.Contents{}, err
	}
	reader := rulefile.Reader{Settings: settings, Features: replayer.Published(), NamesOnly: namesOnly}
	for _, file := range files {
		reader.Read(file.Origin, file.Text)
	}
	return reader.Contents, nil
}

func printProblems(p *terminal.Printer, problems []rulefile.Problem) {
	// Editors and CI find the place at the start of a whole line.
	unwrapped := *p
	unwrapped.Width = 0
	for _, problem := range problems {
		style := terminal.Bad
		if problem.Warning {
			style = terminal.Note
		}
		unwrapped.Line(style, "%s", problem)
	}
}

// refuseProblems shows problems on standard error, and fails if any is an error.
func refuseProblems(cmd *cobra.Command, contents rulefile.Contents) error {
	printProblems(terminal.New(cmd.ErrOrStderr()), contents.Problems)
	if count := contents.Errors(); count > 0 {
		return fmt.Errorf("the input has %s", terminal.Counted(count, "error"))
	}
	return nil
}
