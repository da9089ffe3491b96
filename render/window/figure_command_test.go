package window

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bellmesh/control/reference"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

// checkCommand saves the dialog's figure, runs the copied command in a shell, and compares the two files.
func (u *driver) checkCommand(expected commandInput) {
	u.t.Helper()
	d := u.exportDialog
	u.waitForPreview()
	u.checkWidgets()
	command := d.destination.command
	if command.input != expected || d.preview.err != nil {
		u.t.Fatalf("input = %d (%s), error %v; expected input %d", command.input, command.reason, d.preview.err, expected)
	}
	if command.companions != nil && !d.settings.savesCompanions {
		if !findLabeled[*widget.Button](u, "Copy").Disabled {
			u.t.Error("Copy is enabled although the command's input is not saved")
		}
		u.clickLabel("Save " + filepath.Ext(command.companions[0]) + " too")
	}
	u.clickLabel("Save")
	path := u.waitForExport(filepath.Base(d.destination.path))
	u.clickLabel("Copy")
	line := must(u.ui.Clipboard.ReadText())
	saved := path + ".saved"
	if err := os.Rename(path, saved); err != nil {
		u.t.Fatal(err)
	}
	shell := exec.CommandContext(u.t.Context(), "sh", "-c", line)
	shell.Dir = u.t.TempDir()
	if output, err := shell.CombinedOutput(); err != nil {
		u.t.Fatalf("%s: %v: %s", line, err, output)
	}
	isEqual := bytes.Equal(must(os.ReadFile(path)), must(os.ReadFile(saved)))
	if filepath.Ext(path) == ".png" { // the recipes' bytes depend on the program
		isEqual = equalPixels(readPixels(path), readPixels(saved))
	}
	if !isEqual {
		u.t.Errorf("%s wrote another figure than the dialog", line)
	}
}

func (u *driver) clickLabels(labels ...string) {
	u.t.Helper()
	for _, label := range labels {
		u.clickLabel(label)
	}
}

func TestCommandWritesTheSameFigure(t *testing.T) {
	skipIfShort(t)
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no POSIX shell")
	}
	directory := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", directory, "bellmesh/cmd/viz").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v: %s", err, output)
	}
	t.Setenv("PATH", directory+string(os.PathListSeparator)+os.Getenv("PATH"))

	t.Run("method, starts, slice, zoom, overlays and texts", func(t *testing.T) {
		c := newCoarseConfig("cart-pole")
		c.Options.Criterion = "sigma"
		c.Starts = [][]float64{{0, 0, 3, 0}, {-0.5, 0, 0.1, 0}}
		u := newExportDriver(t, c)
		u.pressKey("O")
		u.pressKey("Tab")
		u.pressKey("F")
		u.pressKey("*")
		u.dragSlider(findWidget(u, func(*widget.Slider) bool { return true }).Label, 0.7)
		u.waitUntilIdle()
		u.in.Wheel = 2
		u.movePointer(u.plot.Area.Center().Add(render.Pt(30, 20)))
		u.waitUntilIdle()
		u.pressKey("Ctrl+E")
		u.clickLabels("17 cm", "Several", "Time", "Scene", "Grey")
		u.fillField("Title", `--it's "$5" & \theta; !`)
		u.fillField("x label", `\theta (rad)`)
		u.fillField("File name", "my figure's.svg")
		u.checkCommand(problemInput)
	})
	t.Run("parameters, policy, plant, noise and seed", func(t *testing.T) {
		c := newCoarseConfig("noisy-car")
		c.Options.Vertices = 450
		c.Problem = must(problem.Load("noisy-car", map[string]float64{problem.NoiseScale: 0.5}))
		c.Plant = map[string]float64{problem.NoiseScale: 1.5}
		c.Policy = []string{"u=4 * sign(v)"}
		c.Options.Seed = 7
		u := newExportDriver(t, c)
		u.waitUntil("the plant", func() bool { return u.session.player.options.Plant != nil })
		u.pressKey("Ctrl+E")
		u.clickLabels("Time", "Selected", "PDF")
		u.checkCommand(problemInput)

		u.clickLabels("Close", "Parameters", "Plant only")
		u.dragSlider(render.FormatSymbol(problem.NoiseScale), 0.4)
		u.waitUntil("the new parameters", func() bool { return !u.isProblemChanging() && !u.plant.isPending() })
		u.waitUntilIdle()
		u.pressKey("B")
		u.waitUntilIdle()
		u.pressKey("Ctrl+E")
		u.clickLabels("Surface", "Legend")
		u.dragSlider("Azimuth", 0.8)
		u.checkCommand(solutionInput)
	})
	t.Run("a problem file, and an opened solution", func(t *testing.T) {
		c := newCoarseConfig("savings")
		c.Path = filepath.Join(t.TempDir(), "my savings.toml")
		if err := os.WriteFile(c.Path, []byte(c.Problem.Source+"# mine\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		c.Problem = must(problem.Load(c.Path, nil))
		c.Reference = must(reference.Load([]string{"-income/wealth"}, "a guess"))
		u := newExportDriver(t, c)
		u.pressKey("Ctrl+E")
		u.fillField("Colour range", "-1,pi")
		u.waitForPreview()
		u.clickLabels("Bottom right", "1")
		u.fillField("Text of entry 3", "-1 = <V>")
		u.clickAt(findWidget(u, func(b *widget.Button) bool { return strings.HasPrefix(b.Tooltip, "Move entry 2") }).Box.Center())
		u.checkCommand(problemInput)
		if line := u.exportDialog.destination.command.line; strings.Count(line, "--legend") != 4 || !strings.Contains(line, "--reference") {
			t.Errorf("the command is %s, expected the reference and the legend's four flags", line)
		}

		u.clickLabel("Close")
		u.pressKey("W")
		u.in.droppedPath = u.waitForExport("my savings-solution-1.hjb")
		u.waitUntil("the solution", func() bool { return u.session.resumed })
		u.waitUntilIdle()
		u.pressKey("P")
		u.waitUntilIdle()
		u.pressKey("Ctrl+E")
		u.checkCommand(solutionInput)
		if companions := u.exportDialog.destination.command.companions; companions != nil {
			t.Errorf("the command needs %v, expected it to read the opened file", companions)
		}
	})
	t.Run("rounds, a moved start and Compare", func(t *testing.T) {
		c := newCoarseConfig("car-on-hill")
		c.Options.Vertices = 600
		u := newExportDriver(t, c)
		u.pressKey("G") // Γ takes most of a map's time
		u.waitUntilIdle()
		u.pressKey("Ctrl+E")
		u.clickLabels("Convergence", "Rounds GIF")
		u.checkCommand(problemInput)

		u.clickLabel("Close")
		u.clickAt(u.plot.StateToScreen([]float64{0.2, -1}))
		u.waitUntil("the refocusing", u.session.hasFollowedStarts)
		u.waitUntilIdle()
		u.pressKey("Ctrl+E")
		u.clickLabel("SVG")
		u.checkCommand(recipeInput)
		u.clickLabels("Scene", "Runs GIF")
		u.checkCommand(solutionInput)

		u.clickLabel("Close")
		u.pressKey("Z")
		u.waitUntil("both plots", func() bool { return u.comparison.hasCurrentPlot() && u.session.hasCurrentPlot() })
		u.waitUntilIdle()
		u.pressKey("Ctrl+E")
		u.clickLabels("Map", "PNG")
		u.fillField("Title", "Two methods")
		u.checkCommand(solutionInput)

		u.clickLabels("Close", "Difference")
		u.waitUntilCompared()
		u.pressKey("Ctrl+E")
		u.checkCommand(solutionInput)
	})
}

func TestCommandNamesTheProblemFileOnlyWhileItHoldsTheText(t *testing.T) {
	text := newBuiltinConfig("pendulum").Problem.Source
	path := filepath.Join(t.TempDir(), "mine.toml")
	c := snapshot{path: path, problem: must(problem.Parse(path, []byte(text), nil))}
	for content, expected := range map[string]string{text: path, text + "# changed": ""} {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		if got := c.findProblemSource(); got != expected {
			t.Errorf("source = %q, expected %q", got, expected)
		}
	}
}

func TestWrappedCommandLosesNothing(t *testing.T) {
	const line = `viz figure car-on-hill --title "θ  and ω" --at y=0.123456789012345,v=1 -o a.png`
	for columnCount := 1; columnCount < 90; columnCount++ {
		lines := wrapCommand(line, columnCount)
		if strings.Join(lines, "") != line || slices.ContainsFunc(lines, func(l string) bool { return len([]rune(l)) > columnCount }) {
			t.Errorf("%d columns: lines = %q, expected all of the text within the width", columnCount, lines)
		}
	}
}
