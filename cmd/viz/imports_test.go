package main

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestImportsFollowPackageTableOrder(t *testing.T) {
	t.Chdir("../..")
	page, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Package |")
	table, _, _ = strings.Cut(table, "## ")
	var order []string
	for _, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(table, -1) {
		order = append(order, regexp.MustCompile(`[a-z/]+`).FindAllString(cell, -1)...)
	}
	packageCount := 0
	err = filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if dir != "." && strings.ContainsAny(entry.Name()[:1], "._") {
			return fs.SkipDir
		}
		p, _ := build.ImportDir(dir, 0)
		if len(p.GoFiles) == 0 {
			return nil
		}
		packageCount++
		index := slices.Index(order, filepath.ToSlash(dir))
		if index < 0 {
			t.Errorf("%s is not in the table", dir)
		}
		for _, path := range p.Imports {
			if imported, ok := strings.CutPrefix(path, "bellmesh/"); ok && slices.Index(order, imported) < index {
				t.Errorf("%s imports %s, which is not below it", dir, imported)
			}
			if strings.Contains(path, "/ebiten") && filepath.ToSlash(dir) != "render/window" {
				t.Errorf("%s imports Ebitengine", dir)
			}
		}
		return nil
	})
	if err != nil || packageCount != len(order) {
		t.Errorf("the table has %d packages, and the module %d (%v)", len(order), packageCount, err)
	}
}
