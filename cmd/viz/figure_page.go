package main

import (
	"cmp"
	"fmt"
	"strings"

	"bellmesh/render/figure"
	"bellmesh/sim"
)

// pageFlags are the flags that also apply to a saved figure.
type pageFlags struct {
	Width   string     `group:"Page" placeholder:"8.5cm" help:"Width on paper, in cm, mm, in or pt (default: 17cm)."`
	DPI     *int       `group:"Page" name:"dpi" placeholder:"N" help:"Pixels per inch (default: 300, and 130 for a GIF)."`
	Columns *int       `group:"Page" placeholder:"N" help:"Panels in a row (default: two, if they fit)."`
	Style   string     `group:"Page" placeholder:"colour|grey" help:"grey is for print without colour."`
	Title   stringList `group:"Page" placeholder:"TEXT" help:"The figure's title; repeated, one for each panel. x_1, s^2 and \\theta are typeset."`
	Heading string     `group:"Page" placeholder:"TEXT" help:"A title above panels that have titles of their own."`
	XLabel  string     `group:"Page" name:"xlabel" placeholder:"TEXT" help:"The label along x."`
	YLabel  string     `group:"Page" name:"ylabel" placeholder:"TEXT" help:"The label along y."`
	CLabel  string     `group:"Page" name:"clabel" placeholder:"TEXT" help:"The label of the colour bar."`
	XLim    string     `group:"Page" name:"xlim" placeholder:"LO,HI" help:"The limits along x."`
	YLim    string     `group:"Page" name:"ylim" placeholder:"LO,HI" help:"The limits along y."`
	CLim    string     `group:"Page" name:"clim" placeholder:"LO,HI" help:"The range of the colours."`
	legendFlags
}

// apply sets the width, resolution, column count, legend and style of f from the flags that are set.
func (p *pageFlags) apply(f *figure.Figure) (err error) {
	if p.Width != "" {
		if f.Page.Width, err = figure.ParseWidth(p.Width); err != nil {
			return err
		}
		f.Columns = 0 // the saved column count may not fit the new width
	}
	f.Page.DPI = *cmp.Or(p.DPI, &f.Page.DPI)
	f.Columns = *cmp.Or(p.Columns, &f.Columns)
	if p.Columns != nil && f.Columns < 1 {
		return fmt.Errorf("--columns is %d, expected at least 1", f.Columns)
	}
	if err := p.applyLegendPosition(f); err != nil {
		return err
	}
	switch strings.ToLower(p.Style) {
	case "":
	case "colour", "color":
		f.Page.Grayscale = false
	case "grey", "gray", "greyscale", "grayscale":
		f.Page.Grayscale = true
	default:
		return fmt.Errorf("--style is %q, expected colour or grey", p.Style)
	}
	return nil
}

func (p *pageFlags) buildEdit() (figure.Edit, error) {
	e := figure.Edit{Titles: p.Title, Heading: p.Heading, Labels: [2]string{p.XLabel, p.YLabel}, ScaleLabel: p.CLabel}
	parseLimits := func(flag, text string, limits *sim.Interval) (err error) {
		if *limits, err = figure.ParseLimits(text); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
		return nil
	}
	return e, cmp.Or(parseLimits("--xlim", p.XLim, &e.Limits[0]), parseLimits("--ylim", p.YLim, &e.Limits[1]), parseLimits("--clim", p.CLim, &e.Scale))
}
