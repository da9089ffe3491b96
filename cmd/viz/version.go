package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by .ci/release. Other builds have the version that the go command records.
var release string

func formatVersion() string {
	name := release
	if info, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("Bellmesh %s, %s, %s/%s", name, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
