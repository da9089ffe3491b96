// Package shell formats command lines for people to paste.
package shell

import (
	"regexp"
	"strings"
)

// plainWord matches the words that no common shell changes. zsh expands a leading =.
var plainWord = regexp.MustCompile(`^[\w./+-][\w./+,:=-]*$`)

// activeInDoubleQuotes matches what a POSIX shell interprets between double quotes.
var activeInDoubleQuotes = regexp.MustCompile("[\"$`!\n]|\\\\(\\\\|$)")

// Join returns a command line that a POSIX shell splits into exactly the words. It prefers double quotes, which
// cmd.exe and PowerShell read too, and uses single quotes only for a word that is unsafe in them.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for k, word := range words {
		switch {
		case plainWord.MatchString(word):
			quoted[k] = word
		case !activeInDoubleQuotes.MatchString(word):
			quoted[k] = `"` + word + `"`
		default:
			quoted[k] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
