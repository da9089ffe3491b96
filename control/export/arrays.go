package export

import (
	"encoding/binary"
	"slices"

	"bellmesh/meshes"
)

// maxSimplexDimension is the largest dimension d for which simplices are written: VTK has none larger, and a cell
// has d! of them.
const maxSimplexDimension = 3

// elementType is a numeric type, with its names in NumPy and VTK and its size in bytes.
type elementType struct {
	numpy, vtk string
	size       int
}

var (
	float64Type = elementType{"<f8", "Float64", 8}
	int64Type   = elementType{"<i8", "Int64", 8}
	int32Type   = elementType{"<i4", "Int32", 4}
	uint8Type   = elementType{"|u1", "UInt8", 1}
)

// array is a row-major, little-endian array that is generated while it is written.
type array struct {
	name      string
	dtype     elementType
	shape     []int
	itemCount int // the number of items, such as points or cells, that encode ranges over
	encode    encoder
}

// byteCount is the length of the array's data.
func (a array) byteCount() int64 {
	n := int64(a.dtype.size)
	for _, extent := range a.shape {
		n *= int64(extent)
	}
	return n
}

func appendBinary[T float64 | int64 | int32](b []byte, values []T) []byte {
	b, _ = binary.Append(b, binary.LittleEndian, values) // it fails only for other types
	return b
}

// newEncodedArray returns an array of already encoded data.
func newEncodedArray(name string, e elementType, data []byte, shape ...int) array {
	return array{name, e, shape, 1, func(b []byte, _, _ int) []byte { return append(b, data...) }}
}

// newGeneratedArray returns the array of at(0) to at(n−1). The type e must match T.
func newGeneratedArray[T float64 | int64 | int32](name string, e elementType, n int, at func(int) T) array {
	return array{name, e, []int{n}, n, func(b []byte, from, to int) []byte {
		values := make([]T, to-from)
		for k := range values {
			values[k] = at(from + k)
		}
		return appendBinary(b, values)
	}}
}

// newColumnArray returns the array of a column's values at all points.
func (d *dataset) newColumnArray(c column, shape ...int) array {
	return array{c.name, float64Type, shape, d.PointCount(), func(b []byte, from, to int) []byte { return appendBinary(b, c.values(from, to)) }}
}

// newPointArray returns an array with a row per point: its coordinates along the axes, zero-padded to width.
func (d *dataset) newPointArray(name string, width int) array {
	return array{name, float64Type, []int{d.PointCount(), width}, d.PointCount(), func(b []byte, from, to int) []byte {
		x := d.computePositions(from, to)
		rows := make([]float64, (to-from)*width)
		for j, state := range d.axes {
			for k, v := range x[state] {
				rows[k*width+j] = v
			}
		}
		return appendBinary(b, rows)
	}}
}

// newCellArray returns an array with a row of point indices for each part of each cell. listParts returns,
// for an orientation, each part's corner indices.
func (d *dataset) newCellArray(name string, listParts func(meshes.Orientation) [][]int) array {
	cornerIndices := make([][]int, 1<<d.cellDim)
	for orientation := range cornerIndices {
		cornerIndices[orientation] = slices.Concat(listParts(meshes.Orientation(orientation))...)
	}
	parts := listParts(0)
	return array{name, int32Type, []int{d.CellCount() * len(parts), len(parts[0])}, d.CellCount(), func(b []byte, from, to int) []byte {
		corners := make([]int32, 1<<d.cellDim)
		for cell := from; cell < to; cell++ {
			d.Corners(cell, corners)
			for _, c := range cornerIndices[d.Orientation(cell)] {
				b = binary.LittleEndian.AppendUint32(b, uint32(corners[c]))
			}
		}
		return b
	}}
}

// newSimplexArray returns an array with a row of point indices for each Kuhn simplex.
func (d *dataset) newSimplexArray(name string) array {
	return d.newCellArray(name, func(orientation meshes.Orientation) [][]int { return meshes.Simplices(d.cellDim, orientation) })
}
