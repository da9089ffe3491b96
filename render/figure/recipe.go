package figure

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"bellmesh/sim"
)

// recipeVersion is the newest recipe format, and the one written: the version as four bytes,
// then a storedFigure (see schema.go) as a zlib stream of encoding/gob.
const recipeVersion = 1

// maxRecipeBytes bounds the size of a recipe before compression.
const maxRecipeBytes = 256 << 20

var errCorrupt = errors.New("the file is truncated or corrupt")

func newStoredFigure(f *Figure) *storedFigure {
	stored := new(storedFigure)
	convertFigure(toStored, stored, f)
	return stored
}

func (f *Figure) encodeRecipe() ([]byte, error) {
	var gobStream bytes.Buffer
	if err := gob.NewEncoder(&gobStream).Encode(newStoredFigure(f)); err != nil {
		return nil, err
	}
	if checkDecodedSize(bytes.NewReader(gobStream.Bytes())) != nil {
		return nil, fmt.Errorf("%w; draw fewer runs or panels", errTooLarge)
	}
	compressed := bytes.NewBuffer(binary.BigEndian.AppendUint32(nil, recipeVersion))
	z, _ := zlib.NewWriterLevel(compressed, 3) // the level is valid; higher ones take 3 times as long for 10% less
	_, err := gobStream.WriteTo(z)
	err = errors.Join(err, z.Close())
	return compressed.Bytes(), err
}

// Open returns the figure whose recipe is embedded in the PNG file at path.
func Open(path string) (*Figure, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f, err := readFigure(bufio.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return f, nil
}

// Read is like [Open], but takes the file's content.
func Read(file []byte) (*Figure, error) { return readFigure(bytes.NewReader(file)) }

func readFigure(file io.Reader) (*Figure, error) {
	recipe, err := extractRecipe(file)
	switch {
	case err != nil:
		return nil, err
	case len(recipe) < 4:
		return nil, errCorrupt
	case binary.BigEndian.Uint32(recipe) > recipeVersion:
		return nil, fmt.Errorf("recipe has format version %d, but this Bellmesh reads up to version %d", binary.BigEndian.Uint32(recipe), recipeVersion)
	}
	// The first pass verifies the decoded size and the checksum without allocating the data.
	if err := decompressRecipe(recipe[4:], checkDecodedSize); err != nil {
		return nil, err
	}
	var stored storedFigure
	if err := decompressRecipe(recipe[4:], func(r io.Reader) error { return gob.NewDecoder(r).Decode(&stored) }); err != nil {
		return nil, err
	}
	f := new(Figure)
	convertFigure(toLive, &stored, f)
	if err := f.validate(); err != nil {
		return nil, fmt.Errorf("invalid recipe: %w", err)
	}
	return f, nil
}

func decompressRecipe(compressed []byte, read func(io.Reader) error) error {
	z, err := zlib.NewReader(bytes.NewReader(compressed))
	if err == nil {
		err = read(z)
	}
	if err != nil && err != errTooLarge {
		return errCorrupt
	}
	return err
}

// validate reports whether a decoded figure violates an invariant that drawing relies on.
func (f *Figure) validate() error {
	_, err := f.ValidateGrid(len(f.Panels))
	err = cmp.Or(err, f.Legend.Position.Validate())
	for k := 0; k < len(f.Panels) && err == nil; k++ {
		err = f.Panels[k].validate()
	}
	return err
}

func (p *Panel) validate() error {
	if len(p.Charts) > maxCharts || len(p.listAllPaths()) > maxRunCount || p.Kind == Scene && len(p.Runs) == 0 {
		return fmt.Errorf("a panel has %d charts and %d runs, expected at most %d and %d, and at least one run in a scene",
			len(p.Charts), len(p.listAllPaths()), maxCharts, maxRunCount)
	}
	if err := validateColorIndices(p.ColorIndices, len(p.Runs)); err != nil {
		return err
	}
	for _, c := range p.Charts {
		if err := c.Validate(); err != nil {
			return err
		}
	}
	states := slices.Clone(p.Markers)
	for _, snapshot := range p.Snapshots {
		states = append(states, snapshot.States...)
	}
	for k, run := range p.Runs {
		if !(run.StartTime >= 0) || math.IsInf(run.StartTime, 0) {
			return fmt.Errorf("run %d has start time %g, expected a finite nonnegative number", k, run.StartTime)
		}
	}
	for k, run := range p.listAllPaths() {
		n := len(run.Times)
		if n == 0 || len(run.States) != n || len(run.Controls) != n || run.Filtered != nil && len(run.Filtered) != n || run.Times[0] != 0 || !slices.IsSorted(run.Times) ||
			run.Outcome == sim.Running || run.Outcome > sim.Stopped || run.Events != nil && (len(run.Events) != n || slices.Min(run.Events) < 0) || !isFiniteMatrix(run.States) || !isFiniteMatrix(run.Controls) {
			return fmt.Errorf("path %d has inconsistent times, states, controls or outcome", k)
		}
		states = append(states, run.States[0])
	}
	if p.Map == nil {
		return nil
	}
	if !isFiniteMatrix(append(states, p.Map.View.SliceState)) {
		return fmt.Errorf("a panel has a state that is not finite or not of the map's dimension %d", len(p.Map.View.SliceState))
	}
	return p.Map.Validate()
}

// isFiniteMatrix reports whether all rows have the same length and finite entries.
func isFiniteMatrix(rows [][]float64) bool {
	return !slices.ContainsFunc(rows, func(row []float64) bool {
		return len(row) != len(rows[0]) || slices.ContainsFunc(row, func(x float64) bool { return x-x != 0 })
	})
}
