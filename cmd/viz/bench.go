package main

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"bellmesh/cmd/viz/internal/bench"
)

type benchCmd struct {
	Tables []string `arg:"" optional:"" help:"Any of ${tables} (default: all, in about three minutes)."`
}

func (*benchCmd) Help() string { return "Example:\n\n  viz bench launch runs" }

func (c *benchCmd) Run(ctx context.Context, out *streams) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	fmt.Fprintf(out.stderr, "%s, %s/%s, %d cores\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	return bench.Run(ctx, out.stdout, c.Tables, bench.Config{Program: program, Scale: 1})
}
