package csource

import (
	"fmt"
	"regexp"
	"strings"
)

var nonIdentifierPattern = regexp.MustCompile(`[^A-Za-z0-9]+`)

// MakePrefix turns any text into ASCII letters, digits and single inner underscores, starting with a letter. With
// an underscore and a word after it, that is an identifier, and neither a keyword nor reserved by a leading underscore.
func MakePrefix(text string) string {
	prefix := strings.Trim(nonIdentifierPattern.ReplaceAllString(text, "_"), "_")
	if prefix == "" || prefix[0] <= '9' {
		return strings.TrimSuffix("controller_"+prefix, "_")
	}
	return prefix
}

// EscapeComment returns any text as one line of printable ASCII that can stand between spaces in a block comment.
// It writes as <U+XXXX> each other character, each backslash, and the second character of "/*", "*/" and "??".
func EscapeComment(text string) string {
	var escaped strings.Builder
	previous := ' '
	for _, r := range text {
		pair := string(previous) + string(r)
		if r < ' ' || r > '~' || r == '\\' || pair == "/*" || pair == "*/" || pair == "??" {
			fmt.Fprintf(&escaped, "<%U>", r)
		} else {
			escaped.WriteRune(r)
		}
		previous = r
	}
	return escaped.String()
}
