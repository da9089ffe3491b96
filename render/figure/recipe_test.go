package figure

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/gob"
	"image"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render"
	"bellmesh/sim/problem"
)

// listGeneralKinds returns the kinds that need no reachability problem.
func listGeneralKinds() []Kind {
	return slices.DeleteFunc(Kinds(), func(k Kind) bool { return k == Isosurface })
}

// newAllKindsFigure returns a figure with a panel of each kind, and a map of the policy.
func newAllKindsFigure(t testing.TB) *Figure {
	m := must(problem.Load("car-on-hill", map[string]float64{"thrust": 5})).Model
	s := must(methods.Solve(t.Context(), m, control.Options{Vertices: 450}))
	f := &Figure{Page: Page{Width: FullWidth, DPI: 50}, Title: `Every kind, with \theta_1`}
	for _, kind := range listGeneralKinds() {
		f.Panels = append(f.Panels, newTestPanel(t, s, kind, "value", render.MeshOverlay|render.SwitchingOverlay|render.RunsOverlay))
	}
	f.Panels = append(f.Panels, newTestPanel(t, s, Map, "policy", render.FlowOverlay))
	return f
}

func TestRecipeRoundTripRedrawsIdentically(t *testing.T) {
	f := newAllKindsFigure(t)
	restored := must(Read(encodeFigure(t, f, PNG)))
	for _, format := range []Format{PNG, PDF, SVG} {
		if !bytes.Equal(encodeFigure(t, restored, format), encodeFigure(t, f, format)) {
			t.Errorf("the %s differs after a round trip through the recipe", format)
		}
	}
	o := must(restored.FindProvenance())
	if thrust, _ := must(o.Compile()).Parameter("thrust"); thrust != 5 || o.Method != "adaptive" || len(o.Starts) != 3 {
		t.Errorf("provenance has thrust %v, method %q and initial states %v, expected 5, adaptive and 3 states", thrust, o.Method, o.Starts)
	}
}

// buildRecipePNG returns a blank PNG whose recipe has the given version and gob stream.
func buildRecipePNG(version uint32, gobStream []byte) []byte {
	recipe := bytes.NewBuffer(binary.BigEndian.AppendUint32(nil, version))
	z := zlib.NewWriter(recipe)
	z.Write(gobStream)
	z.Close()
	file := encodePNG(image.NewGray(image.Rect(0, 0, 1, 1)))
	return slices.Insert(file, len(file)-12, encodeChunk(recipeChunk, recipe.Bytes())...)
}

func encodeGob(f any) []byte {
	var gobStream bytes.Buffer
	if err := gob.NewEncoder(&gobStream).Encode(f); err != nil {
		panic(err)
	}
	return gobStream.Bytes()
}

func TestReadRejectsInvalidFiles(t *testing.T) {
	f := newValueFigure(t, math.Hypot)
	valid := encodeFigure(t, f, PNG)
	flipped := slices.Clone(valid)
	flipped[len(valid)-100] ^= 1
	newer := buildRecipePNG(recipeVersion+1, encodeGob(newStoredFigure(f)))
	f.Panels[0].Map.Field.ColumnCount++
	for _, c := range []struct {
		file     []byte
		expected string
	}{
		{nil, "not a PNG"},
		{encodePNG(image.NewGray(image.Rect(0, 0, 1, 1))), "no recipe chunk"},
		{valid[:100], "truncated or corrupt"},
		{valid[:len(valid)-100], "truncated or corrupt"},
		{valid[:len(valid)-1], "truncated or corrupt"},
		{flipped, "truncated or corrupt"},
		{buildRecipePNG(recipeVersion, []byte("not a gob")), "truncated or corrupt"},
		{newer, "format version 2"},
		{buildRecipePNG(recipeVersion, encodeGob(newStoredFigure(f))), "does not match its size"},
	} {
		if _, err := Read(c.file); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("a file of %d bytes gave %v, expected %q", len(c.file), err, c.expected)
		}
	}
}

func TestReadRejectsOversizedRecipeBeforeAllocating(t *testing.T) {
	// Gob matches fields by name, so these would decode to gigabytes of panels and of paths.
	type blank struct{ Unused bool }
	type run struct{ Fan []blank }
	type panel struct{ Runs []run }
	many := make([]blank, 5_000_000)
	for _, oversized := range []any{struct{ Panels []blank }{many}, struct{ Panels []panel }{[]panel{{[]run{{many}}}}}} {
		file := buildRecipePNG(recipeVersion, encodeGob(oversized))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Read(file)
		runtime.ReadMemStats(&after)
		if err != errTooLarge || after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("a file of %d bytes allocated %d bytes and gave %v, expected errTooLarge within 1 MiB", len(file), after.TotalAlloc-before.TotalAlloc, err)
		}
	}
}

// The input is the uncompressed gob stream, since the zlib checksum would reject nearly every mutation.
func FuzzRecipe(f *testing.F) {
	for _, p := range must(Open("testdata/version1/every-kind.png")).Panels {
		f.Add(encodeGob(newStoredFigure(&Figure{Page: columnPage, Panels: []Panel{p}})))
	}
	f.Fuzz(func(t *testing.T, gobStream []byte) {
		Read(gobStream) // must not panic when treated as a whole file either
		figure, err := Read(buildRecipePNG(recipeVersion, gobStream))
		if err != nil {
			return
		}
		figure.Page.Width = ColumnWidth
		figure.Page.DPI = MinDPI
		figure.Columns = 0
		tables, _ := figure.ListTables()
		for _, table := range tables {
			table.Write(io.Discard)
		}
		var file bytes.Buffer
		if figure.Write(t.Context(), &file, PNG) == nil {
			if _, err := Read(file.Bytes()); err != nil {
				t.Errorf("the redrawn file does not open: %v", err)
			}
		}
	})
}
