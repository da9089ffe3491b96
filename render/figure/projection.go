package figure

import (
	"cmp"

	"bellmesh/render"
)

// SetProjection changes the aspect of the panel's map and the camera of its surface. Zero values change nothing.
func (p *Panel) SetProjection(aspect render.Aspect, camera render.Camera) error {
	if p.Map == nil {
		return nil
	}
	m, err := p.Map.WithAspect(aspect)
	if err != nil {
		return err
	}
	p.Map = new(*m)
	p.Map.View.Camera = cmp.Or(camera, m.View.Camera)
	if p.Provenance != nil {
		p.Provenance = new(*p.Provenance)
		p.Provenance.View.Aspect = p.Map.View.Aspect
		p.Provenance.View.Camera = p.Map.View.Camera
	}
	return nil
}
