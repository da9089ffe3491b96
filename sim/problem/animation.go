package problem

import (
	"math"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// Animation is a file's drawing of its system, in a plane with y up.
// Its formulas take the states and then the controls as one list of inputs.
type Animation struct {
	Shapes []Shape // from back to front
	// View is the part of the plane to show, along x and y. An absent side is fitted to the shapes.
	View [2]*sim.Interval
	// Trail is the point that leaves a trail, if the file names one. It uses no control.
	Trail *Point
	// Plane is set if the trail's coordinates are two of the states themselves, and gives their indices.
	Plane *[2]int
	// Speed is the simulated time that plays in a second, or 0 if the file gives none.
	Speed float64
}

// ShapeKind is the geometric type of a [Shape].
type ShapeKind string

// The kinds of shape, which are also their keys in a file.
const (
	Line    ShapeKind = "line"
	Circle  ShapeKind = "circle"
	Polygon ShapeKind = "polygon"
	Curve   ShapeKind = "curve"
)

// curvePointCount is the number of points at which a curve is evaluated.
const curvePointCount = 101

// Shape is one part of an [Animation].
type Shape struct {
	Kind     ShapeKind
	Filled   bool
	Color    *uint32 // 0xRRGGBB, if the file gives one
	Width    float64 // of a line or an outline, in points; 0 if the file gives none
	IsMoving bool    // whether it depends on a state or a control
	// Anchors are the candidate drag handles: its origin, if the file
	// moves that, and then its corners or centre.
	Anchors []Point

	points   []Point // a curve has one, whose last input is the curve parameter
	radius   *formula.Function
	from, to *formula.Function // the bounds of the curve parameter
}

// ComputeOutline returns the shape's points for some inputs, and the radius if it is a circle around
// its single point. Any of them may be NaN or infinite.
func (s *Shape) ComputeOutline(inputs []float64) (points [][2]float64, radius float64) {
	switch s.Kind {
	case Circle:
		radius = math.Abs(s.radius.At(inputs))
	case Curve:
		from := s.from.At(inputs)
		to := s.to.At(inputs)
		last := len(inputs)
		inputs = append(inputs[:last:last], 0)
		for k := range curvePointCount {
			fraction := float64(k) / (curvePointCount - 1)
			inputs[last] = (1-fraction)*from + fraction*to
			points = append(points, s.points[0].At(inputs))
		}
		return points, 0
	}
	for _, p := range s.points {
		points = append(points, p.At(inputs))
	}
	return points, radius
}

// Point is a position whose coordinates are formulas.
type Point struct {
	// InputMask is the bit mask of the inputs that it depends on.
	InputMask uint64

	x, y  *formula.Function
	frame *frame // nil for the global frame
}

// frame is a shape's coordinate frame: its origin, and its counterclockwise rotation in radians.
type frame struct {
	origin   Point
	rotation *formula.Function
}

// At returns the point's position in the plane.
func (p Point) At(inputs []float64) [2]float64 {
	x, y := p.x.At(inputs), p.y.At(inputs)
	if p.frame == nil {
		return [2]float64{x, y}
	}
	origin := p.frame.origin.At(inputs)
	sin, cos := math.Sincos(p.frame.rotation.At(inputs))
	return [2]float64{origin[0] + x*cos - y*sin, origin[1] + x*sin + y*cos}
}

// countOperations returns the number of operations in At.
func (p Point) countOperations() int {
	size := 1 + p.x.OperationCount() + p.y.OperationCount()
	if p.frame != nil {
		size += p.frame.origin.countOperations() + p.frame.rotation.OperationCount()
	}
	return size
}
