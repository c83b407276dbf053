// Command tool prints the path of a program that the tests use, fetching it if need be.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/holdfast-k8s/holdfast/test/internal/programs"
)

func main() {
	path, err := find(context.Background(), os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(path)
}

func find(ctx context.Context, args []string) (string, error) {
	store, err := programs.Default()
	if err != nil {
		return "", err
	}
	finders := map[string]func(context.Context) (string, error){"helm": store.Helm, "kubectl": store.Kubectl}
	if len(args) != 1 || finders[args[0]] == nil {
		return "", errors.New("usage: tool helm|kubectl")
	}
	return finders[args[0]](ctx)
}
