package study

import (
	"context"
	"math"

	"bellmesh/control"
	"bellmesh/control/approx/residualnet"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

// residualFigures are the habilitation's Figures 10 to 12, and the remedies.
var residualFigures = []struct {
	file   string
	panels func(*residualPanelBuilder) []figure.Panel
}{
	{"figure-10.png", (*residualPanelBuilder).buildClosedFormPanels},
	{"figure-11.png", (*residualPanelBuilder).buildPlainPlateauPanels},
	{"figure-12.png", (*residualPanelBuilder).buildPlainCarPanels},
	{"remedies-plateau.png", (*residualPanelBuilder).buildPlateauVariantPanels},
	{"remedies-car.png", (*residualPanelBuilder).buildCarVariantPanels},
}

var variantTitles = map[string]string{
	residualnet.Plain: "No remedy", residualnet.Noise: "Added noise", residualnet.Time: "Discrete time", residualnet.Policy: "Policy iteration",
}

type residualPanelBuilder struct {
	panelBuilder
	trainings networkTrainings
	reference *control.Solution // of the car
	beta      float64           // of the plateau
}

func writeResidualFigures(ctx context.Context, s *session, trainings networkTrainings, reference *control.Solution, dpi int) error {
	b := &residualPanelBuilder{panelBuilder{ctx: ctx}, trainings, reference, s.models["plateau"].Discount}
	for _, spec := range residualFigures {
		if err := b.writeFigure(s, spec.file, dpi, spec.panels(b)); err != nil {
			return err
		}
	}
	return nil
}

// samplePlateauCurve samples a function on [0, 1].
func samplePlateauCurve(name string, color render.Color, f sim.Field) render.Series {
	const n = 501
	x := sim.NewBatch(1, n)
	y := make([]float64, n)
	for k := range n {
		x[0][k] = float64(k) / (n - 1)
	}
	f(x, y)
	return newLine(name, color, x[0], y)
}

// sampleClosedForms returns the curves of V and V_g.
func (b *residualPanelBuilder) sampleClosedForms() (value, generalized render.Series) {
	field := func(f func(beta, x float64) float64) sim.Field {
		return func(x sim.Batch, out []float64) {
			for k := range out {
				out[k] = f(b.beta, x[0][k])
			}
		}
	}
	return samplePlateauCurve("value function", render.ForegroundColor, field(computePlateauValue)), samplePlateauCurve("generalised solution", render.RunColor(1), field(computeGeneralizedSolution))
}

// newPlateauPanel draws curves on an axis whose range contains them and span.
func newPlateauPanel(title, label string, span sim.Interval, curves ...render.Series) figure.Panel {
	for _, c := range curves {
		for _, p := range c.Points {
			span.Lo = math.Min(span.Lo, p.Y)
			span.Hi = math.Max(span.Hi, p.Y)
		}
	}
	pad := span.Width() / 20
	return figure.Panel{Title: title, Charts: []render.Chart{{
		X: render.Axis{Label: "x", Range: sim.Interval{Hi: 1}}, Y: render.Axis{Label: label, Range: sim.Interval{Lo: span.Lo - pad, Hi: span.Hi + pad}}, Series: curves,
	}}}
}

// buildValuePanel draws values on an axis whose range contains both closed forms, so that panels can be compared.
func (b *residualPanelBuilder) buildValuePanel(title string, curves ...render.Series) figure.Panel {
	return newPlateauPanel(title, "value", sim.Interval{Lo: computePlateauValue(b.beta, 0.2), Hi: computeGeneralizedSolution(b.beta, 0.5) + 0.02}, curves...)
}

func (b *residualPanelBuilder) buildClosedFormPanels() []figure.Panel {
	value, generalized := b.sampleClosedForms()
	return []figure.Panel{b.buildValuePanel("The value function", value), b.buildValuePanel("A generalised solution", generalized)}
}

func (b *residualPanelBuilder) buildPlainPlateauPanels() []figure.Panel {
	plain := b.trainings.selectVariant("plateau", residualnet.Plain)[0]
	value, generalized := b.sampleClosedForms()
	return []figure.Panel{
		b.buildValuePanel("What the network learns", samplePlateauCurve("network", render.RunColor(0), plain.solution.Value), generalized, value),
		newPlateauPanel("Its residual", "H", sim.Interval{Lo: -b.beta, Hi: b.beta}, samplePlateauCurve("", render.RunColor(0), plain.hamiltonian)),
	}
}

// buildPlateauVariantPanels shows every seed.
func (b *residualPanelBuilder) buildPlateauVariantPanels() (panels []figure.Panel) {
	value, _ := b.sampleClosedForms()
	for _, variant := range residualnet.Variants() {
		var curves []render.Series
		for rank, training := range b.trainings.selectVariant("plateau", variant) {
			if rank == 0 {
				curves = append(curves, samplePlateauCurve("seed with the smallest residual", render.RunColor(0), training.solution.Value), value)
				continue
			}
			other := samplePlateauCurve("", render.MutedColor.ScaleAlpha(0.5), training.solution.Value)
			if rank == 1 {
				other.Name = "other seeds"
			}
			curves = append(curves, other)
		}
		panels = append(panels, b.buildValuePanel(variantTitles[variant], curves...))
	}
	return panels
}

func (b *residualPanelBuilder) buildPlainCarPanels() []figure.Panel {
	plain := b.trainings.selectVariant("car-on-hill", residualnet.Plain)[0]
	shown := *plain.solution
	const name = "H, cut off at ±1" // a spike in one corner would dominate the color scale
	clipped := func(x sim.Batch, out []float64) {
		plain.hamiltonian(x, out)
		for k, h := range out {
			out[k] = min(max(h, -1), 1)
		}
	}
	shown.Diagnostics = []control.Diagnostic{{Name: name, Load: func(context.Context) (sim.Field, error) { return clipped, nil }}}
	return []figure.Panel{
		b.buildPanel(figure.Surface, "What the network learns", &shown, "value", 0), b.buildPanel(figure.Map, "Its residual", &shown, name, 0),
		b.buildPanel(figure.Surface, "The value function", b.reference, "value", 0), b.buildPanel(figure.Map, "The network's policy", &shown, "policy", 0),
	}
}

func (b *residualPanelBuilder) buildCarVariantPanels() []figure.Panel {
	panels := []figure.Panel{b.buildPanel(figure.Map, "The value function", b.reference, "value", 0)}
	for _, variant := range residualnet.Variants()[1:] {
		panels = append(panels, b.buildPanel(figure.Map, variantTitles[variant], b.trainings.selectVariant("car-on-hill", variant)[0].solution, "value", 0))
	}
	return panels
}
