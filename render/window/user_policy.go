package window

import (
	"context"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/scene"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// userPolicyColor is the color of the user policy's run.
var userPolicyColor = render.RGB(0x8a3ffc)

// userPolicy is a policy given by formulas, simulated from the selected start alongside the controller.
type userPolicy struct {
	formulas []string // one assignment per control of the sides that it plays; nil if there is no policy
	run      *sim.Run
	err      error // compilation or simulation error
	fan      fan

	requested userPolicyKey
	task      task[*sim.Run]
}

// userPolicyKey holds every input that the user policy's run depends on.
type userPolicyKey struct {
	formulas string
	runKey
}

// setFormulas replaces the policy.
func (p *userPolicy) setFormulas(formulas []string) {
	p.task.cancelWork()
	p.fan.clear()
	*p = userPolicy{formulas: formulas}
}

// getValidFormulas returns the formulas, or nil if they have failed, such as after an edit of the problem.
func (p *userPolicy) getValidFormulas() []string {
	if p.err != nil {
		return nil
	}
	return p.formulas
}

// update simulates again when the start, model, plant or sample path changes, and reports whether a result arrived.
func (p *userPolicy) update(group taskGroup, s *control.Solution, start []float64, o control.RunOptions) bool {
	result, finished := p.task.pollResult()
	if finished {
		p.run, p.err = result.value, result.err
	}
	key := userPolicyKey{strings.Join(p.formulas, "\n"), newRunKey(s.Model, start, o)}
	if p.formulas != nil && key != p.requested && !p.task.isBusy() {
		formulas := p.formulas
		p.requested = key
		p.task.start(group, func(ctx context.Context) (*sim.Run, error) {
			o, err := withLaw(o, s, formulas)
			if err != nil {
				return nil, err
			}
			return s.Simulate(ctx, start, o)
		})
	}
	return finished
}

// withLaw returns o with Law compiled from formulas under the parameters of s. Nil formulas leave o unchanged.
func withLaw(o control.RunOptions, s *control.Solution, formulas []string) (_ control.RunOptions, err error) {
	if formulas != nil {
		o.Law, o.Disturbance, err = s.Model.System.(*problem.Problem).CompileLaws(formulas)
	}
	return o, err
}

// newUserPolicyActor returns the actor of the user policy's run, and whether there is a run from the selected start.
func (p *player) newUserPolicyActor() (scene.Playback, bool) {
	run := p.userPolicy.run
	if run == nil || !p.dragging && !slices.Equal(run.States[0], p.selectedTrack().start) {
		return scene.Playback{}, false
	}
	actor := scene.Playback{Start: p.selectedTrack().start, Run: run, Ensemble: p.userPolicy.fan.paths, Time: p.playbackTime, Color: userPolicyColor, Selected: true}
	if p.dragging {
		actor.Run = nil
	}
	if p.dragging && !p.isStochastic() {
		actor.Plan = run
	}
	return actor, true
}

func (a *app) newUserPolicyButtons() []*widget.Button {
	policy := &a.session.player.userPolicy
	buttons := []*widget.Button{{Kind: widget.RadioButton, Label: "Mine", Key: "=", Help: "Type a policy to run beside the optimum", On: policy.formulas != nil, Action: func() {
		a.panel = runsPanel
		a.promptFormula(0, nil)
	}}}
	if policy.formulas != nil || a.session.player.driven != nil {
		buttons = append(buttons, &widget.Button{Label: "Clear", Tooltip: "Remove your policy and the run that you drove", Action: func() {
			policy.setFormulas(nil)
			a.session.player.driven = nil
		}})
	}
	return buttons
}

// listSides returns the sides that the formulas play.
func (p *userPolicy) listSides(m *sim.Model) (sides []render.Player) {
	for _, assignment := range p.formulas {
		name, _ := render.SplitFormula(m, assignment)
		if side := render.FindPlayer(m, slices.Index(m.ControlNames(), name)); !slices.Contains(sides, side) {
			sides = append(sides, side)
		}
	}
	return sides
}

// promptFormula prompts for the formula of the control at index, after the assignments in entered. An empty answer leaves
// that control's side to the solution. Past the last control, it sets the policy.
func (a *app) promptFormula(index int, entered []string) {
	s := a.session
	policy := &s.player.userPolicy
	names := s.model.ControlNames()
	if index == len(names) {
		policy.setFormulas(entered)
		if entered != nil {
			s.player.rewind()
		}
		return
	}
	name := names[index]
	first, end := render.FindPlayer(s.model, index).GetControlSpan(s.model)
	old := ""
	for _, assignment := range policy.formulas {
		if control, formula := render.SplitFormula(s.model, assignment); control == name {
			old = formula
		}
	}
	a.openPrompt(name, old, func(text string) error {
		if strings.TrimSpace(text) == "" {
			a.promptFormula(end, append([]string(nil), entered[:len(entered)-(index-first)]...))
			return nil
		}
		if control, formula := render.SplitFormula(s.model, text); control == name {
			text = formula
		}
		typed := append(slices.Clip(entered), name+"="+text)
		padded := slices.Clone(typed)
		for _, later := range names[index+1 : end] {
			padded = append(padded, later+"=0")
		}
		_, _, err := s.problem.CompileLaws(padded)
		if err == nil {
			a.promptFormula(index+1, typed)
		}
		return err
	})
	if s.model.HasOpponent() {
		a.prompt.Placeholder = "a formula, or nothing for this side’s optimal play"
	}
}
