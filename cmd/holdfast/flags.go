package main

import (
	"flag"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// withTwoDashes lets long flags be written as Go's flag package takes them, which is how NFD's are.
// Like NFD's master it drops empty arguments, which charts leave behind.
func withTwoDashes(cmd *cobra.Command, args []string) []string {
	result := make([]string, 0, len(args))
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case i == 0 && strings.HasPrefix(arg, cobra.ShellCompRequestCmd):
			// The last word is the one being typed.
			last := max(len(args)-1, 1)
			return slices.Concat(args[:1], withTwoDashes(cmd, args[1:last]), args[last:])
		case arg == "":
		case arg == "--":
			return append(result, args[i:]...)
		case arg == "-" || arg[0] != '-':
			if sub, _, err := cmd.Find([]string{arg}); err == nil {
				cmd = sub
			}
			result = append(result, arg)
		default:
			arg, needsValue := spellFlag(cmd, arg)
			result = append(result, arg)
			if needsValue && i+1 < len(args) {
				i++
				result = append(result, args[i])
			}
		}
	}
	return result
}

// spellFlag returns a flag as pflag takes it, and whether the next argument is its value.
func spellFlag(cmd *cobra.Command, arg string) (spelled string, needsValue bool) {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	bare := strings.TrimPrefix(arg[1:], "-")
	name, _, hasValue := strings.Cut(bare, "=")
	if long := cmd.Flag(name); long != nil {
		return "--" + bare, !hasValue && long.NoOptDefVal == ""
	}
	// A short flag may have its value attached, as in -ojson, but -owner-ref is a mistyped long one.
	if name != "" && arg[1] != '-' && !strings.Contains(name, "-") {
		if short := cmd.Flags().ShorthandLookup(name[:1]); short != nil && (len(name) == 1 || short.NoOptDefVal == "") {
			return arg, len(bare) == 1 && short.NoOptDefVal == ""
		}
	}
	// A short flag may come before the subcommand that has it.
	if len(name) == 1 {
		return arg, false
	}
	return "--" + bare, false
}

// typed makes a flag.Value a pflag.Value, whose type is shown in the help.
type typed struct {
	flag.Value
	name string
}

func (t typed) Type() string { return t.name }

// commaList is a flag that replaces a list.
type commaList struct{ list *[]string }

func (c commaList) Type() string   { return "list" }
func (c commaList) String() string { return strings.Join(*c.list, ",") }

func (c commaList) Set(text string) error {
	*c.list = []string{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			*c.list = append(*c.list, item)
		}
	}
	return nil
}

// replayFlags sets, on the flags that bind defines, the values that the user gave.
// It is how flags win over a config that is read after them.
func replayFlags(given *pflag.FlagSet, bind func(*pflag.FlagSet)) (err error) {
	again := pflag.NewFlagSet("", pflag.ContinueOnError)
	bind(again)
	given.Visit(func(f *pflag.Flag) {
		if err == nil && again.Lookup(f.Name) != nil {
			err = again.Set(f.Name, f.Value.String())
		}
	})
	return err
}
