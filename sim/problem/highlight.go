package problem

import (
	"regexp"
	"strings"
)

// TokenKind is the role of a [Token] in a problem file.
type TokenKind uint8

// The kinds of token.
const (
	CommentToken TokenKind = iota
	HeadingToken           // of a table, with its brackets
	KeyToken
	StringToken // with its quotes
	NumberToken // also true and false
)

// Token is a range of bytes in a line.
type Token struct {
	Kind     TokenKind
	From, To int
}

var (
	// A row of a matrix, such as [1], is not a heading.
	headingPattern = regexp.MustCompile(`^\s*(\[\[?\s*\pL[^\[\],#]*(?:\]\]?|$))\s*(?:#|$)`)
	// A string that is still being typed ends with the line. An apostrophe within a word starts none.
	tokenPattern  = regexp.MustCompile(`""".*?(?:"{3,5}|$)|'''.*?(?:'{3,5}|$)|"(?:\\.|[^"])*"?|'[^']*'?|#.*|[-+−.\pL\pM\pN_]+(?:'\pL)?`)
	numberPattern = regexp.MustCompile(`^(?:[-+−]?(?:\d[-+−.\w]*|inf|nan)|true|false)$`)
)

// TokenizeLine returns the tokens of one line of a problem file in order, for syntax coloring. Punctuation and text
// that is not TOML belong to no token. The inner lines of a multi-line string are not recognized as such.
func TokenizeLine(line string) (tokens []Token) {
	start := 0
	if match := headingPattern.FindStringSubmatchIndex(line); match != nil {
		start = match[3]
		tokens = append(tokens, Token{HeadingToken, match[2], start})
	}
	for _, match := range tokenPattern.FindAllStringIndex(line[start:], -1) {
		token := Token{From: start + match[0], To: start + match[1]}
		switch text := line[token.From:token.To]; {
		case text[0] == '#':
			token.Kind = CommentToken
		case strings.HasPrefix(strings.TrimLeft(line[token.To:], " \t"), "="):
			token.Kind = KeyToken
		case text[0] == '"' || text[0] == '\'':
			token.Kind = StringToken
		case numberPattern.MatchString(text):
			token.Kind = NumberToken
		default:
			continue
		}
		tokens = append(tokens, token)
	}
	return tokens
}
