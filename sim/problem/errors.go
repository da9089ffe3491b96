package problem

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"bellmesh/sim"
)

// Error is a mistake in a problem file.
type Error struct {
	Filename string
	// Line and Column are numbered from 1, and are 0 if unknown. Column counts characters, and is one past the last
	// of a line that ends too soon.
	Line, Column int
	Message      string // without the file's name and the line
}

// Error returns "filename:line: message", without the parts that are unknown.
func (e *Error) Error() string {
	switch {
	case e.Filename == "":
		return e.Message
	case e.Line == 0:
		return fmt.Sprintf("%s: %s", e.Filename, e.Message)
	}
	return fmt.Sprintf("%s:%d: %s", e.Filename, e.Line, e.Message)
}

// fail panics with an [*Error], which [recoverParseError] returns. Line 0 stands for input from outside the file.
func fail(line int, format string, args ...any) {
	panic(&Error{Line: line, Message: fmt.Sprintf(format, args...)})
}

// recoverParseError converts the panic of [fail] to an error, and must be deferred.
func recoverParseError(filename string, err *error) {
	switch failure := recover().(type) {
	case nil:
	case *Error:
		if failure.Line > 0 {
			failure.Filename = filename
		}
		*err = failure
	default:
		panic(failure)
	}
}

// failAt is [fail] for the character at an offset in the document's text.
func (d *document) failAt(offset int, format string, args ...any) {
	line := d.findLine(offset)
	column := 1 + utf8.RuneCountInString(d.restoreSource(d.findLineStart(line), offset))
	panic(&Error{Line: line, Column: column, Message: fmt.Sprintf(format, args...)})
}

// failAtKey is [fail] for the first character of the entry's key.
func (e *entry) failAtKey(format string, args ...any) {
	e.document.failAt(e.keyOffset, format, args...)
}

var (
	// A newline directly after three quotes is not part of the string.
	openingQuotes = regexp.MustCompile(`^("""\n?|'''\n?|["'])`)
	// The first group is a line continuation, which stands for no character.
	escapeSequence = regexp.MustCompile(`^\\(?:([ \t]*\n[ \t\n]*)|x..|u....|U........|.)`)
)

// failAtCharacter is [fail] for the character at a byte offset in the text of a string entry. The file may spell
// that text with escape sequences, and over several lines.
func (e *entry) failAtCharacter(offset int, format string, args ...any) {
	end := int(e.raw.Offset + e.raw.Length)
	rest := e.document.text[e.raw.Offset:end]
	hasEscapes := rest[0] == '"'
	rest = rest[len(openingQuotes.Find(rest)):]
	for remaining := utf8.RuneCountInString(e.text[:offset]); ; {
		_, size := utf8.DecodeRune(rest)
		characterCount := 1
		if match := escapeSequence.FindSubmatch(rest); hasEscapes && match != nil {
			size = len(match[0])
			if match[1] != nil {
				characterCount = 0
			}
		}
		if characterCount > remaining {
			e.document.failAt(end-len(rest), format, args...)
		}
		remaining -= characterCount
		rest = rest[size:]
	}
}

// FindErrorLine returns the line of the file that is the cause of an error from solving or simulating the problem,
// such as a formula that is NaN or an unreachable goal, or 0 if no line is.
func (p *Problem) FindErrorLine(err error) int {
	if nonFinite, ok := errors.AsType[*sim.NonFiniteError](err); ok {
		if cause := p.findNonFinite(nonFinite.State, nonFinite.Control); cause != nil {
			return cause.Line
		}
	}
	conflict, ok := errors.AsType[*sim.SpecError](err)
	if !ok {
		return 0
	}
	f := &p.Formulation
	switch conflict.Part {
	case sim.EdgePart:
		return f.States[slices.Index(p.spec.StateNames(), conflict.Name)].EdgeLine
	case sim.IntensityPart:
		return f.Events[slices.IndexFunc(f.Events, func(e EventFormulation) bool { return e.Name == conflict.Name })].Intensity.Line
	case sim.TerminalPart:
		return p.terminalLines[conflict.Name]
	case sim.GoalPart:
		return f.Goals[0].When.Line
	case sim.PeriodPart:
		return cmp.Or(f.periodLine, f.limitLine, f.Horizon.Line)
	}
	return 0
}

// newModelError converts an error of [sim.NewModel]. It is placed at defaultLine if no key is its cause.
func (p *Problem) newModelError(err error, defaultLine int) *Error {
	located := &Error{Filename: p.filename, Line: cmp.Or(p.FindErrorLine(err), defaultLine)}
	located.Message = strings.TrimPrefix(err.Error(), located.Error()) // the message of Explain has the position
	return located
}
