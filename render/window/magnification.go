package window

import (
	"math"

	"bellmesh/render"
	"bellmesh/render/widget"
)

var (
	// referenceSize is the window size, in logical pixels, beyond which its contents grow with it.
	referenceSize = render.Pt(1440, 860)
	// presentationSize is the size in drawing units that the presentation mode stretches over the window.
	presentationSize = render.Pt(880, 520)
)

// magnification holds the user's choices for the size of the window's contents.
type magnification struct {
	stepCount    int // of a tenth each; negative for smaller contents
	isPresenting bool
	isFullScreen bool
}

// computeScale returns the pixels per drawing unit for a screen of some pixels, with deviceScale of them per logical pixel.
// The contents always fit, even if a window manager ignores the minimum size.
func (m magnification) computeScale(pixels render.Point, deviceScale float64) float64 {
	fit := func(size render.Point) float64 { return min(pixels.X/size.X, pixels.Y/size.Y) }
	if m.isPresenting {
		return fit(presentationSize)
	}
	scale := max(deviceScale, math.Floor(8*fit(referenceSize))/8)
	return min(scale*math.Pow(1.1, float64(m.stepCount)), fit(render.Pt(minWidth, minHeight)))
}

// newViewButtons returns the items of the View menu.
func (a *app) newViewButtons() []*widget.Button {
	const minStepCount = -5
	m := &a.magnification
	isLargest := a.size.X < minWidth+1 || a.size.Y < minHeight+1
	return []*widget.Button{
		{Label: "Presentation", Key: "F5", Help: "Large text and no panels, for a projector", On: m.isPresenting, Action: func() { m.isPresenting = !m.isPresenting }},
		{Label: "Full screen", Key: "F11", Help: "Fill the screen", On: m.isFullScreen, Action: func() { m.isFullScreen = !m.isFullScreen }},
		{Label: "Larger", Key: "Ctrl+=", Help: "Enlarge the text and the controls", Disabled: isLargest, Action: func() { m.stepCount++ }},
		{Label: "Smaller", Key: "Ctrl+-", Help: "Shrink the text and the controls", Disabled: m.stepCount <= minStepCount, Action: func() { m.stepCount-- }},
		{Label: "Default size", Key: "Ctrl+0", Tooltip: "The size of text and controls that suits the window", Disabled: m.stepCount == 0, Action: func() { m.stepCount = 0 }},
		{Label: "Gestures and keys", Key: "?", Tooltip: "List every gesture and shortcut", Action: a.openHelp},
	}
}
