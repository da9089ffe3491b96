// Package archive saves solutions as .hjb files and opens them again.
// docs/reference/formats.md describes the format.
package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/internal/atomicfile"
	"bellmesh/meshes"
	"bellmesh/sim/problem"
)

// Extension is the file name extension of a saved solution.
const Extension = ".hjb"

// The arrays that all methods share.
const (
	meshArray        = "mesh"        // the encoded kd-trees
	orientationArray = "orientation" // per cell; all 0 if absent
	historyArray     = "history"     // per round, the vertex count and the value at the first initial state
	samplesArray     = "samples"     // per round, the cumulative sample count
)

// header is the JSON part of a file. Its keys are part of the format.
type header struct {
	Problem   string              `json:"problem"`
	Source    string              `json:"source"`
	Overrides map[string]float64  `json:"overrides,omitempty"`
	Tables    []problem.TableData `json:"tables,omitempty"`
	Method    string              `json:"method"`
	control.Form
	Roots     []int             `json:"roots,omitempty"`
	Vertices  int               `json:"vertices"`
	Samples   int               `json:"samples,omitempty"`
	Rounds    int               `json:"rounds"`
	Seconds   float64           `json:"seconds"`
	Residual  float64           `json:"residual"`
	Converged bool              `json:"converged"`
	Stopped   string            `json:"stopped"`
	Remark    string            `json:"remark,omitempty"`
	Accuracy  *control.Accuracy `json:"accuracy,omitempty"`
	View      json.RawMessage   `json:"view,omitempty"`
	Arrays    []arrayInfo       `json:"arrays"`
}

// Save writes a solution of a problem file, with that file's text and tables, so that it is self-contained.
// An existing file at path is replaced only once the new one is complete.
func Save(path string, s *control.Solution) error {
	file, err := atomicfile.Prepare(path)
	if err != nil {
		return err
	}
	return file.Write(context.Background(), func(w io.Writer) error { return Write(w, s) })
}

// Write is [Save] to a stream.
func Write(w io.Writer, s *control.Solution) error {
	p, ok := s.Model.System.(*problem.Problem)
	if !ok {
		return fmt.Errorf("only the solution of a problem file can be saved, but the system has type %T", s.Model.System)
	}
	name, source := p.LatestText()
	h := header{
		Problem: name, Source: source, Overrides: p.Overrides, Tables: p.Tables, Method: s.Method, Form: s.Form,
		Vertices: s.Status.Vertices, Samples: s.Status.Samples, Rounds: s.Status.Rounds, Seconds: s.Status.Elapsed.Seconds(),
		Residual: s.Status.Residual, Converged: s.Status.Converged, Stopped: s.Status.Stopped, Remark: s.Status.Remark,
		Accuracy: s.Status.Accuracy, View: s.View,
	}
	arrays := maps.Clone(s.Data)
	var history, samples []float64
	for _, r := range s.Status.History {
		history = append(history, float64(r.Vertices), r.Value)
		samples = append(samples, float64(r.Samples))
	}
	if s.Status.Samples > 0 {
		arrays[samplesArray] = samples
	}
	arrays[historyArray] = history
	if s.Mesh != nil {
		arrays[meshArray] = s.Mesh.Encode()
		if orientations := s.Mesh.Orientations(); slices.Max(orientations) > 0 {
			arrays[orientationArray] = orientations
		}
		for _, a := range s.Mesh.Axes() {
			h.Roots = append(h.Roots, a.RootCount)
		}
	}
	return writeContainer(w, h, arrays)
}

// Open reads a saved solution. Its Model.System is a *problem.Problem.
func Open(path string) (*control.Solution, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	s, err := readSolution(io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return s, nil
}

// Decode is [Open] on a file's content.
func Decode(content []byte) (*control.Solution, error) {
	return readSolution(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

func readSolution(file *io.SectionReader) (*control.Solution, error) {
	h, arrays, err := readContainer(file)
	if err != nil {
		return nil, err
	}
	p, err := problem.ParseWithLoader(h.Problem+".toml", []byte(h.Source), h.Overrides, problem.NewStoredLoader(h.Tables))
	if err != nil {
		return nil, err
	}
	status := control.Status{
		Rounds: h.Rounds, Vertices: h.Vertices, Samples: h.Samples, Elapsed: time.Duration(h.Seconds * float64(time.Second)),
		Residual: h.Residual, Converged: h.Converged, Stopped: h.Stopped, Remark: h.Remark, Accuracy: h.Accuracy,
	}
	for history, _ := arrays[historyArray].([]float64); len(history) >= 2; history = history[2:] {
		status.History = append(status.History, control.Round{Vertices: int(history[0]), Value: history[1]})
	}
	samples, _ := arrays[samplesArray].([]float64)
	for k := range min(len(samples), len(status.History)) {
		status.History[k].Samples = int(samples[k])
	}
	delete(arrays, historyArray)
	delete(arrays, samplesArray)
	var mesh *meshes.Tree
	if shape, ok := arrays[meshArray].([]uint8); ok {
		if len(h.Roots) != p.Model.Dim() {
			return nil, fmt.Errorf(`header key "roots" has %d entries, expected %d`, len(h.Roots), p.Model.Dim())
		}
		// Every vertex has a 4-byte value, so the file's size bounds what the mesh may allocate.
		if int64(h.Vertices) > file.Size()/4 {
			return nil, fmt.Errorf(`header key "vertices" is %d, too many for a file of %d bytes`, h.Vertices, file.Size())
		}
		mesh, err = meshes.Decode(control.BuildAxes(p.Model, h.Roots), shape, h.Vertices)
		if orientations, ok := arrays[orientationArray].([]uint8); ok && err == nil {
			mesh, err = mesh.WithOrientations(orientations)
		}
		if err != nil {
			return nil, err
		}
		delete(arrays, orientationArray)
		status.Cells = mesh.CellCount()
		delete(arrays, meshArray)
	}
	s, err := methods.Restore(h.Method, p.Model, mesh, arrays, status)
	if err == nil {
		s.View = h.View
		s.Form = h.Form
	}
	return s, err
}
