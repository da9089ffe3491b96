package spell

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var greekNames = strings.Fields(`alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi
	omicron pi rho varsigma sigma tau upsilon phi chi psi omega`)

// LookupGreekLetter returns the letter that a name such as "theta" or "Gamma" spells, or "".
func LookupGreekLetter(name string) string {
	for k, lowercase := range greekNames {
		switch {
		case name == lowercase:
			return string('α' + rune(k))
		case name == strings.ToUpper(lowercase[:1])+lowercase[1:]:
			return strings.ToUpper(string('α' + rune(k)))
		}
	}
	return ""
}

var latinWord = regexp.MustCompile(`[A-Za-z]+`)

// foldSpelling maps the spellings of one symbol to the same text: theta_1, θ1, ϑ₁ and 𝜃₁ all give θ1.
func foldSpelling(name string) string {
	name = latinWord.ReplaceAllStringFunc(norm.NFKC.String(name), func(word string) string { return cmp.Or(LookupGreekLetter(word), word) })
	return strings.ReplaceAll(name, "_", "")
}

// formatSpellingHint returns the hint for a word that is another spelling of a known one, or "". It gives the
// code points of the first characters that differ if they may look the same, as the micro sign and mu do.
func formatSpellingHint(word string, known []string) string {
	folded := foldSpelling(word)
	for _, candidate := range known {
		if foldSpelling(candidate) != folded {
			continue
		}
		hint := fmt.Sprintf("; did you mean %q?", candidate)
		if norm.NFKC.String(candidate) != norm.NFKC.String(word) {
			return hint
		}
		expected, actual := []rune(candidate), []rune(word)
		for i := range min(len(expected), len(actual)) {
			if expected[i] != actual[i] {
				return fmt.Sprintf("%s It has %#U, not %#U", hint, expected[i], actual[i])
			}
		}
	}
	return ""
}
