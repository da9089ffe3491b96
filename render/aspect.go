package render

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// Aspect selects whether a unit has the same length along both axes of a map.
type Aspect string

// The aspects.
const (
	AutoAspect  Aspect = ""      // equal if the two states are of the same kind
	EqualAspect Aspect = "equal" // equal scales
	FreeAspect  Aspect = "free"  // the map fills its area
)

// The largest ratio of the sides of a map with equal scales: by default, and on request.
const maxAutoSideRatio, maxSideRatio = 4, 20

// ParseAspect returns the aspect named "auto", "equal" or "free".
func ParseAspect(name string) (Aspect, error) {
	switch aspect := Aspect(name); aspect {
	case "auto":
		return AutoAspect, nil
	case EqualAspect, FreeAspect:
		return aspect, nil
	}
	return "", fmt.Errorf("aspect is %q, expected auto, equal or free", name)
}

// computeSideRatio returns the ratio of the wider interval to the narrower.
func computeSideRatio(x, y sim.Interval) float64 {
	return max(x.Width()/y.Width(), y.Width()/x.Width())
}

// ValidateEqualScales returns an error if a map of these ranges would be too narrow to read with equal scales.
func ValidateEqualScales(x, y sim.Interval) error {
	if ratio := computeSideRatio(x, y); !(ratio <= maxSideRatio) {
		return fmt.Errorf("equal scales need axis ranges within a factor of %d of each other, but they differ by a factor of %.3g", maxSideRatio, ratio)
	}
	return nil
}

// HasEqualScales reports whether the view's map of m has equal scales.
func (v *View) HasEqualScales(m *sim.Model) bool {
	if v.IsCurve(m) || v.Aspect == FreeAspect {
		return false
	}
	ratio := computeSideRatio(v.newAxis(m, 0).Range, v.newAxis(m, 1).Range)
	if v.Aspect == EqualAspect {
		return ratio <= maxSideRatio
	}
	return ratio <= maxAutoSideRatio && areSameKind(m, v.Axes[0], v.Axes[1])
}

// areSameKind reports whether the states i and j measure the same quantity. Their units decide if both have one.
// Otherwise they must be named as components of one vector, or span the plane of the animation or of a round region.
func areSameKind(m *sim.Model, i, j int) bool {
	a, b := m.States[i], m.States[j]
	if a.IsTime() || b.IsTime() {
		return false
	}
	if unitA, unitB := parseUnit(a.Label), parseUnit(b.Label); unitA != "" && unitB != "" {
		return unitA == unitB
	}
	if p, ok := m.System.(*problem.Problem); ok && p.Animation != nil && p.Animation.Plane != nil {
		if plane := p.Animation.Plane[:]; slices.Contains(plane, i) && slices.Contains(plane, j) {
			return true
		}
	}
	return areComponentNames(a.Name, b.Name) || areComponentNames(a.Label, b.Label) || hasRoundRegion(m, i, j)
}

var unitPattern = regexp.MustCompile(`\s[(\[](.+)[)\]]$`)

// parseUnit returns the bracketed end of a label such as "height (m)", or "".
func parseUnit(label string) string {
	if match := unitPattern.FindStringSubmatch(label); match != nil {
		return match[1]
	}
	return ""
}

// areComponentNames reports whether two names differ only in one of the letters x, y and z, as vx and vy do.
func areComponentNames(a, b string) bool {
	for k := range min(len(a), len(b)) {
		if a[k] != b[k] {
			return a[k+1:] == b[k+1:] && strings.IndexByte("xyz", a[k]) >= 0 && strings.IndexByte("xyz", b[k]) >= 0
		}
	}
	return false
}

// hasRoundRegion reports whether a region's section along the states i and j is a disc.
func hasRoundRegion(m *sim.Model, i, j int) bool {
	const directionCount, tolerance = 16, 0.05
	for r, region := range m.Regions {
		box := m.RegionBounds(r)
		if box == nil {
			continue
		}
		x := make([]float64, len(box))
		for axis, side := range box {
			x[axis] = side.Mid()
		}
		contains := func(offset Point) bool {
			x[i] = box[i].Mid() + offset.X
			x[j] = box[j].Mid() + offset.Y
			return region.Shape.LevelSet(x) >= 0
		}
		radius := box[i].Width() / 2
		isDisc := true
		for k := 0; k < directionCount && isDisc; k++ {
			edge := Polar(radius, 2*math.Pi*float64(k)/directionCount)
			isDisc = contains(edge.Mul(1-tolerance)) && !contains(edge.Mul(1+tolerance))
		}
		if isDisc {
			return true
		}
	}
	return false
}

// WithAspect returns a copy of the map with the scales that aspect selects. [AutoAspect] and a curve keep theirs.
func (m *Map) WithAspect(aspect Aspect) (*Map, error) {
	if aspect == AutoAspect || m.IsCurve() {
		return m, nil
	}
	c := *m
	c.View.Aspect = aspect
	c.EqualScales = aspect == EqualAspect
	if c.EqualScales {
		return &c, ValidateEqualScales(m.X.Range, m.Y.Range)
	}
	return &c, nil
}

// AspectRatio returns the height of the map over its width if it has equal scales, and otherwise 0.
func (m *Map) AspectRatio() float64 {
	if !m.EqualScales || m.IsCurve() || ValidateEqualScales(m.X.Range, m.Y.Range) != nil {
		return 0
	}
	return m.Y.Range.Width() / m.X.Range.Width()
}
