package window

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestUserPolicyRunsAlongsideController(t *testing.T) {
	u := newDriver(t, newBuiltinConfig("savings"))
	u.waitUntilIdle()
	p := &u.session.player
	u.pressKey("=")
	u.submitText("1 + welth")
	if u.prompt == nil || !u.showsText(`did you mean "wealth"?`) {
		t.Fatalf("texts = %q, expected a spelling suggestion", u.listTexts())
	}
	u.pressKey("Ctrl+A")
	u.submitText("1 + wealth/10")
	u.waitUntil("the user policy's run", func() bool { return p.userPolicy.run != nil })
	if got := p.userPolicy.run.Controls[0][0]; got != 1.8 || !u.showsText("% worse") || len(p.listActors()) != len(p.tracks)+1 {
		t.Errorf("initial control %v, texts %q; expected 1.8 and a worse return", got, u.listTexts())
	}
	u.checkWidgets()
	u.pressKey("Tab")
	u.waitUntil("the run from the next start", func() bool { return slices.Equal(p.userPolicy.run.States[0], p.selectedTrack().start) })

	u.pressKey("=")
	u.submitText("3")
	u.waitUntil("the infeasible run", func() bool { return p.userPolicy.run != nil })
	if !u.showsText("infeasible") || !u.showsText("−∞") {
		t.Errorf("texts = %q, expected an infeasible run", u.listTexts())
	}
	u.pressKey("=")
	u.submitText("sqrt(wealth - 5)")
	u.waitUntil("the failure", func() bool { return u.showsText("the policy gives c = NaN") })
	u.clickLabel("Clear")
	if len(p.listActors()) != len(p.tracks) || u.showsText("NaN") {
		t.Error("the user policy is displayed after Clear")
	}
}

func TestFormulaIsPromptedPerControl(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newBuiltinConfig("spacecraft"))
	u.pressKey("=")
	u.submitText("1")
	u.submitText("uy = -1")
	if got := u.session.player.userPolicy.formulas; !slices.Equal(got, []string{"ux=1", "uy=-1"}) || u.prompt != nil {
		t.Errorf("formulas = %q, expected ux=1 and uy=-1", got)
	}
}

func TestPlantChangesRunsButNotSolution(t *testing.T) {
	skipIfShort(t)
	c := newBuiltinConfig("savings")
	c.Plant = map[string]float64{"income": 1.2}
	c.Policy = []string{"c=1"}
	u := newDriver(t, c)
	s := u.session
	p := &u.session.player
	u.waitUntil("the plant", func() bool { return p.options.Plant != nil })
	u.waitUntilIdle()
	solution := s.solution
	plantReturn := p.selectedTrack().predicted.Return
	if panel := u.buildPanel(figure.Time); len(panel.Runs) != 4 || panel.Provenance.PlantOverrides()["income"] != 1.2 {
		t.Errorf("figure has %d runs on plant %v, expected 4 with income = 1.2", len(panel.Runs), panel.Provenance.Plant)
	}

	u.clickLabel("Parameters")
	u.clickLabel("interest")
	u.waitUntil("the next plant", func() bool { return p.options.Plant.System.(*problem.Problem).Overrides["interest"] > 0.03 })
	u.clickLabel("Plant only")
	u.waitUntil("the solved system", func() bool { return p.options.Plant == nil })
	u.waitUntilIdle()
	if s.solution != solution || !(p.selectedTrack().predicted.Return < plantReturn) {
		t.Errorf("return = %v, expected less than the plant's %v; solution changed: %v", p.selectedTrack().predicted.Return, plantReturn, s.solution != solution)
	}
}

func TestSceneUsesPlantModel(t *testing.T) {
	skipIfShort(t)
	c := newBuiltinConfig("acrobot")
	c.Plant = map[string]float64{"height": 0.5}
	u := newDriver(t, c)
	u.waitUntil("the plant's scene", func() bool { return u.session.scene.Model == u.session.player.options.Plant })
	if height, _ := u.session.problem.Parameter("height"); height == 0.5 {
		t.Error("the solved problem has height = 0.5, expected only the plant to change")
	}
}

func TestTimeSliderSeeksRuns(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newBuiltinConfig("epidemic"))
	u.waitUntilIdle()
	p := &u.session.player
	u.waitUntil("the slice to follow the run", func() bool { return u.plot.Map.View.SliceState[2] > 1 })
	u.clickLabel("time t")
	u.waitUntilIdle()
	sliceTime := u.plot.Map.View.SliceState[2]
	if !p.paused || sliceTime < 30 || sliceTime > 70 || !scalar.EqualWithinAbs(p.currentState()[2], sliceTime, 1e-6) {
		t.Fatalf("slice at t = %v, run at %v; expected both paused at one time in [30, 70]", sliceTime, p.currentState())
	}
	u.movePointer(u.plot.StateToScreen([]float64{0.99, 0.095, 0}))
	if !u.showsText("V = ∞    no admissible run") {
		t.Errorf("texts = %q, expected an infinite value in the infeasible set", u.listTexts())
	}
	u.pressAt(u.in.Pointer)
	u.releaseButton()
	u.waitUntilIdle()
	if got := p.selectedTrack(); got.start[2] != sliceTime || got.predicted.Outcome != sim.Infeasible || !u.showsText("infeasible") {
		t.Errorf("start %v, outcome %v; expected t = %v and infeasible", got.start, got.predicted.Outcome, sliceTime)
	}
	if got := p.newActor(1).Time; got != sliceTime+p.playbackTime {
		t.Errorf("time of a run that starts at 0 = %v, expected %v", got, sliceTime+p.playbackTime)
	}

	u.pressKey("0")
	u.waitUntilIdle()
	p.seekTo(100)
	u.pressKey("!")
	if p.selectedTrack().start[2] != 0 {
		t.Errorf("start after a disturbance at the horizon = %v, expected t = 0", p.selectedTrack().start)
	}
}

func TestTimePlotsIncludeDefinitionsAndOmitTimeState(t *testing.T) {
	u := newDriver(t, newBuiltinConfig("epidemic"))
	names := func(height float64) (names []string) {
		for _, v := range u.listPlottedVariables(height) {
			names = append(names, v.Name)
		}
		return names
	}
	if got := names(1000); !slices.Equal(got, []string{"S", "I", "u", "incidence", "reproduction"}) {
		t.Errorf("variables at height 1000 = %v, expected both definitions", got)
	}
	u.display.field = "reproduction"
	if !slices.Equal(names(0), []string{"S", "I", "u", "reproduction"}) {
		t.Errorf("variables at height 0 = %v, expected only the displayed definition", names(0))
	}
	if u.display.overlays.Has(render.SwitchingOverlay) {
		t.Error("the Γ overlay is on, expected off by default")
	}
}

func TestRunButtonsFitInOneRow(t *testing.T) {
	u := newDriver(t, newBuiltinConfig("savings"))
	findButtonTop := func(key string) float64 {
		return findWidget(u, func(b *widget.Button) bool { return b.Key == key }).Box.Min.Y
	}
	if findButtonTop("A") != findButtonTop("=") {
		t.Error("the buttons wrap at the initial window size, expected one row")
	}
}
