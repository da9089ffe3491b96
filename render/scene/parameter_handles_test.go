package scene

import (
	"maps"
	"strings"
	"testing"

	"bellmesh/sim/problem"
)

func parseScene(t *testing.T, source string, overrides map[string]float64) *Scene {
	t.Helper()
	p, err := problem.Parse("p.toml", []byte(source), overrides)
	if err != nil {
		t.Fatal(err)
	}
	return newTestScene(t, p)
}

func getSource(s *Scene) string { return s.Model.System.(*problem.Problem).Source }

func TestParameterHandlesMoveToTarget(t *testing.T) {
	for name, expected := range map[string][]string{"spacecraft": {"planet", "dust", "target"}, "aircraft": {"meet"}, "pendulum": nil} {
		s := loadScene(t, name)
		viewport := s.NewViewport(area)
		if len(viewport.ParameterHandles()) != len(expected) {
			t.Fatalf("%s has %d parameter handles, expected %v", name, len(viewport.ParameterHandles()), expected)
		}
		for i, handle := range viewport.ParameterHandles() {
			overrides := handle.Move(viewport.toDrawing(0.2871, -40))
			if !maps.Equal(overrides, map[string]float64{expected[i] + "_x": 0.3, expected[i] + "_y": -10}) {
				t.Errorf("moving the %s gives %v, expected (0.3, -10)", expected[i], overrides)
			}
			if got := parseScene(t, getSource(s), overrides).NewViewport(area).ParameterHandles()[i].At; got != viewport.toDrawing(0.3, -10) {
				t.Errorf("the %s is then at %v, expected the position (0.3, -10)", expected[i], got)
			}
		}
	}
}

func TestParameterHandleRequiresBothParameters(t *testing.T) {
	source := strings.ReplaceAll(getSource(loadScene(t, "spacecraft")), "dust_y", "cloud_y")
	if handles := parseScene(t, source, nil).NewViewport(area).ParameterHandles(); len(handles) != 2 {
		t.Errorf("got %d parameter handles, expected the planet and the target", len(handles))
	}
}
