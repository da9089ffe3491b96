package main

import (
	"bytes"
	"image/gif"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bellmesh/render/figure"
	"bellmesh/sim"
)

// drawFigure runs viz figure on a small page in the working directory, and returns the file, if any, and the messages.
func drawFigure(t *testing.T, output, args string) (file []byte, messages string) {
	t.Helper()
	os.Remove(output)
	var stdout, stderr strings.Builder
	line := strings.Fields("figure " + args)
	for flag, value := range map[string]string{"-o ": output, "--width=": "8.5cm", "--dpi=": "60"} {
		if !strings.Contains(args, flag) {
			line = append(line, strings.Fields(flag+value)...)
		}
	}
	status := execute(t.Context(), line, &streams{&stdout, &stderr})
	file, _ = os.ReadFile(output)
	if (status == 0) != (file != nil) {
		t.Errorf("%s: status %d with a file of %d bytes", args, status, len(file))
	}
	return file, stderr.String()
}

// drawAndReadFigure draws a PNG, which must succeed, and returns the figure stored in it.
func drawAndReadFigure(t *testing.T, output, args string) *figure.Figure {
	t.Helper()
	file, messages := drawFigure(t, output, args)
	f, err := figure.Read(file)
	if err != nil {
		t.Fatalf("%s: %v; %s", args, err, messages)
	}
	return f
}

// checkDistinct fails if two of the options produce identical pixels for source.
func checkDistinct(t *testing.T, source string, options ...string) {
	t.Helper()
	optionByPixels := map[string]string{}
	for _, option := range options {
		file, messages := drawFigure(t, "figure.png", source+" "+option)
		if size, err := png.DecodeConfig(bytes.NewReader(file)); err != nil || size.Width != 201 {
			t.Fatalf("%s: %d pixels wide, %v; %s", option, size.Width, err, messages)
		}
		pixels := string(file[:bytes.Index(file, []byte("bmRc"))-4]) // the recipe, which follows, would differ anyway
		if other, seen := optionByPixels[pixels]; seen {
			t.Errorf("%q and %q give the same figure", option, other)
		}
		optionByPixels[pixels] = option
	}
}

func TestEachFigureOptionChangesImage(t *testing.T) {
	t.Chdir(t.TempDir())
	runViz(t, "solve", "spacecraft", "--vertices=4000", "-o", "craft.hjb")
	checkDistinct(t, "craft.hjb --evaluate=mesh", "", "--kind=scene", "--kind=contour", "--kind=surface", "--kind=mesh", "--kind=time", "--plot=to_planet,value",
		"--kind=convergence", "--field=policy", "--field=influence", "--field=to_planet", "--control=uy", "--overlay=mesh", "--overlay=mesh,gamma",
		"--axes=y,x", "--axes=x,vx", "--at=vx=1", "--at=vx=1,vy=-1", "--state=-4,4,0,0", "--xlim=-5,5")
	drawAndReadFigure(t, "old.png", "craft.hjb --evaluate=mesh")
	checkDistinct(t, "old.png", "", "--style=grey", "--title=T", "--xlabel=a", "--ylabel=a", "--clabel=a", "--xlim=-5,5", "--ylim=-5,5", "--clim=0,1")
}

func TestEvaluationChangesImage(t *testing.T) {
	t.Chdir(t.TempDir())
	checkDistinct(t, "double-integrator --uniform=9", "--evaluate=mesh", "--evaluate=trajectory")
}

func TestFigureAcceptsPNGSource(t *testing.T) {
	t.Chdir(t.TempDir())
	drawAndReadFigure(t, "old.png", "car-on-hill --vertices=500 --evaluate=mesh --set=thrust=5 --field=value,policy --state=0,1 --title=Old")
	old, _ := os.ReadFile("old.png")
	if again, messages := drawFigure(t, "again.png", "old.png"); !bytes.Equal(again, old) {
		t.Errorf("the redrawn file differs; %s", messages)
	}
	if pdf, messages := drawFigure(t, "new.pdf", "old.png --width=5in"); !bytes.Contains(pdf, []byte("/MediaBox [0 0 360.00 ")) {
		t.Errorf("the PDF is not 5 inches wide; %s", messages)
	}
	f := drawAndReadFigure(t, "both.png", "old.png pendulum --evaluate=mesh --vertices=500 --width=17cm --columns=3 --xlim=0,1")
	if len(f.Panels) != 3 || f.Columns != 3 || f.Panels[2].Title != "Pendulum swing-up" || f.Panels[1].Map.X.Range != (sim.Interval{Hi: 1}) {
		t.Errorf("%d panels in %d columns", len(f.Panels), f.Columns)
	}
	config, err := (&windowCmd{Source: "old.png"}).buildConfig()
	if err != nil {
		t.Fatal(err)
	}
	if thrust, _ := config.Problem.Parameter("thrust"); thrust != 5 || config.Options.Vertices != 500 || config.Starts[0][1] != 1 {
		t.Errorf("the window would open with thrust %v, %+v and the starts %v", thrust, config.Options, config.Starts)
	}
	for args, expected := range map[string]string{"old.png --field=policy": "from the data inside it", "old.png --vertices=900": "from the data inside it", "none.png": "none.png"} {
		if file, messages := drawFigure(t, "figure.png", args); file != nil || !strings.Contains(messages, expected) {
			t.Errorf("%s: got %q, expected %q", args, messages, expected)
		}
	}
}

func TestFigureData(t *testing.T) {
	t.Chdir(t.TempDir())
	drawAndReadFigure(t, "old.png", "plateau --vertices=100 --kind=map,time --data=first")
	drawAndReadFigure(t, "new.png", "old.png --data=deep/second")
	for name, header := range map[string]string{"a-field.csv": "x,value", "b-charts.csv": "chart,series,x,y", "b-runs.csv": "run,time,x,u"} {
		first, _ := os.ReadFile(filepath.Join("first", name))
		second, err := os.ReadFile(filepath.Join("deep", "second", name))
		if err != nil || !bytes.Equal(first, second) || len(readTable(t, string(first), header)) < 3 {
			t.Errorf("%s has %d bytes, and %d from the PNG (%v)", name, len(first), len(second), err)
		}
	}
}

func TestGIFs(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, frameCountRange := range map[string]sim.Interval{"": {Lo: 101, Hi: 101}, "--animate=refinement": {Lo: 2, Hi: 6}} {
		file, messages := drawFigure(t, "animation.gif", "car-on-hill --vertices=700 --evaluate=mesh "+args)
		animation, err := gif.DecodeAll(bytes.NewReader(file))
		if err != nil {
			t.Fatalf("%q: %v; %s", args, err, messages)
		}
		if !frameCountRange.Contains(float64(len(animation.Image))) || animation.Image[1].Rect.Dx() < 10 {
			t.Errorf("%q gives %d frames, and the second changes %v", args, len(animation.Image), animation.Image[1].Rect)
		}
	}
}

func TestFigureRejectsInvalidInput(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, expected := range map[string]string{
		"cart-pole -o figure.eps":               "ends in .png, .pdf, .svg or .gif",
		"cart-pole --kind=surfase":              `did you mean "surface"`,
		"cart-pole --width=8":                   "not a length",
		"cart-pole --dpi=9000":                  "at most 8000 pixels",
		"cart-pole --overlay=gama":              `did you mean "gamma"`,
		"cart-pole --axes=theta":                "--axes takes 2",
		"cart-pole --axes=v,v":                  "must differ",
		"cart-pole --axes=theta,omga":           `did you mean "omega"`,
		"cart-pole --at=theta=1":                "theta is one of the axes",
		"cart-pole --at=y=9":                    "outside its range",
		"cart-pole --control=w":                 `unknown control "w"`,
		"cart-pole --control=u --field=value":   "applies to --field policy",
		"cart-pole --kind=scene --field=policy": "apply to the kinds map",
		"car-on-hill --field=influnce":          `did you mean "influence"`,
		"plateau --kind=surface":                "needs two states",
		"cart-pole --animate=run":               "applies to a .gif",
		"cart-pole --clim=1,0":                  "--clim: limits go from",
		"cart-pole --xlim=0,99":                 "not within",
		"cart-pole --style=sepia":               "colour or grey",
		"cart-pole --columns=0":                 "at least 1",
		"cart-pole --plot=thta":                 `did you mean "theta"`,
		"cart-pole --title=a --title=b":         "one title",
		"double-integrator --kind=scene":        "has no scene",
	} {
		if file, messages := drawFigure(t, "figure.png", args+" --vertices=4000"); file != nil || !strings.Contains(messages, expected) {
			t.Errorf("%s: got %q, expected %q", args, messages, expected)
		}
	}
}

func TestFigureRepeatsNoisyRunsBySeed(t *testing.T) {
	t.Chdir(t.TempDir())
	const car = "noisy-car --vertices=600 "
	checkDistinct(t, car, "--repeat=1", "--repeat=4", "--repeat=4 --seed=1", "--overlay=stencil")
	if p := drawAndReadFigure(t, "fan.png", car+"--repeat=4 --seed=2").Panels[0]; len(p.Runs[0].Ensemble) != 3 || p.Provenance.Seed != 2 {
		t.Errorf("the fan has %d further paths, and the seed %d", len(p.Runs[0].Ensemble), p.Provenance.Seed)
	}
	for args, expected := range map[string]string{
		car + "--repeat=0": "at least 1", car + "--repeat=1001": "at most 1000", car + "--controller=search": "only greedy", "fan.png --seed=3": "drawn again",
	} {
		if _, messages := drawFigure(t, "rejected.png", args); !strings.Contains(messages, expected) {
			t.Errorf("%s: got %q, expected %q", args, messages, expected)
		}
	}
}

func TestFieldFlagAcceptsControlName(t *testing.T) {
	t.Chdir(t.TempDir())
	named, messages := drawFigure(t, "a.svg", "spacecraft --uniform 3 --evaluate mesh --field uy")
	if chosen, _ := drawFigure(t, "a.svg", "spacecraft --uniform 3 --evaluate mesh --control uy"); named == nil || !bytes.Equal(named, chosen) {
		t.Errorf("--field uy differs from --control uy; %s", messages)
	}
}

func TestColorLimitsFromZeroSelectLinearScale(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, source := range []string{"car-on-hill", "plateau"} {
		svg, messages := drawFigure(t, "a.svg", source+" --vertices 300 --field error-bound --clim=0,0.2")
		if !bytes.Contains(svg, []byte(">0.00<")) && !bytes.Contains(svg, []byte(">0.0<")) || !bytes.Contains(svg, []byte(">0.15<")) {
			t.Errorf("%s has no linear ticks from 0; %s", source, messages)
		}
	}
}
