package widget

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"bellmesh/render"
	"bellmesh/sim"
)

var firstBox, secondBox = render.NewRect(10, 10, 400, ButtonHeight), render.NewRect(10, 50, 400, ButtonHeight)

func TestButtonByClickAndKey(t *testing.T) {
	count := 0
	d := newDriver(func(u *UI) {
		u.Add(&Button{Box: firstBox, Key: "A", Disabled: count == 3, Action: func() { count++ }})
	})
	d.clickAt(firstBox.Center())
	d.in.Keys = []string{"A", "A", "A", "B"} // each key must meet the layout that the last has caused
	d.tick()
	if count != 3 || !slices.Equal(d.unused.Keys, []string{"A", "B"}) {
		t.Errorf("%d actions and the unused keys %q, expected 3 and [A B]", count, d.unused.Keys)
	}
	d.in.Pressed = true
	if d.tick(); count != 3 || !d.unused.Pressed {
		t.Errorf("a press on a disabled button gave %d actions, expected 3 and an unused press", count)
	}
	if d.tick() {
		t.Error("a tick without input asked for a redraw")
	}
}

func TestSliderByDragAndByTyping(t *testing.T) {
	value, shortcutCount := 0.5, 0
	var slider *Slider
	d := newDriver(func(u *UI) {
		slider = &Slider{Box: firstBox, Label: "mass", Value: value, Range: sim.Interval{Hi: 2}, Set: func(v float64) { value = v }}
		u.Add(slider)
		u.AddShortcuts(&Button{Key: "2", Action: func() { shortcutCount++ }})
	})
	track, y := slider.Track(), firstBox.Center().Y
	d.dragAlong(render.Pt(track.Mid(), y), render.Pt(track.Lo+0.3512*track.Width(), 500))
	if value != 0.7 {
		t.Fatalf("the dragged value is %v, expected 0.7", value)
	}
	d.clickAt(render.Pt(firstBox.Min.X+2, y))
	d.clickAt(slider.NumberBox().Center())
	d.typeText("pi/2")
	if value != 0.7 || shortcutCount != 0 {
		t.Fatalf("before Enter the value is %v and %d shortcuts have run, expected 0.7 and none", value, shortcutCount)
	}
	d.pressKeys("Enter")
	if value != math.Pi/2 || d.Focused() != nil {
		t.Fatalf("the typed value is %v, expected π/2 and no focus", value)
	}
	for text, message := range map[string]string{"3": "mass must be from 0 to 2", "1/0": "finite", "one": "one"} {
		d.clickAt(slider.NumberBox().Center())
		d.typeText(text)
		if d.pressKeys("Enter"); value != math.Pi/2 || d.Focused() == nil || !d.showsText(message) {
			t.Errorf("%q gave the value %v and the texts %q, expected no change and %q", text, value, d.joinTexts(), message)
		}
		d.pressKeys("Esc")
	}
	d.clickAt(slider.NumberBox().Center())
	d.typeText("1.25")
	if d.clickAt(render.Pt(700, 500)); value != 1.25 {
		t.Errorf("a click elsewhere left the value %v, expected 1.25", value)
	}
}

func TestMenuTakesAllInputUntilDismissed(t *testing.T) {
	isOpen, chosenIndex, count := true, -1, 0
	d := newDriver(func(u *UI) {
		u.Add(&Button{Box: render.NewRect(0, 570, 80, 28), Key: "A", Action: func() { count++ }})
		if !isOpen {
			return
		}
		var items []*Button
		for k := range 50 {
			items = append(items, &Button{Label: fmt.Sprint("Item ", k), Action: func() { chosenIndex = k }})
		}
		u.AddMenu(render.NewRect(700, 400, 80, 28), items, func() { isOpen = false })
	})
	for _, w := range d.Widgets() {
		if box := w.Common().Box; d.screen.Intersect(box) != box {
			t.Fatalf("%s at %v is not within the screen", w.Common().Label, box)
		}
	}
	d.pressKeys("A")
	if d.clickAt(render.Pt(5, 580)); isOpen || count != 0 {
		t.Fatalf("after a key and a click outside: open %v, %d actions; expected false and 0", isOpen, count)
	}
	isOpen = true
	d.tick()
	if d.clickAt(d.Widgets()[49].Common().Box.Center()); isOpen || chosenIndex != 49 {
		t.Errorf("after a click on the last item: open %v, index %d; expected false and 49", isOpen, chosenIndex)
	}
}

func TestDialogCyclesFocusAndClosesOnEsc(t *testing.T) {
	isOpen := true
	var accepted []string
	accept := func(text string) error {
		accepted = append(accepted, text)
		if text == "bad" {
			return errors.New("the text is bad")
		}
		return nil
	}
	first, second := &Field{Accept: accept}, &Field{Accept: accept, IsLive: true}
	d := newDriver(func(u *UI) {
		if isOpen {
			r := u.AddDialog("Title", render.Pt(2000, 100), func() { isOpen = false })
			c := &Column{Width: r.Width()}
			c.AddRow(ButtonHeight, first, second)
			u.AddColumn(c, r, nil)
		}
	})
	d.pressKeys("Tab")
	d.typeText("bad")
	d.pressKeys("Tab")
	d.typeText("ab")
	d.pressKeys("Esc")
	if expected := []string{"bad", "a", "ab", ""}; !slices.Equal(accepted, expected) || first.Err == nil || !isOpen || second.Box.Max.X > 800 {
		t.Errorf("accepted %q, error %v, open %v; expected %q, an error and an open dialog", accepted, first.Err, isOpen, expected)
	}
	if d.pressKeys("Esc"); isOpen {
		t.Error("the second Esc left the dialog open")
	}
}

func TestScrolledColumnHidesWhatIsOutsideItsViewport(t *testing.T) {
	var scroll Scroll
	clickedIndex := -1
	viewport := render.NewRect(0, 100, 200, 100)
	d := newDriver(func(u *UI) {
		c := &Column{Width: viewport.Width()}
		for k := range 20 {
			c.AddRow(20, &Button{Kind: Row, Label: fmt.Sprint("Row ", k), Action: func() { clickedIndex = k }})
		}
		u.AddColumn(c, viewport, &scroll)
	})
	if d.clickAt(render.Pt(50, 210)); clickedIndex != -1 || d.showsText("Row 6") {
		t.Fatalf("a click below the viewport reached row %d, with the texts %q", clickedIndex, d.joinTexts())
	}
	d.movePointer(viewport.Center())
	d.turnWheel(-1)
	if d.clickAt(render.Pt(50, 110)); clickedIndex != 3 {
		t.Errorf("after one step of the wheel the click reached row %d, expected 3", clickedIndex)
	}
	d.dragAlong(scroll.getThumbBounds().Center(), render.Pt(0, 1000))
	if d.clickAt(render.Pt(50, 190)); clickedIndex != 19 {
		t.Errorf("after a drag of the bar the click reached row %d, expected 19", clickedIndex)
	}
}

func TestColumnWrapsButtonsWithinItsWidth(t *testing.T) {
	for width := 100.0; width < 700; width += 7 {
		c := &Column{Width: width}
		var groups [2][]*Button
		for k := range 8 {
			groups[k/5] = append(groups[k/5], &Button{Label: fmt.Sprint("Button ", k), Key: "K"})
		}
		c.AddButtons(groups[:]...)
		buttons := slices.Concat(groups[:]...)
		for k, b := range buttons {
			overlaps := func(other *Button) bool {
				overlap := b.Box.Intersect(other.Box)
				return overlap.Width()*overlap.Height() > 0
			}
			if b.Box.Min.X < 0 || b.Box.Max.X > width+1e-3 || b.Box.Max.Y > c.Height() || slices.ContainsFunc(buttons[:k], overlaps) {
				t.Fatalf("width %v: %s at %v is outside the column or overlaps another", width, b.Label, b.Box)
			}
		}
	}
}

func TestTooltipAppearsAfterARestAndNamesAHiddenKey(t *testing.T) {
	d := newDriver(func(u *UI) {
		u.Add(&Button{Box: firstBox, Key: "Q", IsKeyHidden: true, Help: "Pause the solver", Disabled: true}, &Canvas{Box: secondBox, Tooltip: "A picture"})
	})
	d.movePointer(firstBox.Center())
	if d.wait(tooltipDelay / 2); d.showsText("Pause") {
		t.Error("the tooltip appeared before its delay")
	}
	if d.wait(tooltipDelay); !d.showsText("Pause the solver (Q)") {
		t.Errorf("the texts are %q, expected the tooltip with its key", d.joinTexts())
	}
	d.clickAt(secondBox.Center())
	if d.wait(2 * tooltipDelay); d.showsText("A picture") || d.showsText("Pause") {
		t.Errorf("the texts after a click are %q, expected no tooltip", d.joinTexts())
	}
}
