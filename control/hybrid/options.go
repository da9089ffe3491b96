package hybrid

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// continuation is the event of the option that lets time pass.
const continuation = -1

// option is one thing that the controller can do at a state: continue, or fire an optional event.
// Its best controls are found by one search within another, the opponent's innermost.
type option struct {
	index, event    int
	stages          []stage
	continuousCount int // of the stages that search a range
}

// stage is the search over some controls of one player: over the listed vectors, or over the range of one control.
type stage struct {
	controls []int
	// vectors has the values of the controls in each choice; it is nil for a continuous control.
	vectors    [][]float64
	isOpponent bool
}

// listOptions returns the continuation and the optional events, each with the controls that it depends on.
func listOptions(m *sim.Model) []option {
	options := []option{newOption(m, continuation, m.IgnoredControls)}
	for index, e := range m.Events {
		if e.Trigger == sim.Optional {
			options = append(options, newOption(m, index, e.IgnoredControls))
			options[len(options)-1].index = len(options) - 1
		}
	}
	return options
}

func newOption(m *sim.Model, event int, ignoredControls uint64) option {
	o := option{event: event}
	for player, bounds := range [2][2]int{{0, m.OwnControlCount()}, {m.OwnControlCount(), len(m.Controls)}} {
		listed := stage{isOpponent: player == 1}
		var continuous []stage
		for i := bounds[0]; i < bounds[1]; i++ {
			switch c := &m.Controls[i]; {
			case c.IsEvent || ignoredControls>>i&1 != 0:
			case c.Range == nil:
				listed.controls = append(listed.controls, i)
			default:
				continuous = append(continuous, stage{controls: []int{i}, isOpponent: player == 1})
			}
		}
		if listed.vectors = projectActions(m, listed.controls); len(listed.vectors) > 1 {
			o.stages = append(o.stages, listed)
		}
		o.stages = append(o.stages, continuous...)
		o.continuousCount += len(continuous)
	}
	return o
}

// projectActions returns the distinct values that the model's actions give to some controls.
func projectActions(m *sim.Model, controls []int) (vectors [][]float64) {
	isListed := map[string]bool{}
	for _, action := range m.Actions {
		var vector []float64
		for _, i := range controls {
			vector = append(vector, action[i])
		}
		if key := fmt.Sprint(vector); !isListed[key] {
			isListed[key] = true
			vectors = append(vectors, vector)
		}
	}
	return vectors
}

// sampleListedControls returns the controller's listed controls with up to 4 of their vectors, the first and the last
// among them. Without such controls it has one empty vector.
func (o *option) sampleListedControls() stage {
	const count = 4
	if len(o.stages) == 0 || o.stages[0].vectors == nil || o.stages[0].isOpponent {
		return stage{vectors: [][]float64{nil}}
	}
	all, sampled := o.stages[0].vectors, stage{controls: o.stages[0].controls}
	for k := range min(count, len(all)) {
		sampled.vectors = append(sampled.vectors, all[k*(len(all)-1)/(min(count, len(all))-1)])
	}
	return sampled
}

// estimateTrialCount returns the typical number of transitions in a local search for an option's controls.
func (o *option) estimateTrialCount() int {
	count := 1
	for _, s := range o.stages {
		if s.vectors == nil {
			count *= 6
		} else {
			count *= len(s.vectors)
		}
	}
	return count
}

// hasContinuousStage reports whether any search of the options is over a range.
func hasContinuousStage(options []option) bool {
	return slices.ContainsFunc(options, func(o option) bool { return o.continuousCount > 0 })
}

// newBlankVector returns the controls that are all NaN, which stands for leaving one as it is.
func (d *Discretizer) newBlankVector() []float64 {
	return slices.Repeat([]float64{math.NaN()}, len(d.Model.Controls))
}

// expandVectors returns the vectors of a stage with NaN for the controls of other stages. A range gives its ends and its
// neutral value, or four directions if it is periodic.
func (d *Discretizer) expandVectors(s *stage) (vectors [][]float64) {
	choices := s.vectors
	if c := &d.Model.Controls[s.controls[0]]; choices == nil {
		values := slices.Compact([]float64{c.Range.Lo, d.neutralControls[s.controls[0]], c.Range.Hi})
		if c.Periodic {
			values = floats.Span(make([]float64, 5), c.Range.Lo, c.Range.Hi)[:4]
		}
		choices = slices.Collect(slices.Chunk(values, 1))
	}
	for _, values := range choices {
		vector := d.newBlankVector()
		for j, i := range s.controls {
			vector[i] = values[j]
		}
		vectors = append(vectors, vector)
	}
	return vectors
}

// sampleVectors returns up to maxCount combinations of the expanded vectors of one player's stages, and whether those are all.
func (d *Discretizer) sampleVectors(o *option, isOpponent bool, maxCount int) (vectors [][]float64, isComplete bool) {
	var factors [][][]float64
	total := 1
	for index := range o.stages {
		if s := &o.stages[index]; s.isOpponent == isOpponent {
			factors = append(factors, d.expandVectors(s))
			total *= len(factors[len(factors)-1])
		}
	}
	count := min(total, maxCount)
	for k := range count {
		vector, rank := d.newBlankVector(), k*(total-1)/max(count-1, 1)
		for _, factor := range factors {
			for i, value := range factor[rank%len(factor)] {
				if !math.IsNaN(value) {
					vector[i] = value
				}
			}
			rank /= len(factor)
		}
		vectors = append(vectors, vector)
	}
	return vectors, count == total
}

// A score ranks transitions. It is the Q-value of one that keeps the constraints. Any other scores far lower,
// and the more so the greater its risk or its violation, which leads a search back to the admissible controls.
const (
	deficitPenalty   = 1e200
	minFeasibleScore = -1e150
)

// unavailable is the score of an event that cannot fire, or that would do nothing.
var unavailable = math.Inf(-1)
