package figure

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"image/png"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/render"
	"bellmesh/sim"
)

// The files in testdata/version1 were written by old builds (see its README.md). Never regenerate them.
func TestVersion1FilesLoseNoDataAndRedraw(t *testing.T) {
	paths := must(filepath.Glob("testdata/version1/*.png"))
	if len(paths) != 12 {
		t.Fatalf("found %d files, expected 12", len(paths))
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file := must(os.ReadFile(path))
			var stored storedFigure
			if err := decompressRecipe(must(extractRecipe(bytes.NewReader(file)))[4:], func(r io.Reader) error { return gob.NewDecoder(r).Decode(&stored) }); err != nil {
				t.Fatal(err)
			}
			f := must(Read(file))
			// Encodings are compared because the data contains NaN.
			if !bytes.Equal(encodeGob(newStoredFigure(f)), encodeGob(&stored)) {
				t.Error("conversion to the live types and back changed the recipe")
			}
			if _, err := must(f.FindProvenance()).Compile(); err != nil {
				t.Error(err)
			}
			if redrawn, err := os.ReadFile(filepath.Join("testdata/redrawn", filepath.Base(path))); err == nil {
				file = redrawn // the renderer has changed since the file was written
			}
			if filepath.Base(path) != "every-kind.png" { // its image is from an older renderer
				checkSamePixels(t, encodeFigure(t, f, PNG), file)
			}
		})
	}
}

// checkSamePixels compares two PNG files. It allows for rounding that differs between processors:
// 2 of 255 levels in any pixel, and more in 0.1% of the pixels.
func checkSamePixels(t *testing.T, actualFile, expectedFile []byte) {
	t.Helper()
	actual := must(png.Decode(bytes.NewReader(actualFile)))
	expected := must(png.Decode(bytes.NewReader(expectedFile)))
	if actual.Bounds() != expected.Bounds() {
		t.Fatalf("bounds are %v, expected %v", actual.Bounds(), expected.Bounds())
	}
	size := expected.Bounds().Size()
	differs := func(a, b uint32) bool { return max(a, b)-min(a, b) > 2*0x101 }
	mismatchCount := 0
	for k := range size.X * size.Y {
		r0, g0, b0, _ := actual.At(k%size.X, k/size.X).RGBA()
		r1, g1, b1, _ := expected.At(k%size.X, k/size.X).RGBA()
		if differs(r0, r1) || differs(g0, g1) || differs(b0, b1) {
			mismatchCount++
		}
	}
	if limit := size.X * size.Y / 1000; mismatchCount > limit {
		t.Errorf("%d pixels differ, expected at most %d", mismatchCount, limit)
	}
}

func TestVersion1KeepsLabelsAndValues(t *testing.T) {
	f := must(Open("testdata/version1/every-kind.png"))
	texts := strings.Join(checkLabels(t, "version 1", f), "\n")
	for _, expected := range []string{"Version 1", "(h)", "value V", "policy u", "position (m)", "vertices", "poses Δt"} {
		if !strings.Contains(texts, expected) {
			t.Errorf("texts are %q, expected %q among them", texts, expected)
		}
	}
	m := f.Panels[0].Map
	value := m.Field.Interpolate(render.Pt(-0.5, 0))
	if !scalar.EqualWithinAbs(value, 0.4230736, 1e-6) || m.Palette != render.Viridis || m.View.Overlays != render.MeshOverlay|render.SwitchingOverlay|render.RunsOverlay {
		t.Errorf("unexpected V(-0.5, 0) = %v, palette %v or overlays %v", value, m.Palette, m.View.Overlays)
	}
	if tables := readTables(t, f); len(tables["e-runs.csv"]) < 10 || len(encodeFigure(t, f, PDF)) == 0 {
		t.Errorf("e-runs.csv is %q, expected at least 10 rows and a PDF", tables["e-runs.csv"])
	}
}

// visitLeaves calls visit for each scalar that is reachable from v through exported fields.
// It allocates nil pointers, and gives nil slices two elements.
func visitLeaves(v reflect.Value, path string, visit func(path string, leaf reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		visitLeaves(v.Elem(), path, visit)
	case reflect.Slice, reflect.Array:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		}
		for k := range v.Len() {
			visitLeaves(v.Index(k), fmt.Sprintf("%s[%d]", path, k), visit)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				visitLeaves(value, path+"."+field.Name, visit)
			}
		}
	default:
		visit(path, v)
	}
}

// checkRoundTrip sets each leaf of a T to a nonzero value, and reports the first that roundTrip does not preserve.
func checkRoundTrip[T any](t *testing.T, roundTrip func(*T) *T) {
	original := new(T)
	expected := map[string]any{}
	visitLeaves(reflect.ValueOf(original), "", func(path string, leaf reflect.Value) {
		switch n := len(expected)%255 + 1; leaf.Kind() {
		case reflect.Bool:
			leaf.SetBool(true)
		case reflect.String:
			leaf.SetString(path)
		default:
			leaf.Set(reflect.ValueOf(n).Convert(leaf.Type()))
		}
		expected[path] = leaf.Interface()
	})
	visitLeaves(reflect.ValueOf(roundTrip(original)), "", func(path string, leaf reflect.Value) {
		if leaf.Interface() != expected[path] {
			t.Fatalf("%T%s is %v after conversion, expected %v; convert it in schema.go or schema_plot.go", original, path, leaf, expected[path])
		}
	})
}

func TestEveryLiveFieldIsStored(t *testing.T) {
	checkRoundTrip(t, func(f *Figure) *Figure {
		restored := new(Figure)
		convertFigure(toLive, newStoredFigure(f), restored)
		return restored
	})
}

func TestEveryStoredFieldIsRestored(t *testing.T) {
	checkRoundTrip(t, func(stored *storedFigure) *storedFigure {
		var f Figure
		convertFigure(toLive, stored, &f)
		return newStoredFigure(&f)
	})
}

// listFields adds a line for each field that gob stores of t, and returns the name of t.
func listFields(t reflect.Type, lines map[string]bool) string {
	switch t.Kind() {
	case reflect.Pointer:
		return listFields(t.Elem(), lines)
	case reflect.Slice:
		return "[]" + listFields(t.Elem(), lines)
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), listFields(t.Elem(), lines))
	case reflect.Struct:
		for f := range t.Fields() {
			lines[t.Name()+"."+f.Name+" "+listFields(f.Type, lines)] = true
		}
		return t.Name()
	}
	return t.Kind().String()
}

func TestStoredFieldNamesAreUnchanged(t *testing.T) {
	present := map[string]bool{}
	listFields(reflect.TypeFor[storedFigure](), present)
	for line := range strings.Lines(string(must(os.ReadFile("testdata/recipe-fields.txt")))) {
		line = strings.TrimSpace(line)
		if !present[line] {
			t.Errorf("%s is missing, so existing files would lose it", line)
		}
		delete(present, line)
	}
	if len(present) > 0 {
		t.Errorf("add these to testdata/recipe-fields.txt, if their zero values reproduce the earlier drawing:\n%s", strings.Join(slices.Sorted(maps.Keys(present)), "\n"))
	}
}

func checkConsecutive[T ~uint8](t *testing.T, constants ...T) {
	for expected, constant := range constants {
		if int(constant) != expected {
			t.Errorf("%T constant is %d, expected %d as in existing files", constant, constant, expected)
		}
	}
}

func TestStoredConstantsAreUnchanged(t *testing.T) {
	checkConsecutive(t, render.Viridis, render.Magma, render.LightDiverging, render.Qualitative, render.Grays, render.LightGrays, render.Diverging, render.Cyclic)
	checkConsecutive(t, render.CircleMarker, render.SquareMarker, render.TriangleMarker, render.DiamondMarker, render.InvertedTriangleMarker, render.PlusMarker, render.CrossMarker, render.StarMarker, render.NoMarker)
	checkConsecutive(t, sim.Running, sim.Goal, sim.Obstacle, sim.Exited, sim.Timeout, sim.Horizon, sim.Infeasible, sim.Stopped)
	for bit, overlay := range []render.Overlays{render.MeshOverlay, render.SwitchingOverlay, render.RunsOverlay, render.FlowOverlay, render.StencilOverlay} {
		if overlay != 1<<bit {
			t.Errorf("overlay constant is %d, expected %d as in existing files", overlay, 1<<bit)
		}
	}
}
