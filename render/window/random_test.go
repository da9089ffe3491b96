package window

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"bellmesh/render/widget"
	"bellmesh/sim/problem"

	"bellmesh/control"
	"bellmesh/render"
)

var soak = flag.Duration("soak", 0, "use the window at random for this long, and check that it does not grow. It is also the seed")

// slowLabels and slowKeys start work that is tested separately. Exports are left to a soak.
var (
	slowLabels, slowKeys     = []string{"Budget ×2"}, []string{"B"}
	exportLabels, exportKeys = []string{"CSV"}, []string{"E", "Shift+E", "Shift+C"}
)

var (
	randomTexts = []string{"1", "0.5", "-1, 2", "0, 0", "x", "u", "-v", "pi/4", "a.svg", "8cm", "θ", `"`, "[", " ", "#"}
	editingKeys = []string{"Enter", "Enter", "Esc", "Tab", "Backspace", "Delete", "Up", "Down", "Left", "Home", "Ctrl+A", "Ctrl+X", "Ctrl+V", "Ctrl+Z"}
)

// randomEdits are pairs of a pattern and its replacement, which change a problem's structure.
var randomEdits = [][2]string{
	{`\bv\b`, "w"}, {`\bu\b`, "force"}, {`\b(x|y)\b`, "q"}, {`\b(effort|slope|g)\b`, "renamed"},
	{`\z`, "\n[[state]]\nname = \"z\"\nrange = [-1, 1]\nrate = \"-z\"\n"},
	{`\z`, "\n[[control]]\nname = \"brake\"\nvalues = [0, 1]\n"},
	{`\z`, "\n[[disturbance]]\nname = \"gust\"\nvalues = [-1, 1]\n"},
	{`\z`, "\n[define]\nextra = \"1\"\n"},
	{`\[parameters\]`, "[parameters]\nadded = 1"},
	{`\[objective\]`, "[objective]\nhorizon = 2"},
	{`(?m)^rate = `, "noise = \"0.1\"\nrate = "},
	{`(?m)^range = \[.*?\]`, "range = [-0.5, 0.7]"},
	{`(?m)^values = \[.*?\]`, "range = [-1, 1]"},
	{`(?m)^(noise|horizon|starts|scene|discount) = .*`, ""},
	{`(?m)^starts = .*`, ""},
	{`"minimize"`, `"maximize"`},
	{`(?s).*`, ""},
	{`(?s).*`, blankSource},
	{`(?s).*`, driftGameSource},
}

// applyRandomEdit replaces the text on show by a variant, in the editor or as if another program had saved it.
func (u *driver) applyRandomEdit(r *rand.Rand) {
	text := u.entry.editor.Text()
	if u.entry.compiled.err != nil {
		text = u.session.problem.Source
	}
	for range 1 + r.IntN(2) {
		edit := randomEdits[r.IntN(len(randomEdits))]
		text = regexp.MustCompile(edit[0]).ReplaceAllLiteralString(text, edit[1])
	}
	if r.IntN(6) == 0 {
		text = problem.Builtins()[r.IntN(len(problem.Builtins()))].Source
	}
	if r.IntN(3) == 0 {
		u.pressKey("Ctrl+P")
	}
	u.entry.editor.ReplaceAll(text)
	u.entry.compiled.isForced = r.IntN(4) > 0
}

// confineToDirectory cancels any choice of a path outside the test's directory.
func (u *driver) confineToDirectory(root string) {
	isOutside := func(directory, text string) bool {
		return !strings.HasPrefix(resolveTypedPath(directory, text)+string(filepath.Separator), root+string(filepath.Separator))
	}
	if d := u.fileDialog; d != nil && slices.ContainsFunc([]*widget.Field{&d.pathField, &d.nameField, d.newDirectoryField}, func(f *widget.Field) bool {
		return isOutside(d.listing.path, "") || f != nil && isOutside(d.listing.path, f.Text())
	}) {
		d.close()
		u.updateLayout()
	}
	if isOutside(root, u.exportSettings.directory) {
		u.exportSettings.directory = ""
	}
}

// applyRandomInput sends one random event: a key, a text, a press, a release, a move, a resize, a dropped file, an edit or a
// change of problem.
func (u *driver) applyRandomInput(r *rand.Rand) {
	root := u.initialConfig.OutputDirectory
	key := "Esc"
	if shortcuts := u.ui.Shortcuts(); len(shortcuts) > 0 && r.IntN(10) > 0 {
		key = shortcuts[r.IntN(len(shortcuts))].Key
	}
	w := u.ui.Widgets()[r.IntN(len(u.ui.Widgets()))].Common()
	position := render.Pt(r.Float64()*u.size.X, r.Float64()*u.size.Y)
	isExport := slices.Contains(exportKeys, key) || slices.Contains(exportLabels, w.Label) || u.exportDialog != nil && w.Label == "Save"
	switch n := r.IntN(200); {
	case slices.Contains(slowKeys, key) || slices.Contains(slowLabels, w.Label) || isExport && *soak == 0:
	case u.exportTask.isBusy() && r.IntN(100) == 0:
		u.exportProgress.cancel()
	case u.ui.Focused() != nil && r.IntN(4) == 0:
		u.typeText(randomTexts[r.IntN(len(randomTexts))])
	case u.ui.Focused() != nil && r.IntN(3) == 0:
		u.pressKey(editingKeys[r.IntN(len(editingKeys))])
	case n < 50:
		u.pressKey(key)
	case n < 100:
		if u.pressAt(w.Box.Center()); n < 85 {
			u.confineToDirectory(root)
			u.releaseButton()
		}
	case n < 112:
		u.pressAt(render.Pt(position.X, max(position.Y, 150)))
	case n < 145:
		u.releaseButton()
	case n < 146:
		u.selectProblem(r.IntN(len(u.problems)))
	case n < 150:
		u.in.size = render.Pt(minWidth+600*r.Float64()*float64(n%2), minHeight+400*r.Float64()*float64(n%2))
	case n < 154:
		u.applyRandomEdit(r)
	case n < 155:
		if files := must(os.ReadDir(root)); len(files) > 0 {
			u.in.droppedPath = filepath.Join(root, files[r.IntN(len(files))].Name())
		}
	case n < 158:
		u.pressKey("Enter") // drives
	case n < 164:
		u.in.HeldKeys = []string{"Left", "Right", "Up", "A", autopilotKey}[r.IntN(6):]
		u.in.HeldKeys = u.in.HeldKeys[:min(len(u.in.HeldKeys), 2)]
	default:
		u.in.Wheel = r.NormFloat64()
		u.in.Panning = n > 192
		u.movePointer(position)
	}
	u.confineToDirectory(root)
	if u.magnification.isPresenting {
		u.in.size = presentationSize
	} else if u.in.size == presentationSize {
		u.in.size = render.Pt(minWidth, minHeight)
	}
	u.tick()
	u.confineToDirectory(root)
	u.checkInvariants()
	time.Sleep(time.Millisecond)
}

// checkInvariants fails if the drawing is empty, a dialog is open but not on show, or the light is green for another text.
func (u *driver) checkInvariants() {
	u.t.Helper()
	if len(u.buildDrawing().Shapes) == 0 {
		u.t.Fatal("the drawing has no shapes")
	}
	u.checkWidgets()
	if (u.exportDialog != nil || u.fileDialog != nil) && !u.ui.IsModal() {
		u.t.Fatal("a dialog is open, but not on show")
	}
	s := u.session
	if text, color := u.formatStatus(); color == widget.SuccessColor && (!s.isSolutionCurrent() || s.problem.Source != u.entry.editor.Text()) {
		u.t.Fatalf("the status %q is green for another problem than the editor's", text)
	}
}

// measureFootprint closes all documents, opens the first problem, and returns the live heap size and the goroutine count.
func (u *driver) measureFootprint() (bytes uint64, goroutines int) {
	u.releaseButton()
	u.in.size = render.Pt(initialWidth, initialHeight)
	u.in.Panning = false
	u.loadTask.cancelWork()
	u.openTask.cancelWork()
	u.waitUntil("the export", func() bool { return !u.exportTask.isBusy() })
	for u.ui.IsModal() {
		u.pressKey("Esc")
	}
	for _, e := range slices.Clone(u.problems) { // each keeps a workspace and an undo history
		if e.document.Builtin == "" {
			u.removeEntry(e)
		}
	}
	for k, e := range u.problems {
		if e.workspace != nil {
			e.workspace.discard()
		}
		u.problems[k] = newBuiltinEntry(e.builtin, u.initialConfig)
	}
	u.display = displaySettings{field: "value", evaluation: control.EvaluateMesh}
	u.panel = runsPanel
	u.selectProblem(0)
	u.waitUntil("the first problem", func() bool { return u.entry == u.problems[0] })
	u.waitUntilAssessed()
	time.Sleep(time.Second) // let canceled tasks exit
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // pools empty in two cycles
	runtime.ReadMemStats(&m)
	return m.HeapAlloc, runtime.NumGoroutine()
}

func TestRandomUse(t *testing.T) {
	r := rand.New(rand.NewPCG(1, uint64(*soak)))
	c := newBuiltinConfig("noisy-car")
	c.Options.Vertices = 600
	c.Evaluation = control.EvaluateAuto
	c.StateDirectory = t.TempDir()
	t.Cleanup(reserveThreads(&c)) // otherwise each event waits for a background task to be preempted
	u := newDriver(t, c)
	t.Chdir(u.initialConfig.OutputDirectory)
	t.Setenv("HOME", u.initialConfig.OutputDirectory)
	t.Setenv("USERPROFILE", u.initialConfig.OutputDirectory)
	steps := 600
	if testing.Short() {
		steps = 150
	}
	for range steps {
		u.applyRandomInput(r)
	}
	if *soak == 0 {
		return
	}
	bytesBefore, goroutinesBefore := u.measureFootprint()
	steps = 0
	for end := time.Now().Add(*soak); time.Now().Before(end); steps++ {
		u.applyRandomInput(r)
	}
	bytesAfter, goroutinesAfter := u.measureFootprint()
	t.Logf("%d steps: from %d to %d kB, and from %d to %d goroutines", steps, bytesBefore>>10, bytesAfter>>10, goroutinesBefore, goroutinesAfter)
	if bytesAfter > bytesBefore+4<<20 || goroutinesAfter > goroutinesBefore+4 {
		t.Error("expected growth of at most 4 MiB and 4 goroutines")
	}
}
