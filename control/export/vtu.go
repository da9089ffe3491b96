package export

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
)

// simplexTypes are VTK's numbers for a vertex, a line, a triangle and a tetrahedron, by dimension.
var simplexTypes = [maxSimplexDimension + 1]byte{1, 3, 5, 10}

// writeVTU writes the Kuhn simplices as an unstructured grid of VTK, so that readers interpolate as the solver does.
// Arrays are in base64, which keeps infinities and leaves the file well-formed XML.
func (d *dataset) writeVTU(ctx context.Context, w io.Writer) error {
	metadata, err := d.encodeMetadata()
	if err != nil {
		return err
	}
	connectivity := d.newSimplexArray("connectivity")
	simplexCount, width := connectivity.shape[0], connectivity.shape[1]
	connectivity.shape = []int{simplexCount * width}

	x := &vtkWriter{ctx: ctx, w: w, xml: xml.NewEncoder(w), workers: d.Workers}
	x.xml.Indent("", " ")
	_, x.err = io.WriteString(w, xml.Header)
	x.openElement("VTKFile", "type", "UnstructuredGrid", "version", "1.0", "byte_order", "LittleEndian", "header_type", "UInt64")
	x.openElement("UnstructuredGrid")

	// State names are encoded in the names of numeric arrays, because meshio rejects a file with an array of strings.
	x.openElement("FieldData")
	for k, name := range d.listStateNames(d.axes) {
		x.writeArray(newEncodedArray("axis."+name, int32Type, appendBinary(nil, []int32{int32(k)}), 1))
	}
	for _, i := range d.fixedStates {
		x.writeArray(newEncodedArray("at."+d.model.States[i].Name, float64Type, appendBinary(nil, d.Grid.At[i:i+1]), 1))
	}
	x.writeArray(newEncodedArray("about", uint8Type, metadata, len(metadata)))
	x.closeElement()

	x.openElement("Piece", "NumberOfPoints", fmt.Sprint(d.PointCount()), "NumberOfCells", fmt.Sprint(simplexCount))
	x.openElement("Points")
	x.writeArray(d.newPointArray("Points", 3), d.listStateNames(d.axes)...)
	x.closeElement()
	x.openElement("Cells")
	x.writeArray(connectivity)
	x.writeArray(newGeneratedArray("offsets", int64Type, simplexCount, func(k int) int64 { return int64(k+1) * int64(width) }))
	x.writeArray(array{"types", uint8Type, []int{simplexCount}, simplexCount, func(b []byte, from, to int) []byte {
		return append(b, bytes.Repeat([]byte{simplexTypes[d.cellDim]}, to-from)...)
	}})
	x.closeElement()

	// The states are fields too, which keep their units when a viewer rescales the axes.
	columns := slices.Clone(d.fields)
	for _, i := range d.axes {
		columns = append(columns, d.newCoordinateColumn(i))
	}
	x.openElement("PointData", "Scalars", columns[0].name)
	for _, c := range columns {
		x.writeArray(d.newColumnArray(c, d.PointCount()))
	}
	for len(x.stack) > 0 {
		x.closeElement()
	}
	if x.err != nil {
		return x.err
	}
	_, err = io.WriteString(w, "\n")
	return err
}

// vtkWriter writes nested elements, and does nothing after its first error.
type vtkWriter struct {
	ctx     context.Context
	w       io.Writer
	xml     *xml.Encoder
	workers int
	stack   []xml.StartElement // the open elements
	err     error
}

// openElement starts an element, with attributes given as alternating names and values.
func (x *vtkWriter) openElement(name string, attributes ...string) {
	start := xml.StartElement{Name: xml.Name{Local: name}}
	for pair := range slices.Chunk(attributes, 2) {
		start.Attr = append(start.Attr, xml.Attr{Name: xml.Name{Local: pair[0]}, Value: pair[1]})
	}
	x.stack = append(x.stack, start)
	x.writeToken(start)
}

// closeElement ends the innermost element.
func (x *vtkWriter) closeElement() {
	x.writeToken(x.stack[len(x.stack)-1].End())
	x.stack = x.stack[:len(x.stack)-1]
}

// writeToken encodes t and flushes, since array data bypasses the XML encoder.
func (x *vtkWriter) writeToken(t xml.Token) {
	if x.err == nil {
		x.err = x.xml.EncodeToken(t)
	}
	if x.err == nil {
		x.err = x.xml.Flush()
	}
}

// writeArray writes a vector, or a matrix with names for its first columns.
func (x *vtkWriter) writeArray(a array, components ...string) {
	attributes := []string{"type", a.dtype.vtk, "Name", a.name, "NumberOfTuples", fmt.Sprint(a.shape[0]), "format", "binary"}
	if len(a.shape) > 1 {
		attributes = append(attributes, "NumberOfComponents", fmt.Sprint(a.shape[1]))
	}
	for k, name := range components {
		attributes = append(attributes, fmt.Sprint("ComponentName", k), name)
	}
	x.openElement("DataArray", attributes...)
	if x.err == nil {
		x.err = x.writeBase64(a)
	}
	x.closeElement()
}

// writeBase64 writes an array's length in bytes and then its data, as one base64 stream.
func (x *vtkWriter) writeBase64(a array) error {
	text := base64.NewEncoder(base64.StdEncoding, x.w)
	if _, err := text.Write(appendBinary(nil, []int64{a.byteCount()})); err != nil {
		return err
	}
	if err := writeBlocks(x.ctx, text, x.workers, a.itemCount, a.encode); err != nil {
		return err
	}
	return text.Close()
}
