package shell

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestJoinPrefersQuotesThatWindowsReads(t *testing.T) {
	got := Join([]string{"viz", "--state=-0.5,0", `\theta in rad`, `C:\My figures\a.png`, "", "it's $5"})
	if expected := `viz --state=-0.5,0 "\theta in rad" "C:\My figures\a.png" "" 'it'\''s $5'`; got != expected {
		t.Errorf("Join = %s, expected %s", got, expected)
	}
}

func TestShellSplitsJoinedWords(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no POSIX shell")
	}
	alphabet := []rune("a1θ \t\n'\"\\$`!*?~#&;|<>(){}[]=,%^-")
	random := rand.New(rand.NewPCG(1, 2))
	words := make([]string, 2000)
	for k := range words {
		for range random.IntN(5) {
			words[k] += string(alphabet[random.IntN(len(alphabet))])
		}
	}
	command := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\0' `+Join(words))
	command.Dir = t.TempDir()
	output, err := command.Output()
	if got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
		t.Errorf("the shell read %d words with error %v, expected the %d that were joined", len(got), err, len(words))
	}
}
