//go:build !amd64

package cpu

func queryLeaf(_, _ uint32) registers { return registers{} }
