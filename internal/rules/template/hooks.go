package template

import (
	"reflect"
	"text/template"
	"text/template/parse"
)

// Hooks are the functions that instrument adds to a template. The parser does
// not know them, so a template cannot call them itself.
const (
	hookStep      = "_step"
	hookNest      = "_nest"
	hookRange     = "_range"
	hookValue     = "_value"
	hookMethodArg = "_methodArg"
)

func (m *meter) hooks() template.FuncMap {
	return template.FuncMap{
		hookStep: func(n int) string {
			m.step(float64(n))
			return ""
		},
		hookNest: func(levels int) string {
			if m.nesting += levels; m.nesting > MaxNesting {
				m.exceed(nestingLimit, MaxNesting)
			}
			return ""
		},
		hookRange: func(v reflect.Value) reflect.Value {
			m.readKeys(v)
			return v
		},
		hookValue: func(v reflect.Value) reflect.Value {
			m.weigh(v)
			return v
		},
		// Only versions have methods. Keeping them small keeps every method cheap.
		hookMethodArg: func(v reflect.Value) reflect.Value {
			m.weigh(v)
			m.fitVersion(concrete(v).String())
			m.step(versionSteps)
			return v
		},
	}
}

const nestingLimit = "nesting limit of %d levels"

func command(pos parse.Pos, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: args}
}

func pipeline(pos parse.Pos, commands ...*parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: pos, Cmds: commands}
}

func hookCommand(pos parse.Pos, hook string) *parse.CommandNode {
	return command(pos, parse.NewIdentifier(hook).SetPos(pos))
}

// hookAction builds {{hook n}}.
func hookAction(pos parse.Pos, hook string, n int) parse.Node {
	call := hookCommand(pos, hook)
	call.Args = append(call.Args, &parse.NumberNode{NodeType: parse.NodeNumber, Pos: pos, IsInt: true, Int64: int64(n)})
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: pos, Pipe: pipeline(pos, call)}
}
