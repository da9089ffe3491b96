package window

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"bellmesh/control/archive"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

// desktop is a virtual X screen that runs the viz binary.
type desktop struct {
	t         *testing.T
	ctx       context.Context
	directory string
	env       []string
	window    string
}

// startProcess runs a program until the test ends, and returns a scanner of its standard output.
func (d *desktop) startProcess(name string, args ...string) *bufio.Scanner {
	cmd := exec.CommandContext(d.ctx, name, args...)
	cmd.Dir = d.directory
	cmd.Env = d.env
	cmd.Stderr = d.t.Output()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	out := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { cmd.Wait() })
	return bufio.NewScanner(out)
}

func (d *desktop) readLine(scanner *bufio.Scanner) string {
	d.t.Helper()
	if !scanner.Scan() {
		d.t.Fatal("the process closed its output, expected another line")
	}
	return scanner.Text()
}

func (d *desktop) runCommand(name string, args ...string) string {
	d.t.Helper()
	cmd := exec.CommandContext(d.ctx, name, args...)
	cmd.Env = d.env
	cmd.Stderr = d.t.Output()
	out, err := cmd.Output()
	if err != nil {
		d.t.Fatalf("%s %q: %v", name, args, err)
	}
	return strings.TrimSpace(string(out))
}

func (d *desktop) movePointer(p render.Point) {
	d.runCommand("xdotool", "mousemove", "--window", d.window, fmt.Sprintf("%.0f", p.X), fmt.Sprintf("%.0f", p.Y))
}

// captureScreen returns a function that reads pixels from a screenshot of the window. Xvfb stores its screen in an
// XWD file: a header, a color table, then rows of BGRX pixels.
func (d *desktop) captureScreen() func(render.Point) render.Color {
	var left, top int
	_, geometry, _ := strings.Cut(d.runCommand("xdotool", "getwindowgeometry", "--shell", d.window), "\n")
	must(fmt.Sscanf(geometry, "X=%d\nY=%d", &left, &top))
	file := must(os.ReadFile(filepath.Join(d.directory, "Xvfb_screen0")))
	field := func(k int) int { return int(binary.BigEndian.Uint32(file[4*k:])) }
	rows := file[field(0)+12*field(19):]
	stride := field(12)
	return func(p render.Point) render.Color {
		pixel := rows[(top+int(p.Y))*stride+4*(left+int(p.X)):]
		return render.Color{R: pixel[2], G: pixel[1], B: pixel[0], A: 255}
	}
}

func (d *desktop) waitUntil(description string, condition func(at func(render.Point) render.Color) bool) {
	d.t.Helper()
	for deadline := time.Now().Add(waitTimeout); !condition(d.captureScreen()); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("timeout after %v waiting for the screen to show %s", waitTimeout, description)
		}
	}
}

func TestRealWindow(t *testing.T) {
	skipIfShort(t)
	for _, tool := range []string{"Xvfb", "xdotool"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skipf("driving the real window needs %s", tool)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*waitTimeout)
	defer cancel()
	d := &desktop{t: t, ctx: ctx, directory: t.TempDir(), env: os.Environ()}
	viz := filepath.Join(d.directory, "viz")
	saved := filepath.Join(d.directory, "car.hjb")
	d.runCommand("go", "build", "-o", viz, "bellmesh/cmd/viz")
	d.runCommand(viz, "solve", "car-on-hill", "--vertices", "20000", "-o", saved)

	// A headless reference app gives the expected positions and pixels.
	c := newBuiltinConfig("car-on-hill")
	c.Options.From = must(archive.Open(saved))
	c.Problem = c.Options.From.Model.System.(*problem.Problem)
	c.AsSaved = true
	reference := newDriver(t, c)
	reference.in.scale = 1
	reference.waitUntilIdle()
	area := reference.plot.Area
	showsField := func(at func(render.Point) render.Color) bool {
		field := reference.session.renderer.current.pictures.Field
		matchCount := 0
		for k := range 300 { // sample a diagonal; lines and runs cover some of its pixels
			if at(area.Min.Add(render.Pt(float64(k), float64(k)))) == render.Color(field.RGBAAt(k, k)) &&
				at(area.Min.Add(render.Pt(float64(k), float64(k+9)))) == render.Color(field.RGBAAt(k, k+9)) {
				matchCount++
			}
		}
		return matchCount > 255
	}
	const draggedTrack = 1
	showsRing := func(center render.Point) func(func(render.Point) render.Color) bool {
		return func(at func(render.Point) render.Color) bool {
			border := at(center.Add(render.Pt(0, -5)))
			return at(center) == render.White && border.R < 130 && border.B > 160 // the second run is blue
		}
	}

	display := d.readLine(d.startProcess("Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp", "-noreset", "-nocursor", "-fbdir", d.directory))
	d.env = append(d.env, "DISPLAY=:"+display, "XDG_CONFIG_HOME="+d.directory)
	exports := d.startProcess(viz, saved, "--evaluate", "mesh")
	d.window = d.runCommand("xdotool", "search", "--sync", "--onlyvisible", "--name", "Bellmesh")
	d.waitUntil("the value with the mesh", showsField)

	from := roundPoint(reference.plot.StateToScreen(reference.session.player.tracks[draggedTrack].start))
	to := from.Add(render.Pt(60, -90))
	d.movePointer(from)
	d.runCommand("xdotool", "mousedown", "1")
	reference.pressAt(from)
	// Input is read once a frame, so the pointer must not move on before the press is seen.
	d.waitUntil("the dragged run as selected", func(at func(render.Point) render.Color) bool {
		return at(reference.findRunRow(draggedTrack).Min.Add(render.Pt(4, 11))) == widget.SelectionColor
	})
	d.movePointer(to)
	d.waitUntil("the start under the pointer", showsRing(to))
	d.runCommand("xdotool", "mouseup", "1")
	reference.movePointer(to)
	reference.releaseButton()

	reference.pressKey("M")
	reference.waitUntilIdle()
	if showsField(d.captureScreen()) {
		t.Fatal("the screen matches the field without the mesh, expected a difference before the key press")
	}
	d.runCommand("xdotool", "key", "m")
	d.waitUntil("the value without the mesh", showsField)

	d.runCommand("xdotool", "click", "4")
	reference.in.Wheel = 1
	reference.tick()
	reference.waitUntilIdle()
	d.waitUntil("the value zoomed", showsField)

	d.runCommand("xdotool", "mousedown", "3", "sleep", "1")
	reference.in.Panning = true
	reference.tick()
	d.movePointer(from)
	reference.movePointer(from)
	d.runCommand("xdotool", "sleep", "1", "mouseup", "3")
	reference.in.Panning = false
	reference.waitUntilIdle()
	d.waitUntil("the value panned", showsField)

	d.runCommand("xdotool", "key", "t", "sleep", "1", "type", "--delay", "200", "0.1,0.5")
	d.runCommand("xdotool", "key", "Return")
	reference.pressKey("T")
	reference.typeText("0.1,0.5")
	reference.pressKey("Enter")
	d.waitUntil("the typed start", showsRing(roundPoint(reference.plot.StateToScreen([]float64{0.1, 0.5}))))

	d.runCommand("xdotool", "key", "e")
	got := d.readLine(exports)
	reference.pressKey("E")
	reference.close()
	expected := filepath.Join(reference.config.OutputDirectory, "car-on-hill-value-1.png")
	// Only the pixels are compared: a recipe's bytes depend on the program that wrote it.
	decodeImage := func(path string) image.Image { return must(png.Decode(bytes.NewReader(must(os.ReadFile(path))))) }
	if !reflect.DeepEqual(decodeImage(got), decodeImage(expected)) {
		t.Errorf("the pixels of %s differ from the expected %s", got, expected)
	}
}
