package main

import (
	"fmt"
	"io"
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"bellmesh/control"
)

// progressBar shows the progress of a computation on a terminal. A nil one shows nothing.
type progressBar struct {
	bar  *progressbar.ProgressBar
	name string
}

// newProgressBar returns nil unless w is a terminal.
func newProgressBar(w io.Writer, name string) *progressBar {
	if f, ok := w.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return nil
	}
	return &progressBar{name: name, bar: progressbar.NewOptions(100,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetWidth(20),
		progressbar.OptionSetDescription(name),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionShowDescriptionAtLineEnd(),
		progressbar.OptionClearOnFinish(),
	)}
}

// Drawing errors are ignored, because they must not abort the computation.

func (p *progressBar) showRound(s *control.Solution) {
	p.bar.Describe(fmt.Sprintf("%s: round %d, %s", p.name, s.Status.Rounds, s.FormatSize()))
	p.setFraction(s.Status.Progress)
}

func (p *progressBar) setFraction(fraction float64) {
	if p != nil {
		_ = p.bar.Set(int(99 * fraction))
	}
}

// erase removes the bar from the terminal until it is next set.
func (p *progressBar) erase() {
	if p != nil {
		_ = p.bar.Clear()
	}
}

func (p *progressBar) finish() {
	if p != nil {
		_ = p.bar.Finish()
	}
}
