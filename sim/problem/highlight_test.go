package problem

import (
	"strings"
	"testing"
)

func TestTokenizeLine(t *testing.T) {
	names := map[TokenKind]string{CommentToken: "comment", HeadingToken: "heading", KeyToken: "key", StringToken: "string", NumberToken: "number"}
	for line, expected := range map[string]string{
		"":                               "",
		` [[state]] # "x" = 1`:           `heading [[state]]|comment # "x" = 1`,
		`reset = { v = "-v" }`:           `key reset|key v|string "-v"`,
		`discount_factor = 0.9`:          "key discount_factor|number 0.9",
		"[obje":                          "heading [obje",
		`rate = "a # \" = b" # c`:        `key rate|string "a # \" = b"|comment # c`,
		`"β" = { value = −1.5e-3 }`:      `key "β"|key value|number −1.5e-3`,
		`ω₀=1_000`:                       "key ω₀|number 1_000",
		`  [1],`:                         "number 1",
		`["x"]`:                          `string "x"`,
		`wrap = true`:                    "key wrap|number true",
		`about = """It's "so" = 1`:       `key about|string """It's "so" = 1`,
		`when = 'x == 1`:                 `key when|string 'x == 1`,
		"a paragraph's second line, too": "",
	} {
		var parts []string
		for _, token := range TokenizeLine(line) {
			parts = append(parts, names[token.Kind]+" "+line[token.From:token.To])
		}
		expectEqual(t, line, strings.Join(parts, "|"), expected)
	}
}

func FuzzTokenizeLine(f *testing.F) {
	for line := range strings.SplitSeq(example, "\n") {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		end := 0
		for _, token := range TokenizeLine(line) {
			if token.From < end || token.To <= token.From || token.To > len(line) {
				t.Fatalf("%+v is empty, overlaps the token before it or exceeds %q", token, line)
			}
			end = token.To
		}
	})
}
