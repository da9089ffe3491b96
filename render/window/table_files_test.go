package window

import (
	"os"
	"path/filepath"
	"testing"

	"bellmesh/internal/document"
	"bellmesh/sim/problem"
)

func TestEditorResolvesTableFiles(t *testing.T) {
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "saved.csv"), []byte("0,1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	stored := &problem.Problem{Tables: []problem.TableData{
		{Name: "f", File: "saved.csv", X: []float64{0}, Y: []float64{2}}, {Name: "f", File: "absent.csv", X: []float64{0}, Y: []float64{3}},
	}}
	path, solutionPath := filepath.Join(directory, "p.toml"), filepath.Join(directory, "p.hjb")
	for description, c := range map[string]struct {
		path, file string
		config     Config
		expected   float64 // 0 for an error
	}{
		"a problem file":                  {path, "saved.csv", Config{Path: path, Problem: stored}, 1},
		"a problem file without its data": {path, "absent.csv", Config{Path: path, Problem: stored}, 0},
		"an opened solution":              {"", "saved.csv", Config{OriginPath: solutionPath, Problem: stored}, 2},
		"its saved text":                  {path, "saved.csv", Config{Problem: stored}, 1},
		"its saved text without the data": {path, "absent.csv", Config{Problem: stored}, 3},
	} {
		e := &problemEntry{document: &document.Document{Path: c.path}, config: c.config}
		if _, y, err := e.newTableLoader()("f", c.file); (err != nil) != (c.expected == 0) || err == nil && y[0] != c.expected {
			t.Errorf("%s: got %v, %v; expected %v", description, y, err, c.expected)
		}
	}
}
