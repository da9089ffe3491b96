package main

import (
	"io"
)

type showCmd struct {
	Name string `arg:"" help:"A built-in problem, a saved solution, or a PNG that viz made."`
}

func (*showCmd) Help() string { return "Example:\n\n  viz show pendulum > mine.toml" }

func (c *showCmd) Run(out *streams) error {
	if isFigure(c.Name) {
		o, err := readOrigin(c.Name)
		if err == nil {
			_, err = io.WriteString(out.stdout, o.Source)
		}
		return err
	}
	p, _, err := new(solveFlags).openSource(c.Name)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out.stdout, p.Source)
	return err
}
