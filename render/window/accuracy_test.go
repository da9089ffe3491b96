package window

import (
	"strings"
	"testing"

	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

func TestIndicatorIsGreenOnlyIfAccurate(t *testing.T) {
	skipIfShort(t)
	c := newBuiltinConfig("savings")
	c.Options.Vertices = 12
	c.Options.Tolerance = 0.002
	u := newDriver(t, c)
	checkStatus := func(expectedText string, expectedColor render.Color) {
		t.Helper()
		if text, color := u.session.formatStatus(); !strings.Contains(text, expectedText) || color != expectedColor || color == widget.AccentColor && strings.Contains(text, "%") {
			t.Errorf("the status is %q in %v, expected %q in %v", text, color, expectedText, expectedColor)
		}
	}
	u.waitUntilAssessed()
	checkStatus("NOT accurate: estimated error", widget.WarningColor)
	u.session.scaleVertexBudget(40)
	checkStatus("refining", widget.AccentColor)
	u.waitUntilAssessed()
	checkStatus("  accurate: estimated error", widget.SuccessColor)
	checkStatus("(tolerance 0.2%)  ·  stopped: vertex budget", widget.SuccessColor)

	clamped := strings.Replace(c.Problem.Source, `"constrain"`, `"clamp"`, 1)
	u.session.applyProblemVariant(must(problem.Parse("clamped.toml", []byte(clamped), nil)))
	checkStatus("Solving again", widget.AccentColor)
	u.waitUntilAssessed()
	u.tick()
	if !u.showsText("Runs rest on the clamped edge wealth = 0") {
		t.Errorf("texts = %q, expected a remark on the edge", u.listTexts())
	}
}
