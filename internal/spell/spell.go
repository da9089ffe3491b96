// Package spell suggests corrections for misspelled words.
package spell

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxListed is the largest number of choices that a hint lists.
const maxListed = 24

// FormatHint returns the suffix of an error message about an unknown word: `; did you mean "x"?` if a known
// word is close to it, else `; choose from a, b, c`. It is empty if known is empty.
func FormatHint(word string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	if hint := formatSpellingHint(word, known); hint != "" {
		return hint
	}
	if best := findNearest(word, known); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	hint := "; choose from " + strings.Join(known[:min(len(known), maxListed)], ", ")
	if len(known) > maxListed {
		hint += ", …"
	}
	return hint
}

// findNearest returns the known word with the smallest case-insensitive edit distance, or "" if that exceeds
// about a third of the word's length. Ties prefer a word of equal length, because a transposition counts
// as two edits.
func findNearest(word string, known []string) string {
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	maxDistance := min((length+2)/3, length-1, 4)
	best := ""
	bestCost := 2*maxDistance + 2
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		lengthDifference := utf8.RuneCountInString(lower) - length
		lengthDifference = max(lengthDifference, -lengthDifference)
		if lengthDifference > maxDistance {
			continue
		}
		if cost := 2*levenshtein.ComputeDistance(word, lower) + min(lengthDifference, 1); cost < bestCost {
			best, bestCost = candidate, cost
		}
	}
	return best
}
