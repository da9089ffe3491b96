package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"bellmesh/cmd/viz/internal/study"
	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim/problem"
)

type listCmd struct{}

func (listCmd) Help() string { return "Example:\n\n  viz list" }

func (listCmd) Run(out *streams) error {
	table := tabwriter.NewWriter(out.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Problems")
	for _, b := range problem.Builtins() {
		fmt.Fprintf(table, "  %s\t%s\n", b.Name, b.Title)
	}
	fmt.Fprintln(table, "\nMethods (the first of each list is the default)")
	for _, name := range methods.Names() {
		var options []string
		for _, c := range methods.LookupTraits(name).ListChoices(new(control.Options)) {
			options = append(options, "--"+c.Option+" "+strings.Join(c.Supported, "|"))
		}
		fmt.Fprintf(table, "  %s\t%s\n", name, strings.Join(options, "  "))
	}
	fmt.Fprintln(table, "\nStudies")
	for _, s := range study.List() {
		fmt.Fprintf(table, "  %s\t%s\n", s.Name, s.Title)
	}
	return table.Flush()
}
