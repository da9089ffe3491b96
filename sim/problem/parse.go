package problem

import (
	"cmp"
	"maps"
	"math"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// formatVersion is the newest version of the file format that can be read.
const formatVersion = 1

// Limits on a file, which bound the cost of malformed input. Packages sim and formula have the others.
const (
	maxFileSize         = 256 << 10 // bytes
	maxControls         = 16
	maxCombinations     = 1 << 16 // of control values, before admissible filters them
	maxRegions          = 256     // goals and obstacles
	maxRegionOperations = 50_000  // operations in all their conditions, a shared one counted for each
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// reader fills in a problem from the entries of its file.
type reader struct {
	scope
	p                    *Problem
	top, reachability    section
	regions              map[sim.Outcome][]RegionFormulation
	regionOperationCount int
	noiseScale           float64

	continuousCount int    // of the states, without the time
	discreteMask    uint64 // the input mask of the discrete states
	dynamicsInputs  uint64 // the input mask of the rates or next states, and of the running payoff
	firstNext       *entry // the first "next" of a state; nil in continuous time
	shocks          []sim.Shock
	eventValues     []float64 // of the event control

	loadTable       TableLoader
	tables          []TableFormulation
	tablePointCount int
}

// Parse compiles the text of a problem file, with some parameters overridden.
// It reads the files of its tables relative to filename. Every error is an [*Error], which reads "filename:line: cause".
func Parse(filename string, text []byte, overrides map[string]float64) (*Problem, error) {
	return ParseWithLoader(filename, text, overrides, NewFileLoader(filepath.Dir(filename)))
}

// ParseWithLoader is [Parse] with another source for the tables that name a file.
func ParseWithLoader(filename string, text []byte, overrides map[string]float64, loadTable TableLoader) (*Problem, error) {
	r, err := readProblem(filename, text, overrides, loadTable)
	if err != nil {
		return nil, err
	}
	return r.p, nil
}

// readProblem is [Parse] for a caller that has more formulas to compile in the file's scope.
func readProblem(filename string, text []byte, overrides map[string]float64, loadTable TableLoader) (*reader, error) {
	// The time state precedes the controls among the inputs, so it must be declared before any formula is read. The
	// horizon of [reachability] adds it only if reading without it fails on that name.
	r, err := readSections(filename, text, overrides, loadTable, false)
	if err == nil || r == nil || !r.isTimeUndeclared || r.top.keys["reachability"] == nil {
		return r, err
	}
	if r.reachability.keys["horizon"] == nil {
		unknown := *err.(*Error)
		unknown.Message = `the time t needs "horizon" under [reachability], the time at which runs end`
		return nil, &unknown
	}
	return readSections(filename, text, overrides, loadTable, true)
}

// readSections reads a file once, with or without a time state for the horizon of [reachability]. After an error, r is
// nil or incomplete.
func readSections(filename string, text []byte, overrides map[string]float64, loadTable TableLoader, hasReachabilityClock bool) (r *reader, err error) {
	defer recoverParseError(filename, &err)
	r = newReader(filename, text, overrides, loadTable)
	p := r.p

	// Every name is declared before any formula is read.
	states := r.declareStates()
	r.reachability = r.checkReachability(states)
	objective := r.checkObjective()
	r.checkHybridObjective(states, objective)
	horizon := objective.keys["horizon"]
	if hasReachabilityClock {
		horizon = r.reachability.keys["horizon"]
	}
	r.declareTime(horizon)
	events := r.checkEvents()
	controls := r.declareControls(events, objective)
	shocks := r.declareShocks()
	r.declareParameters()
	r.declareDefinitions()
	r.declareTables()
	r.declareNoiseScale(states)
	if err := r.checkOverrides(); err != nil {
		return nil, &Error{Filename: filename, Message: err.Error()}
	}
	r.readParameters()
	r.readTables()
	r.readDefinitions()
	r.readShocks(shocks)
	r.readStates(states)
	if p.spec.IsAverage = objective.keys["average"].asBool(); p.spec.IsAverage {
		r.checkEndlessRuns(states, events)
	}
	r.readTimeState(horizon)
	r.readControls(controls)
	r.readRegions("obstacle", sim.Obstacle)
	r.readRegions("goal", sim.Goal)
	if r.top.keys["reachability"] != nil {
		r.readReachability(r.reachability)
	} else {
		r.readObjective(objective)
	}
	r.readNoise(states)
	r.readEvents(events)
	r.analyzeTimeBreakpoints()
	run := r.readRun()
	r.readAnimation(run)
	p.Formulation = r.buildFormulation(states, controls, objective, run)
	p.Formulation.addHybridTables(events, shocks, r.shockNames)

	p.Model, err = sim.NewModel(p)
	if err != nil {
		return nil, p.newModelError(err, run.line)
	}
	return r, nil
}

// newReader decodes a file and reads its top level.
func newReader(filename string, text []byte, overrides map[string]float64, loadTable TableLoader) *reader {
	if len(text) > maxFileSize {
		fail(1, "a problem file has at most %d KiB", maxFileSize>>10)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		fail(1, "%v", err)
	}
	p := &Problem{Name: getFileStem(filename), Source: string(text), Overrides: maps.Clone(overrides), filename: filename, graph: &formula.Graph{}}
	p.terminalLines = map[string]int{}
	p.revision = new(atomic.Pointer[Problem])
	r := &reader{graph: p.graph, symbols: map[string]*symbol{}, p: p, loadTable: loadTable, regions: map[sim.Outcome][]RegionFormulation{}}
	p.root = readDocument([]byte(lineEnds.Replace(p.Source)))
	r.readTopLevel(p.root)
	return r
}

func (r *reader) readTopLevel(root *entry) {
	// The version comes first, since a newer format may have any keys.
	for _, e := range root.items {
		if !strings.EqualFold(e.key, "format") {
			continue
		}
		switch v := r.parseNumber(e, "format"); {
		case v < 1 || v != math.Floor(v):
			fail(e.line, "format must be a version number such as %d, not %v", formatVersion, v)
		case v > formatVersion:
			fail(e.line, "the file has format %v, but this version reads only up to format %d", v, formatVersion)
		}
	}
	r.top = root.asSection("the file", "format", "title", "about", "admissible",
		"parameters", "state", "control", "disturbance", "define", "objective", "reachability", "goal", "obstacle", "event", "shock", "table", "run", "shape", "animation")
	r.p.Title = cmp.Or(r.top.keys["title"].asString(), r.p.Name)
	r.p.About = r.top.keys["about"].asString()
}

func (r *reader) readRun() section {
	run := r.top.keys["run"].asSection("[run]", "period", "limit", "starts", "scene")
	spec := &r.p.spec
	readDuration := func(key string) float64 {
		e := run.keys[key]
		v := r.parseNumber(e, key)
		if e != nil && v <= 0 {
			fail(e.line, "%s must be a positive time, not %v", key, v)
		}
		return v
	}
	spec.Period = readDuration("period")
	spec.Limit = readDuration("limit")
	r.p.Scene = strings.ToLower(run.keys["scene"].asString())
	if starts := run.keys["starts"]; starts != nil {
		const example = "[[0, 1], [2, 3]], with one inner list per start"
		box := sim.Model{Spec: *spec}
		for _, e := range starts.asList("starts", example) {
			e.asList("starts", example)
			x := r.parseNumbers(e, "a start")
			if _, err := box.ValidateInitialState(x); err != nil {
				fail(e.line, "start %v: %v", x, err)
			}
			spec.Starts = append(spec.Starts, x)
		}
	}
	return run
}
