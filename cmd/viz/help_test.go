package main

import (
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func TestEveryHelpHasExamplesThatParse(t *testing.T) {
	lines := [][]string{{"--help"}}
	for field := range reflect.TypeFor[commands]().Fields() {
		if _, isCommand := field.Tag.Lookup("cmd"); isCommand {
			lines = append(lines, []string{strings.ToLower(field.Name), "--help"})
		}
	}
	for _, args := range lines {
		_, text, _ := strings.Cut(runViz(t, args...), "Example")
		examples := regexp.MustCompile(`(?m)^ +viz\b([^>#\n]*)`).FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1)
		if examples == nil {
			t.Errorf("viz %v has no example", args)
		}
		for _, example := range examples {
			if _, err := newParser(t.Context(), splitArguments(example[1]), &streams{io.Discard, io.Discard}, func(int) {}).Parse(splitArguments(example[1])); err != nil {
				t.Errorf("%s: %v", example[0], err)
			}
		}
	}
}

func TestVersion(t *testing.T) {
	if got := runViz(t, "--version"); !regexp.MustCompile(`^Bellmesh \S+, go\S+, \w+/\w+\n$`).MatchString(got) {
		t.Errorf("--version printed %q", got)
	}
}

func TestHelpCommandMatchesHelpFlag(t *testing.T) {
	if runViz(t, "help") != runViz(t, "--help") || runViz(t, "help", "solve") != runViz(t, "solve", "--help") {
		t.Error("viz help differs from --help")
	}
}
