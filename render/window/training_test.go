package window

import (
	"slices"
	"testing"

	"bellmesh/control/methods"
)

func TestEveryTrainedMethodPublishesRoundsFromMenu(t *testing.T) {
	skipIfShort(t)
	c := newBuiltinConfig("car-on-hill")
	c.Options.Vertices, c.Options.Samples = 40, 4000
	u := newDriver(t, c)
	s := u.session
	u.waitUntilIdle()
	u.pressKey("Z")
	u.clickLabel("Solver")
	for _, method := range methods.Names() {
		if !methods.LookupTraits(method).UsesTraining {
			continue
		}
		u.clickLabel("Method: " + u.session.method())
		u.checkWidgets()
		u.clickLabel(method)
		u.waitUntilIdle()
		u.checkWidgets()
		if s.solveErr != nil || s.solution.Method != method || len(s.rounds) < 2 || !u.showsText(s.solution.FormatSize()) || !u.showsText(s.describeMethod()) {
			t.Fatalf("%s: error %v, %d rounds, texts %q; expected at least 2 displayed rounds", method, s.solveErr, len(s.rounds), u.listTexts())
		}
		if remark := s.solution.Status.Remark; !u.showsText(remark[:min(len(remark), 40)]) {
			t.Errorf("%s: %q is not shown", method, remark)
		}
	}

	s.setMethod("learn-direct")
	u.waitUntilIdle()
	u.pressKey("Shift+O")
	u.waitUntilIdle()
	rounds := slices.Clone(s.rounds)
	u.pressKey("B")
	u.waitUntilIdle()
	if s.solution.Status.Samples != 8000 || s.rounds[0] != rounds[0] || s.solution.Form.Variant != s.traits().Variants[1] {
		t.Errorf("form %v, status %+v; expected the second variant, resumed to 8000 samples", s.solution.Form, s.solution.Status)
	}
}
