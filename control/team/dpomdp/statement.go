package dpomdp

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"bellmesh/internal/spell"
)

var keywords = []string{"agents", "discount", "values", "states", "start", "start include", "start exclude", "actions", "observations", "T", "O", "R"}

// statement is a line that begins with a keyword and a colon, and the lines up to the next such one.
type statement struct {
	line    int
	keyword string // as spelled in keywords
	head    string // the rest of the first line, without its comment
	body    string // the further lines
}

func stripComment(line string) string {
	code, _, _ := strings.Cut(line, "#")
	return strings.TrimSpace(code)
}

// splitStatements yields the statements of text. It stops after an error.
func splitStatements(text string) iter.Seq2[statement, error] {
	return func(yield func(statement, error) bool) {
		var s statement
		var lineNumber, offset, bodyOffset int
		flush := func() bool {
			s.body = text[bodyOffset:offset]
			return s.line == 0 || yield(s, nil)
		}
		for line := range strings.Lines(text) {
			lineNumber++
			before, after, found := strings.Cut(stripComment(line), ":")
			if found {
				if !flush() {
					return
				}
				word := strings.Join(splitFields(before, 4), " ")
				k := slices.IndexFunc(keywords, func(k string) bool { return strings.EqualFold(k, word) })
				if k < 0 {
					yield(s, newLineError(lineNumber, "unknown keyword %.40q%s", word, formatHint(word, keywords)))
					return
				}
				s = statement{line: lineNumber, keyword: keywords[k], head: after}
				bodyOffset = offset + len(line)
			} else if s.line == 0 && before != "" {
				yield(s, newLineError(lineNumber, `a .dpomdp file begins with "agents:", not %.40q`, before))
				return
			}
			offset += len(line)
		}
		flush()
	}
}

// lines yields the statement's lines that are not empty, each with its number.
func (s statement) lines() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		lineNumber := s.line
		if head := strings.TrimSpace(s.head); head != "" && !yield(lineNumber, head) {
			return
		}
		for line := range strings.Lines(s.body) {
			lineNumber++
			line = stripComment(line)
			if line != "" && !yield(lineNumber, line) {
				return
			}
		}
	}
}

// words yields the statement's words, each with the number of its line.
func (s statement) words() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for lineNumber, line := range s.lines() {
			for word := range strings.FieldsSeq(line) {
				if !yield(lineNumber, word) {
					return
				}
			}
		}
	}
}

// countWords returns the number of words, and the word if there is exactly one.
func (s statement) countWords() (n int, soleWord string) {
	for _, word := range s.words() {
		n++
		soleWord = word
	}
	if n != 1 {
		soleWord = ""
	}
	return n, soleWord
}

// splitFields returns the first words of text, at most limit.
func splitFields(text string, limit int) (words []string) {
	for word := range strings.FieldsSeq(text) {
		words = append(words, word)
		if len(words) == limit {
			break
		}
	}
	return words
}

// formatHint is [spell.FormatHint] with bounded cost and length, because a file may have thousands of names.
func formatHint(word string, known []string) string {
	if len(word) > 100 {
		return ""
	}
	text := spell.FormatHint(word, known)
	if len(text) > 200 {
		return ""
	}
	return text
}

// maxMagnitude keeps sums of rewards, and their squares, finite.
const maxMagnitude = 1e100

func parseNumber(line int, word string) (float64, error) {
	x, err := strconv.ParseFloat(word, 64)
	if err != nil || !(math.Abs(x) <= maxMagnitude) {
		return 0, newLineError(line, "%.40q is not a number like 0.25 or -1e3, within ±%g", word, maxMagnitude)
	}
	return x, nil
}

func parseProbability(line int, word string) (float64, error) {
	p, err := parseNumber(line, word)
	if err == nil && (p < 0 || p > 1+tolerance) {
		err = newLineError(line, "the probability %v is not between 0 and 1", p)
	}
	return p, err
}
