package study

import (
	"strings"
	"testing"
)

func TestLearning(t *testing.T) {
	s := mustSucceed(Find("learning"))
	directory := t.TempDir()
	small := fullLearning
	small.pointCount, small.dpi = 40, 72
	small.sequences[plateauIndex].cellCounts = []int{24, 48}
	small.sequences[plateauIndex].referenceVertexCount = 1000
	small.sequences[carIndex].cellCounts = []int{6, 14}
	small.sequences[carIndex].referenceVertexCount = 3000
	s.run = small.run
	report := mustSucceed(s.Run(t.Context(), Options{OutputDirectory: directory}))
	n := report.Numbers
	for _, learner := range learners {
		coarse := n["plateau_"+learner.key+"_24_error"]
		fine := n["plateau_"+learner.key+"_48_error"]
		if decreases := fine < 0.65*coarse; !(fine > 0) || decreases != (learner.key != "q_per_cell") {
			t.Errorf("%s: the error on the plateau goes from %v to %v", learner.name, coarse, fine)
		}
		if coarse, fine := n["car_"+learner.key+"_6_error"], n["car_"+learner.key+"_14_error"]; !(fine < coarse) || !strings.Contains(report.Table, learner.name) {
			t.Errorf("%s: the error on the car goes from %v to %v in\n%s", learner.name, coarse, fine, report.Table)
		}
	}
	checkFigure(t, directory, learningFigure)
}
