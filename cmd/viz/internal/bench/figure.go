package bench

import (
	"bytes"
	"strings"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
)

// measureFigureFormats times each format from the solution to the file's bytes, including field sampling.
func measureFigureFormats(s *session) error {
	solution, err := s.solve("car-on-hill", control.Options{Vertices: s.scaleSize(100_000)})
	if err != nil {
		return err
	}
	starts := solution.Model.Starts
	view := render.View{Axes: [2]int{0, 1}, SliceState: starts[0], Field: "value", Overlays: render.MeshOverlay | render.SwitchingOverlay}
	s.writeRow("format", "time", "file size")
	for _, format := range []figure.Format{figure.PNG, figure.PDF, figure.SVG} {
		var file bytes.Buffer
		elapsed, err := measureMinDuration(1+int(2*min(s.Scale, 1)), func() error {
			panel, err := figure.NewPanel(s.ctx, solution, figure.Request{Kind: figure.Map, Evaluation: control.EvaluateMesh, View: view, Starts: starts})
			if err != nil {
				return err
			}
			file.Reset()
			f := figure.Figure{Page: figure.Page{Width: figure.FullWidth, DPI: figure.PrintDPI}, Panels: []figure.Panel{panel}}
			return f.Write(s.ctx, &file, format)
		})
		if err != nil {
			return err
		}
		s.writeRow(strings.ToUpper(string(format[1:])), formatMilliseconds(elapsed), humanize.Bytes(uint64(file.Len())))
	}
	return nil
}
