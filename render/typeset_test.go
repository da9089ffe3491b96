package render

import "testing"

func TestMarkup(t *testing.T) {
	for text, expected := range map[string]string{ // subscripts are in ⌊⌋, and superscripts in ⌈⌉
		`x_1`: "x⌊1⌋", `V_{max} (m/s^2)`: "V⌊max⌋ (m/s⌈2⌉)", `10^-3 s`: "10⌈−3⌉ s", `V^*`: "V⌈*⌉", `e^{-\lambda t}`: "e⌈−λ t⌉",
		`\theta_0 and \Gamma`: "θ⌊0⌋ and Γ", `\Sigma\omega`: "Σω", `x\_1 \^2 \\`: `x_1 ^2 \`,
		`half_length`: "half_length", `\frac{a}{b}`: `\frac{a}{b}`, `$5 < a & b`: "$5 < a & b", `x_{1`: "x_{1", `x^`: "x^", `_`: "_",
	} {
		got := ""
		for _, s := range LabelFont.parseSpans(text) {
			brackets := map[float64][2]string{1: {"⌊", "⌋"}, -1: {"⌈", "⌉"}}[s.shift]
			got += brackets[0] + s.text + brackets[1]
		}
		if got != expected {
			t.Errorf("%s is typeset as %s, expected %s", text, got, expected)
		}
	}
	if got := RegularFont.flattenMarkup("x_1"); got != "x_1" {
		t.Errorf("a plain font sets %s", got)
	}
}

func TestSymbols(t *testing.T) {
	for name, expected := range map[string]string{"theta": "θ", "omega_2": "ω_2", "phi1": "φ1", "Gamma": "Γ", "thetas": "thetas", "x": "x"} {
		if got := FormatSymbol(name); got != expected {
			t.Errorf("%s gives %s, expected %s", name, got, expected)
		}
	}
}
