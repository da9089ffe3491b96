package csource

import (
	"math"
	"strings"
	"testing"
)

func TestMakePrefix(t *testing.T) {
	for text, expected := range map[string]string{
		"car": "car", "cart-pole.v2": "cart_pole_v2", "2d": "controller_2d", "θ": "controller", "": "controller", "__a*/??/\\\nb_": "a_b", "int": "int",
	} {
		if prefix := MakePrefix(text); prefix != expected {
			t.Errorf("MakePrefix(%q) is %q, expected %q", text, prefix, expected)
		}
	}
}

func TestEscapeComment(t *testing.T) {
	for text, expected := range map[string]string{
		"a * b / c?": "a * b / c?", "*/*/": "*<U+002F><U+002A><U+002F>", "???/": "?<U+003F><U+003F>/", "θ\\\n": "<U+03B8><U+005C><U+000A>",
	} {
		if escaped := EscapeComment(text); escaped != expected {
			t.Errorf("EscapeComment(%q) is %q, expected %q", text, escaped, expected)
		}
	}
}

func TestUnitKeepsOnlyWhatIsUsed(t *testing.T) {
	unit := NewUnit()
	unit.Define(Definitions{"SCALE": -2.0, "UNUSED": true, "counts": []int{1, 256}, "levels": []float32{0.1, float32(math.Inf(-1))}, "unused": []float64{1}})
	unit.AddCode("static int getUnused(void) { return UNUSED + unused[0]; }\n\nstatic int getCount(void) { return counts[0]; }\n")
	unit.AddCode("/* not getUnused */\ndouble run(void) { return SCALE * getCount() * levels[0]; }")
	expected := `#define SCALE (-2.0)

static const uint16_t counts[2] = {1,256};
static const float levels[2] = {0.1f,-INFINITY};

static int getCount(void) { return counts[0]; }

`
	if text := string(unit.Format()); !strings.HasPrefix(text, expected+"/* not") || unit.CountArrayBytes() != 12 {
		t.Errorf("the unit has %d bytes of arrays and the text\n%s", unit.CountArrayBytes(), text)
	}
}
