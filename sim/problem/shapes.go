package problem

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"bellmesh/sim/formula"
)

// Limits on an animation, which bound the time to draw a frame.
const (
	maxShapes              = 100
	maxShapePoints         = 1000    // written in all shapes
	maxAnimationOperations = 100_000 // operations to evaluate all shapes once
	maxLineWidth           = 50      // points
)

var namedColors = map[string]uint32{
	"black": 0x1c2430, "grey": 0x8793a3, "gray": 0x8793a3, "white": 0xffffff, "red": 0xc2413b, "orange": 0xf59e2c,
	"yellow": 0xf0d442, "green": 0x1a8f62, "blue": 0x35619f, "purple": 0x7d62b0, "brown": 0x8a6240,
}

// shapeReader reads the [[shape]] tables, and counts their points and operations against the limits.
type shapeReader struct {
	*scope
	pointCount, operationCount int
}

// readAnimation reads [[shape]] and [animation]. It must follow readRun, as a built-in scene excludes them.
func (r *reader) readAnimation(run section) {
	tables := r.top.keys["shape"].asTables()
	settings := r.top.keys["animation"]
	if len(tables) == 0 {
		if settings != nil {
			fail(settings.line, "[animation] needs at least one [[shape]]")
		}
		return
	}
	if r.p.Scene != "" {
		fail(run.keys["scene"].line, "a file has either a built-in scene or its own shapes; remove scene, or the [[shape]] tables from line %d on", tables[0].line)
	}
	a := &Animation{}
	shapes := shapeReader{scope: &r.scope}
	for _, e := range tables {
		if len(a.Shapes) == maxShapes {
			fail(e.line, "an animation has at most %d shapes", maxShapes)
		}
		a.Shapes = append(a.Shapes, shapes.readShape(e))
	}
	shapes.readSettings(a, settings.asSection("[animation]", "x", "y", "trail", "speed"))
	r.p.Animation = a
}

func (r *shapeReader) readSettings(a *Animation, s section) {
	for side, key := range []string{"x", "y"} {
		if e := s.keys[key]; e != nil {
			a.View[side] = new(r.parseInterval(e, "the animation's "+key))
		}
	}
	a.Speed = r.parseNumber(s.keys["speed"], "speed")
	if s.keys["speed"] != nil && a.Speed <= 0 {
		fail(s.keys["speed"].line, "speed must be a positive simulated time per second, not %v", a.Speed)
	}
	if e := s.keys["trail"]; e != nil {
		a.Trail = new(r.readPoint(e, "the trail"))
		var plane [2]int
		for side, item := range e.items {
			node := r.parseStateFormula(item, "the trail").node
			plane[side] = slices.IndexFunc(r.variables, func(name string) bool {
				state, _ := r.Lookup(name)
				return state == node
			})
		}
		if min(plane[0], plane[1]) >= 0 && plane[0] != plane[1] {
			a.Plane = &plane
		}
	}
}

// shapeKeys lists the keys that each kind of shape has besides its own and those of all shapes.
var shapeKeys = map[ShapeKind][]string{Line: nil, Circle: {"radius", "fill"}, Polygon: {"fill"}, Curve: {"over"}}

func (r *shapeReader) readShape(e *entry) Shape {
	table := e.asSection("[[shape]]", "line", "circle", "polygon", "curve", "radius", "over", "fill", "at", "turn", "colour", "color", "width")
	s := Shape{Kind: readShapeKind(table)}
	r.readStyle(&s, table)
	description := "the " + string(s.Kind)
	geometry := table.keys[string(s.Kind)]
	evaluations := 1
	var inputs uint64
	compile := func(e *entry, description string) *formula.Function {
		f, mask := r.compileFunction(e, description)
		inputs |= mask
		r.operationCount += f.OperationCount()
		return f
	}
	switch s.Kind {
	case Circle:
		s.points = []Point{r.readPoint(geometry, "the circle's centre")}
		s.radius = compile(table.require("radius", "the size of the circle"), "radius")
	case Curve:
		name, bounds := readCurveParameter(table)
		s.from = compile(bounds[0], "range of "+name.key)
		s.to = compile(bounds[1], "range of "+name.key)
		evaluations = curvePointCount
		s.points = []Point{r.readCurve(geometry, name)}
	default:
		for _, item := range geometry.asList(description, `[[0, 0], ["x", 1]], with one inner list per point`) {
			s.points = append(s.points, r.readPoint(item, "a point of "+description))
		}
		if minimum := map[ShapeKind]int{Line: 2, Polygon: 3}[s.Kind]; len(s.points) < minimum {
			fail(geometry.line, "a %s needs at least %d points, not %d", s.Kind, minimum, len(s.points))
		}
	}
	r.readFrame(&s, table)
	for _, p := range s.points {
		inputs |= p.InputMask
		r.operationCount += evaluations * p.countOperations()
	}
	if r.operationCount > maxAnimationOperations {
		fail(e.line, "the shapes take more than %d operations in all", maxAnimationOperations)
	}
	s.IsMoving = inputs != 0
	if s.Kind != Curve {
		s.Anchors = append(s.Anchors, s.points...)
	}
	return s
}

// readShapeKind returns the one kind that a shape's table specifies, and validates the keys for that kind.
func readShapeKind(table section) (kind ShapeKind) {
	for _, k := range slices.Sorted(maps.Keys(shapeKeys)) {
		if e := table.keys[string(k)]; e != nil {
			if kind != "" {
				fail(e.line, "a [[shape]] cannot be both a %s and a %s; give each its own table", kind, k)
			}
			kind = k
		}
	}
	if kind == "" {
		fail(table.line, `[[shape]] needs one of "line", "circle", "polygon" and "curve"`)
	}
	for _, key := range []string{"radius", "over", "fill"} {
		if e := table.keys[key]; e != nil && !slices.Contains(shapeKeys[kind], key) {
			fail(e.line, "a %s has no %q", kind, key)
		}
	}
	return kind
}

func (r *shapeReader) readStyle(s *Shape, table section) {
	s.Filled = s.Kind == Circle || s.Kind == Polygon
	if e := table.keys["fill"]; e != nil {
		s.Filled = e.asBool()
	}
	if e := table.keys["width"]; e != nil {
		s.Width = r.parseNumber(e, "width")
		if s.Width <= 0 || s.Width > maxLineWidth {
			fail(e.line, "width must be above 0 and at most %d points, not %v", maxLineWidth, s.Width)
		}
	}
	for _, key := range []string{"colour", "color"} {
		if e := table.keys[key]; e != nil {
			if s.Color != nil {
				fail(e.line, "give either colour or color, not both")
			}
			s.Color = new(parseColor(e))
		}
	}
}

func parseColor(e *entry) uint32 {
	digits, isHex := strings.CutPrefix(e.asString(), "#")
	if !isHex {
		return namedColors[e.asKeyword(slices.Sorted(maps.Keys(namedColors))...)]
	}
	rgb, err := strconv.ParseUint(digits, 16, 32)
	if err != nil || len(digits) != 6 {
		fail(e.line, `%s %q must have six hexadecimal digits, as in "#1a8f62"`, e.key, truncate(e.text))
	}
	return uint32(rgb)
}

// readFrame assigns a shape's points the coordinate frame of "at" and "turn", if either is present.
func (r *shapeReader) readFrame(s *Shape, table section) {
	at, turn := table.keys["at"], table.keys["turn"]
	if at == nil && turn == nil {
		return
	}
	angle, rotationMask := r.compileFunction(turn, "turn")
	zero, _ := r.compileFunction(nil, "at")
	f := &frame{origin: Point{x: zero, y: zero}, rotation: angle}
	if at != nil {
		f.origin = r.readPoint(at, "at")
		s.Anchors = append(s.Anchors, f.origin)
	}
	for k := range s.points {
		s.points[k].frame = f
		s.points[k].InputMask |= f.origin.InputMask | rotationMask
	}
}

// readCurveParameter returns the entry that names a curve's parameter, and those of its two bounds.
func readCurveParameter(table section) (name *entry, bounds []*entry) {
	const example = "{ s = [0, 1] }"
	over := table.require("over", "its parameter, such as "+example)
	if over.kind != unstable.Table || len(over.items) != 1 || over.items[0].kind != unstable.Array || len(over.items[0].items) != 2 {
		fail(over.line, "over must give one name and its two ends, such as %s", example)
	}
	return over.items[0], over.items[0].items
}

// readCurve reads a point whose formulas may use the curve parameter, the input after the controls.
func (r *shapeReader) readCurve(e, name *entry) Point {
	input := len(r.variables)
	r.declare(name.key, "curve parameter", name.line, func() formula.Node { return r.graph.Input(input) })
	p := r.readPoint(e, "the curve")
	p.InputMask &^= 1 << input
	delete(r.symbols, name.key)
	r.names = r.names[:len(r.names)-1]
	return p
}

func (r *shapeReader) readPoint(e *entry, description string) Point {
	if e.kind != unstable.Array || len(e.items) != 2 {
		fail(e.line, `%s must be two coordinates, such as ["x", 0]`, description)
	}
	r.pointCount++
	if r.pointCount > maxShapePoints {
		fail(e.line, "an animation has at most %d points", maxShapePoints)
	}
	x, xMask := r.compileFunction(e.items[0], "x of "+description)
	y, yMask := r.compileFunction(e.items[1], "y of "+description)
	return Point{InputMask: xMask | yMask, x: x, y: y}
}

// compileFunction compiles a formula, and also returns its input mask. A constant NaN is allowed, so that a
// parameter can hide a shape.
func (r *shapeReader) compileFunction(e *entry, description string) (*formula.Function, uint64) {
	node := r.parseFormula(e, description).node
	return r.graph.CompileFunction(node), r.graph.InputMask(node)
}
