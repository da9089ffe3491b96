package render

import (
	"slices"
)

// drawBand fills a series' band. An entry with an end that cannot be plotted breaks it.
func (s *Series) drawBand(d *Drawing, a *Axes) {
	var lower, upper []Point
	flush := func() {
		if len(lower) == 1 {
			d.DrawLine(3, s.Color.ScaleAlpha(bandAlpha), lower[0], upper[0])
		} else if len(lower) > 1 {
			slices.Reverse(upper)
			d.Fill(slices.Concat(lower, upper), s.Color.ScaleAlpha(bandAlpha))
		}
		lower, upper = nil, nil
	}
	for _, ends := range s.Band {
		if len(ends) == 2 && a.X.isPlottable(ends[0].X) && a.X.isPlottable(ends[1].X) && a.Y.isPlottable(ends[0].Y) && a.Y.isPlottable(ends[1].Y) {
			lower, upper = append(lower, a.ToScreen(ends[0])), append(upper, a.ToScreen(ends[1]))
		} else {
			flush()
		}
	}
	flush()
}

const bandAlpha = 0.22
