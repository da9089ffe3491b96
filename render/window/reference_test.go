package window

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"bellmesh/render"
)

func TestTypedReferenceAndDataAreShown(t *testing.T) {
	u := newDriver(t, newCoarseConfig("savings"))
	u.waitUntilIdle()
	u.pressKey("Shift+F")
	u.submitText("welth")
	if u.referenceSpec != nil || u.prompt.Err == nil {
		t.Fatal("an unknown name was accepted")
	}
	u.pressKey("Ctrl+A")
	u.submitText("income*wealth; c=1")
	u.pressKey("Shift+Z")
	u.waitUntilIdle()
	expected := u.session.solution.Value.At([]float64{4}) - 4
	if m := u.plot.Map; m.View.Field != render.DifferenceField || math.Abs(m.Field.Interpolate(render.Pt(4, 0))-expected) > 0.05 || !u.showsText("|difference|: largest") {
		t.Errorf("the field %s is %g at 4, expected the difference %g with its size", m.View.Field, m.Field.Interpolate(render.Pt(4, 0)), expected)
	}

	path := filepath.Join(t.TempDir(), "policy.csv")
	if err := os.WriteFile(path, []byte("wealth,c\n2,1.25\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := u.setReference([]string{path}); err != nil {
		t.Fatal(err)
	}
	u.tick()
	u.waitUntilIdle()
	if m := u.plot.Map; m.View.Field != "policy" || m.Reference == nil || m.Reference.Samples[0].Value != 1.25 {
		t.Errorf("the field %s has the reference %+v, expected the policy with the file's point", m.View.Field, m.Reference)
	}
}
