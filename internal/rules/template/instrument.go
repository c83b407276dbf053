package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template/parse"
)

const (
	// An error unwinds nested ranges in quadratic time, so they count extra.
	rangeLevels = 10
	// A branch up to this cost is charged with its parent, saving a hook.
	cheapBranchSteps = 16
	hookSteps        = 2
)

// An instrumenter adds hooks to parse trees. Its methods return the steps
// that the caller has yet to charge for a node.
type instrumenter struct {
	allowed, used map[string]function
	refused       map[string]string
	tree          *parse.Tree
	variables     int
	err           error
}

// instrument makes trees charge for all they do, and returns the functions
// that they call.
func instrument(trees map[string]*parse.Tree, allowed map[string]function, refused map[string]string) (map[string]function, error) {
	in := instrumenter{allowed: allowed, refused: refused, used: map[string]function{}}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		in.tree, in.variables = trees[name], 0
		charge(in.tree.Root, in.list(in.tree.Root, 1))
	}
	return in.used, in.err
}

func charge(list *parse.ListNode, steps int) {
	list.Nodes = slices.Insert(list.Nodes, 0, hookAction(list.Pos, hookStep, steps+hookSteps))
}

func (in *instrumenter) fail(pos parse.Pos, message string) {
	if in.err == nil {
		place, _ := in.tree.ErrorContext(command(pos))
		in.err = fmt.Errorf("template: %s: %s", place, message)
	}
}

func (in *instrumenter) list(list *parse.ListNode, depth int) (steps int) {
	nodes := make([]parse.Node, 0, len(list.Nodes))
	for _, node := range list.Nodes {
		steps += 1 + in.statement(node, depth)
		if call, ok := node.(*parse.TemplateNode); ok {
			nodes = append(nodes, hookAction(call.Pos, hookNest, depth), call, hookAction(call.Pos, hookNest, -depth))
		} else {
			nodes = append(nodes, node)
		}
	}
	list.Nodes = nodes
	return steps
}

func (in *instrumenter) statement(node parse.Node, depth int) (steps int) {
	switch n := node.(type) {
	case *parse.ActionNode:
		steps = in.pipe(n.Pipe, depth)
		if len(n.Pipe.Decl) == 0 {
			n.Pipe.Cmds = append(n.Pipe.Cmds, hookCommand(n.Pos, hookValue))
			steps += hookSteps
		}
	case *parse.IfNode:
		steps = in.pipe(n.Pipe, depth) + max(in.branch(n.List, depth), in.branch(n.ElseList, depth))
	case *parse.WithNode:
		steps = in.pipe(n.Pipe, depth) + max(in.branch(n.List, depth), in.branch(n.ElseList, depth))
	case *parse.RangeNode:
		steps = in.pipe(n.Pipe, depth) + hookSteps
		n.Pipe.Cmds = append(n.Pipe.Cmds, hookCommand(n.Pos, hookRange))
		assignments := 0
		for _, variable := range n.Pipe.Decl {
			assignments += in.lookup(variable)
		}
		charge(n.List, assignments+in.list(n.List, depth+rangeLevels))
		steps += in.branch(n.ElseList, depth+rangeLevels)
	case *parse.TemplateNode:
		steps = in.pipe(n.Pipe, depth) + 2*hookSteps + len(n.Name)/bytesPerStep
	}
	return steps
}

func (in *instrumenter) branch(list *parse.ListNode, depth int) int {
	if list == nil {
		return 0
	}
	steps := in.list(list, depth+1)
	if steps <= cheapBranchSteps {
		return steps
	}
	charge(list, steps)
	return 0
}

func (in *instrumenter) pipe(pipe *parse.PipeNode, depth int) (steps int) {
	if pipe == nil {
		return 0
	}
	if depth > MaxNesting {
		in.fail(pipe.Pos, "over the "+fmt.Sprintf(nestingLimit, MaxNesting))
		return 0
	}
	for _, variable := range pipe.Decl {
		steps += in.lookup(variable)
	}
	if !pipe.IsAssign {
		in.variables += len(pipe.Decl)
	}
	commands := make([]*parse.CommandNode, 0, len(pipe.Cmds))
	for i, cmd := range pipe.Cmds {
		for _, arg := range cmd.Args {
			steps += in.operand(arg, depth)
		}
		if hook, first := argumentHook(cmd); hook != "" {
			steps += hookArguments(cmd.Args[first:], hook)
			if i > 0 {
				commands = append(commands, hookCommand(cmd.Pos, hook))
				steps += hookSteps
			}
		}
		commands = append(commands, cmd)
	}
	pipe.Cmds = commands
	return steps
}

func (in *instrumenter) operand(node parse.Node, depth int) int {
	switch n := node.(type) {
	case *parse.PipeNode:
		return 1 + in.pipe(n, depth+1)
	case *parse.ChainNode:
		return in.operand(n.Node, depth) + nameSteps(n.Field)
	case *parse.FieldNode:
		return nameSteps(n.Ident)
	case *parse.VariableNode:
		return in.lookup(n)
	case *parse.IdentifierNode:
		if reason, ok := in.refused[n.Ident]; ok {
			in.fail(n.Pos, fmt.Sprintf("function %q is refused: %s", n.Ident, reason))
		} else if f, ok := in.allowed[n.Ident]; ok {
			in.used[n.Ident] = f
		}
		return hookSteps
	}
	return 1 + len(node.String())/bytesPerStep
}

// lookup is the cost of a variable, which is found by linear search.
func (in *instrumenter) lookup(variable *parse.VariableNode) int {
	return nameSteps(variable.Ident) * (1 + in.variables/32)
}

func nameSteps(names []string) int {
	return len(names) + len(strings.Join(names, ""))/bytesPerStep
}

// argumentHook says which arguments of cmd need a hook, because it calls what
// cannot be wrapped: a method, or a built-in that reads its arguments.
func argumentHook(cmd *parse.CommandNode) (hook string, first int) {
	switch callee := cmd.Args[0].(type) {
	case *parse.FieldNode, *parse.ChainNode, *parse.VariableNode:
		return hookMethodArg, 1
	case *parse.IdentifierNode:
		switch callee.Ident {
		case "eq", "ne", "lt", "le", "gt", "ge":
			return hookValue, 1
		case "index":
			return hookValue, min(2, len(cmd.Args))
		}
	}
	return "", 0
}

func hookArguments(args []parse.Node, hook string) (steps int) {
	for i, arg := range args {
		switch arg.(type) {
		case *parse.NilNode, *parse.BoolNode, *parse.NumberNode:
			continue
		case *parse.StringNode:
			if hook == hookValue {
				continue // operand has charged for it
			}
		}
		pos := arg.Position()
		args[i] = pipeline(pos, command(pos, arg), hookCommand(pos, hook))
		steps += hookSteps
	}
	return steps
}
