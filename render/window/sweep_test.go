package window

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSweepFollowsItsInputsAndExports(t *testing.T) {
	c := newBuiltinConfig("car-on-hill")
	c.Options.Vertices = 200
	u := newDriver(t, c)
	u.waitUntilIdle()
	u.clickLabel("Parameters")
	u.clickLabel("Sweep")
	u.sweep.name = "thrust" // the menu's item has the label of the slider
	u.closeMenu()
	u.waitUntil("the sweep", func() bool { return u.sweep.drawnCount == sweepValueCount })
	u.checkWidgets()
	results := u.sweep.results
	panels, table, _ := results.takeSnapshot()
	if points := panels[0].Charts[0].Series[0].Points; points[10].X != 8 || !(points[10].Y > points[4].Y) {
		t.Errorf("points are %v, expected a value that grows with the thrust up to 8", points)
	}
	u.sweep.drawnCount--
	if u.exportSweep(".csv"); u.exportTask.isBusy() || !u.newSweepButtons()[1].Disabled {
		t.Error("an incomplete sweep can be saved")
	}
	u.tick()
	u.clickLabel("Save sweep")
	u.clickLabel("As CSV")
	u.waitUntil("the export", func() bool { return !u.exportTask.isBusy() })
	if saved, err := os.ReadFile(filepath.Join(u.config.OutputDirectory, "car-on-hill-sweep-1.csv")); string(saved) != string(table) || strings.Count(string(saved), "\n") != 1+sweepValueCount {
		t.Errorf("the export is %q (%v), expected a row per value", saved, err)
	}
	u.dragSlider("thrust", 0.7)
	if u.sweep.results != results {
		t.Error("moving the swept slider restarted the sweep")
	}
	u.dragSlider("g", 0.7)
	if u.sweep.results == results {
		t.Error("moving another slider kept the stale sweep")
	}
}
