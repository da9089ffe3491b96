package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestREADMEExample(t *testing.T) {
	text, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), "```toml\n")
	file, rest, _ := strings.Cut(rest, "```")
	t.Chdir(t.TempDir())
	writeFile(t, "fishery.toml", file)
	for _, line := range regexp.MustCompile(`(?m)^viz (\w+ [^#\n]*)`).FindAllStringSubmatch(rest, -1) {
		runViz(t, splitArguments(line[1])...)
	}
	// In the steady state, the derivative of the growth equals the discount rate, and the harvest equals the growth.
	// The measured errors are 3e-5 and 0.002.
	row := readTable(t, runViz(t, "query", "fishery.hjb", "--state=43.75"), "stock,value,harvest,value_error")[0]
	if _, err := os.Stat("fishery.pdf"); err != nil || !isWithinTolerance(row[1], 62.7495, 2e-4) || !isWithinTolerance(row[2], 9.84375, 0.005) {
		t.Errorf("the steady state has %v (%v)", row, err)
	}
}

func TestDocumentationLinksResolve(t *testing.T) {
	pages, _ := fs.Glob(os.DirFS("../.."), "docs/*.md")
	nestedPages, _ := fs.Glob(os.DirFS("../.."), "docs/*/*.md")
	pages = append(pages, nestedPages...)
	link := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	notInAnchor := regexp.MustCompile(`[^\pL\pN #\n-]`)
	for _, page := range append(pages, "README.md") {
		text, err := os.ReadFile(filepath.Join("../..", page))
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target := text
			if match[1] != "" {
				target, err = os.ReadFile(filepath.Join("../..", filepath.Dir(page), match[1]))
			}
			if err != nil || match[2] != "" && !strings.Contains(strings.ReplaceAll(strings.ToLower(notInAnchor.ReplaceAllString(string(target), "")), " ", "-"), "#-"+match[2]+"\n") {
				t.Errorf("%s: the link %s is broken", page, match[0])
			}
			err = nil
		}
	}
}
