package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"bellmesh/render"
)

// projectionFlags are the flags that select how a slice is projected on the page. They also apply to a saved figure.
type projectionFlags struct {
	Aspect string `group:"Page" placeholder:"auto|equal|free" help:"Equal scales along the axes of a map (default: auto, for two states of the same kind)."`
	Angles string `group:"Page" placeholder:"AZIMUTH,ELEVATION" help:"The direction from which a surface is seen, in degrees (default: -36,30)."`
}

func (p *projectionFlags) parseProjection() (aspect render.Aspect, camera render.Camera, err error) {
	if aspect, err = render.ParseAspect(cmp.Or(p.Aspect, "auto")); err != nil {
		return aspect, camera, fmt.Errorf("--aspect: %w", err)
	}
	if p.Angles == "" {
		return aspect, camera, nil
	}
	azimuth, elevation, _ := strings.Cut(p.Angles, ",")
	if camera.Azimuth, err = strconv.ParseFloat(strings.TrimSpace(azimuth), 64); err == nil {
		camera.Elevation, err = strconv.ParseFloat(strings.TrimSpace(elevation), 64)
	}
	if err != nil || camera == (render.Camera{}) {
		return aspect, camera, fmt.Errorf("--angles is %q, expected an azimuth and a positive elevation in degrees, such as -36,30", p.Angles)
	}
	return aspect, camera, camera.Validate()
}

// applyProjection applies the flags to the source's requests, or to the panels of its saved figure.
func (p *projectionFlags) applyProjection(s *figureSource) error {
	aspect, camera, err := p.parseProjection()
	for k := 0; k < len(s.requests) && err == nil; k++ {
		r := &s.requests[k]
		r.View.Aspect = aspect
		r.View.Camera = camera
		err = r.Validate(s.problem.Model)
	}
	for k := 0; s.savedFigure != nil && k < len(s.savedFigure.Panels) && err == nil; k++ {
		err = s.savedFigure.Panels[k].SetProjection(aspect, camera)
	}
	return err
}
