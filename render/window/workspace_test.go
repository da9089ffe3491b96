package window

import (
	"slices"
	"strings"
	"testing"
	"time"

	"bellmesh/render/widget"
)

// typeSliderValue clicks the number of the slider with a label, and submits text.
func (u *driver) typeSliderValue(label, text string) {
	u.t.Helper()
	u.clickAt(findLabeled[*widget.Slider](u, label).NumberBox().Center())
	u.in.Keys = strings.Split(text, "") // as the keyboard reports digits
	u.submitText(text)
}

func (u *driver) waitUntilProblemIs(name string) {
	u.t.Helper()
	u.waitUntil(name, func() bool { return u.session.problem.Name == name })
}

func (u *driver) waitUntilSolvedWith(name string, expected float64) {
	u.t.Helper()
	u.waitUntil("the solution for the parameter", func() bool {
		value, _ := u.session.problem.Parameter(name)
		return value == expected && !u.isProblemChanging()
	})
	u.waitUntilIdle()
}

func TestEachTaskKeepsItsOwnState(t *testing.T) {
	u := newDriver(t, newCoarseConfig("pendulum"))
	pendulumIndex := u.problemIndex
	name := u.parameters.base.Parameters[0].Name
	u.pressKey("A")
	u.pressKey("P")
	u.clickLabel("Parameters")
	u.typeSliderValue(findWidget(u, func(s *widget.Slider) bool { return strings.Contains(s.Tooltip, " "+name+",") }).Label, "1.234")
	u.waitUntil("the solver to start again", func() bool { return !u.parameters.isPending() })
	if u.problemIndex != pendulumIndex {
		t.Fatal("typed digits switched the task")
	}
	starts := u.session.player.starts()

	u.pressKey("1") // while it is still solving
	u.waitUntilProblemIs("car-on-hill")
	u.pressKey("V")
	u.selectProblem(pendulumIndex)
	u.waitUntilSolvedWith(name, 1.234)
	if !equalStarts(u.session.player.starts(), starts) || u.display.field != "policy" || u.session.solution.Status.Stopped == "" || !u.showsText("1.234") {
		t.Fatalf("starts %v, field %s, status %+v; expected %v, policy and a finished solve", u.session.player.starts(), u.display.field, u.session.solution.Status, starts)
	}

	solution := u.session.solution
	u.pressKey("1")
	u.selectProblem(pendulumIndex)
	if u.tick(); u.session.solution != solution || u.session.runner != nil {
		t.Error("a finished solution was solved again")
	}
	u.pressKey("A")
	if u.waitUntilIdle(); u.session.solution == solution {
		t.Error("a new start did not move vertices after the task was shown again")
	}
}

func TestNoOutdatedNumberIsShownAsFinished(t *testing.T) {
	skipIfShort(t)
	c := newBuiltinConfig("savings")
	c.Options.Vertices = 400
	u := newDriver(t, c)
	u.waitUntilAssessed()
	run := u.session.player.selectedTrack().predicted
	oldTexts := u.listTexts()
	oldReturn := oldTexts[slices.Index(oldTexts, "predicted")+5]
	if _, color := u.formatStatus(); color != widget.SuccessColor {
		t.Fatalf("the texts are %q, expected an accurate solution", oldTexts)
	}
	u.activeOverrides().set(map[string]float64{"income": 1.5})
	u.waitUntil("the new run", func() bool {
		isOld := u.session.player.selectedTrack().predicted.Return == run.Return
		if _, color := u.formatStatus(); isOld && (color == widget.SuccessColor || slices.Contains(u.listTexts(), oldReturn)) {
			t.Fatalf("the texts are %q, expected neither a green light nor the earlier return %s", u.listTexts(), oldReturn)
		}
		return !isOld
	})
}

func TestRefusedParameterReturnsToTheValueInEffect(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("cart-pole"))
	u.clickLabel("Parameters")
	before := findLabeled[*widget.Slider](u, "half_length").Value
	u.typeSliderValue("half_length", "0")
	u.waitUntil("the error", func() bool { return u.notification.color == widget.ErrorColor })
	if got := findLabeled[*widget.Slider](u, "half_length").Value; got != before {
		t.Errorf("the slider shows %v, expected the solved value %v", got, before)
	}
}

func TestRoundsBetweenTwoFramesAreKept(t *testing.T) {
	u := newDriver(t, newCoarseConfig("double-integrator"))
	for runner := u.session.runner; !runner.Resting(); {
		time.Sleep(time.Millisecond)
	}
	u.tick()
	if rounds := u.session.rounds; len(rounds) < 3 || len(rounds) != u.session.solution.Status.Rounds {
		t.Errorf("%d rounds are kept, expected all %d", len(rounds), u.session.solution.Status.Rounds)
	}
}
