package spell

import "testing"

func TestFormatHint(t *testing.T) {
	known := []string{"rate", "range", "x", "theta", "x_1", "μ"}
	for word, expected := range map[string]string{
		"rnage":    `; did you mean "range"?`,
		"rates":    `; did you mean "rate"?`,
		"THETA":    `; did you mean "theta"?`,
		"X":        `; did you mean "x"?`,
		"θ":        `; did you mean "theta"?`,
		"x₁":       `; did you mean "x_1"?`,
		"\u00b5":   `; did you mean "μ"? It has U+03BC 'μ', not U+00B5 'µ'`,
		"𝑥":        `; did you mean "x"? It has U+0078 'x', not U+1D465 '𝑥'`,
		"y":        "; choose from rate, range, x, theta, x_1, μ",
		"velocity": "; choose from rate, range, x, theta, x_1, μ",
		"":         "; choose from rate, range, x, theta, x_1, μ",
	} {
		if got := FormatHint(word, known); got != expected {
			t.Errorf("FormatHint(%q) = %q, expected %q", word, got, expected)
		}
	}
	if got := FormatHint("x", nil); got != "" {
		t.Errorf("with no known words, Hint = %q", got)
	}
}
