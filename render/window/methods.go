package window

import (
	"cmp"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render"
	"bellmesh/render/widget"
)

func (s *session) method() string         { return cmp.Or(s.options.Method, methods.Names()[0]) }
func (s *session) traits() methods.Traits { return methods.LookupTraits(s.options.Method) }

// supportedOptions returns the options that the current method supports. s.options retains the others for later methods.
func (s *session) supportedOptions() control.Options { return s.traits().FilterOptions(s.options) }

// describeMethod returns the method's name and settings, which distinguish the sessions of a comparison.
func (s *session) describeMethod() string {
	parts := []string{s.method()}
	for _, c := range s.traits().ListChoices(new(s.supportedOptions())) {
		parts = append(parts, c.Name())
	}
	return strings.Join(parts, ", ")
}

func findNextName(name string, names []string) string {
	return names[(slices.Index(names, name)+1)%len(names)]
}

// selectNextMethod selects the next method that accepts the problem, if there is one.
func (s *session) selectNextMethod() {
	if names := slices.DeleteFunc(methods.Names(), func(name string) bool { return methods.CheckModel(name, s.model) != nil }); len(names) > 0 {
		s.setMethod(findNextName(s.method(), names))
	}
}

func (s *session) setMethod(name string) {
	if s.traits().UsesTraining || methods.LookupTraits(name).UsesTraining { // a doubled vertex budget does not carry over to or from a trained method
		s.options.Vertices = s.initialVertices
	}
	s.options.Method = name
	s.startSolver(nil, roundInterval)
}

// newMethodButtons returns the method selector and one button to cycle each option of the method.
func (a *app) newMethodButtons() []*widget.Button {
	s := a.session
	buttons := []*widget.Button{
		a.attachMenu(&widget.Button{Kind: widget.MenuButton, Label: "Method: " + s.method(), Tooltip: "How the problem is solved or learned. O takes the next method"}, s.listMethodItems),
	}
	stored := s.traits().ListChoices(&s.options)
	for k, c := range s.traits().ListChoices(new(s.supportedOptions())) {
		buttons = append(buttons, &widget.Button{
			Label: strings.ToUpper(c.Option[:1]) + c.Option[1:] + ": " + c.Name(), Key: []string{"Shift+O", "Shift+N", ""}[k],
			Help: "The next " + c.Option, Disabled: c.Option == "criterion" && (s.options.Uniform != nil || s.model.IsHybrid()),
			Action: func() {
				*stored[k].Requested = findNextName(c.Name(), c.Supported)
				s.startSolver(nil, roundInterval)
			},
		})
	}
	return buttons
}

// listMethodItems returns the items of the method menu.
func (s *session) listMethodItems() (items []*widget.Button) {
	for _, name := range methods.Names() {
		item := &widget.Button{Label: name, On: name == s.method(), Action: func() { s.setMethod(name) }}
		if err := methods.CheckModel(name, s.model); err != nil {
			item.Disabled = true
			item.Tooltip = err.Error()
		}
		items = append(items, item)
	}
	return items
}

// anySolutionLacks reports whether has is false for a displayed solution, including that of the comparison.
func (a *app) anySolutionLacks(has func(*control.Solution) bool) bool {
	return slices.ContainsFunc(a.listSessions(), func(s *session) bool { return s.solution != nil && !has(s.solution) })
}

func (a *app) lacksField(name string) bool {
	if render.IsDifference(a.session.model, name) {
		if a.comparison == nil {
			return !a.session.loadReference(a.referenceSpec).HasValue()
		}
		return a.comparison.solution == nil || a.comparison.stale && a.comparison.solveErr != nil
	}
	return a.anySolutionLacks(func(s *control.Solution) bool {
		return slices.Contains(render.ListFields(s), name) || slices.Contains(render.ListDefinitions(s.Model), name)
	})
}

func (a *app) lacksStencil() bool {
	return a.anySolutionLacks(func(s *control.Solution) bool { return s.Stencil != nil })
}
