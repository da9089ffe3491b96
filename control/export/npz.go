package export

import (
	"archive/zip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"bellmesh/meshes"
)

// writeNPZ writes a NumPy archive. It is not compressed, as with numpy.savez, since that would take most of the time.
func (d *dataset) writeNPZ(ctx context.Context, w io.Writer) error {
	metadata, err := d.encodeMetadata()
	if err != nil {
		return err
	}
	arrays := []array{
		newStringArray(disambiguateName(d.model, "about"), []string{string(metadata)}),
		newStringArray(disambiguateName(d.model, "axes"), d.listStateNames(d.axes), len(d.axes)),
		newStringArray(disambiguateName(d.model, "fields"), d.listFieldNames(), len(d.fields)),
	}
	shape := []int{d.PointCount()}
	if l, ok := d.geometry.(*lattice); ok {
		arrays = append(arrays, d.listGridArrays(l)...)
		shape = l.Counts
	} else {
		arrays = append(arrays, d.listMeshArrays()...)
	}
	for _, f := range d.fields {
		arrays = append(arrays, d.newColumnArray(f, shape...))
	}
	z := zip.NewWriter(w)
	for _, a := range arrays {
		// A fixed timestamp, the earliest that zip allows, makes the file reproducible.
		entry, err := z.CreateHeader(&zip.FileHeader{Name: a.name + ".npy", Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			return err
		}
		if _, err := entry.Write(encodeNPYHeader(a)); err != nil {
			return err
		}
		if err := writeBlocks(ctx, entry, d.Workers, a.itemCount, a.encode); err != nil {
			return err
		}
	}
	return z.Close()
}

// listGridArrays returns a vector of coordinates for each axis, and a scalar for each fixed state.
func (d *dataset) listGridArrays(l *lattice) (arrays []array) {
	for k, name := range d.listStateNames(d.axes) {
		arrays = append(arrays, newGeneratedArray(name, float64Type, l.Counts[k], func(j int) float64 { return l.computeCoordinate(k, j) }))
	}
	for _, i := range d.fixedStates {
		arrays = append(arrays, newEncodedArray(d.model.States[i].Name, float64Type, appendBinary(nil, l.At[i:i+1])))
	}
	return arrays
}

func (d *dataset) listMeshArrays() []array {
	box := make([]int, 1<<d.cellDim)
	for c := range box {
		box[c] = c
	}
	arrays := []array{
		d.newPointArray(disambiguateName(d.model, "vertices"), len(d.axes)),
		newGeneratedArray(disambiguateName(d.model, "original"), int32Type, d.PointCount(), d.mesh.Vertex),
		d.newCellArray(disambiguateName(d.model, "cells"), func(meshes.Orientation) [][]int { return [][]int{box} }),
	}
	if d.cellDim <= maxSimplexDimension {
		arrays = append(arrays, d.newSimplexArray(disambiguateName(d.model, "simplices")))
	}
	for _, i := range d.axes {
		arrays = append(arrays, d.newColumnArray(d.newCoordinateColumn(i), d.PointCount()))
	}
	return arrays
}

// newStringArray returns an array of fixed-width UTF-32 strings, which NumPy reads without unpickling.
func newStringArray(name string, texts []string, shape ...int) array {
	width := 1
	for _, text := range texts {
		width = max(width, utf8.RuneCountInString(text))
	}
	runes := make([]rune, width*len(texts))
	for k, text := range texts {
		copy(runes[k*width:], []rune(text))
	}
	return newEncodedArray(name, elementType{numpy: fmt.Sprint("<U", width), size: 4 * width}, appendBinary(nil, runes), shape...)
}

// encodeNPYHeader returns the header of NumPy's format 1.0. Package npyio cannot stream an array.
func encodeNPYHeader(a array) []byte {
	const magic, alignment = "\x93NUMPY\x01\x00", 64
	var shape strings.Builder
	for _, extent := range a.shape {
		fmt.Fprintf(&shape, "%d,", extent)
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s)}", a.dtype.numpy, &shape)
	text += strings.Repeat(" ", alignment-1-(len(magic)+2+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(text))), text...)
}
