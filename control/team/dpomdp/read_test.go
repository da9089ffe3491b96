package dpomdp

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
)

// baseModel has 2 states, 2 × 3 joint actions and 2 × 1 joint observations, on 14 lines.
const baseModel = `agents: ann bob
discount: 0.9
values: reward
states: dry wet
start: dry
actions:
stay go
3
observations:
dim bright
1
T: * :
uniform
O: * : uniform
`

func readText(text string) (*Model, error) {
	return Read(context.Background(), "f", strings.NewReader(text))
}

func mustRead(t *testing.T, text string) *Model {
	t.Helper()
	m, err := readText(text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return m
}

func replaceInBase(old, new string) string { return strings.Replace(baseModel, old, new, 1) }

// getFirstProbabilities returns the probability of index 0 in each distribution.
func getFirstProbabilities(distributions ...Distribution) (p []float64) {
	for _, distribution := range distributions {
		p = append(p, 0)
		if distribution[0].Index == 0 {
			p[len(p)-1] = distribution[0].P
		}
	}
	return p
}

func TestEntrySyntax(t *testing.T) {
	const h = 0.5
	// The rows are dry's six joint actions, then wet's.
	for entries, expected := range map[string][]float64{
		"T: go 1 : wet : dry : 0.2\nT: 4 : 1 : 1 : 0.8":                   {h, h, h, h, h, h, h, h, h, h, 0.2, h},
		"T: go * : dry :\n0.1 0.9":                                        {h, h, h, 0.1, 0.1, 0.1, h, h, h, h, h, h},
		"T: * 2 :\n0.1 0.9\n# between\n\n0.3 0.7":                         {h, h, 0.1, h, h, 0.1, h, h, 0.3, h, h, 0.3},
		"T: * *\nidentity\nT: 0 : wet\nuniform":                           {1, 1, 1, 1, 1, 1, h, 0, 0, 0, 0, 0},
		"T: * : * : * : 0\nT: * : * : 1 : 0.3\nT: * : * : wet : 1":        {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
		"T: 1 : * : 0.333 0.666":                                          {h, 1. / 3, h, h, h, h, h, 1. / 3, h, h, h, h},
		"T: 0 : dry\n1 0\nT: 1 : dry : dry : 1\nT: 1 : dry : wet :\n0":    {1, 1, h, h, h, h, h, h, h, h, h, h},
		"O: 0 : wet : dim 0 : 1\nO: 0 : wet : bright * : 0":               {h, h, h, h, h, h, 1, h, h, h, h, h},
		"O: stay * : dry :\n0.2 0.8\nO: 5 :\n1 0\n0 1":                    {0.2, 0.2, 0.2, h, h, 1, h, h, h, h, h, 0},
		"R: * : * : * : * : 1\nR: go * : wet : * : * * : +2e1":            {1, 1, 1, 1, 1, 1, 1, 1, 1, 20, 20, 20},
		"R: 0 : * : wet : * : 8\nR: * : wet : * : * : 1":                  {4, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1},
		"R: * : * : * : * : 4\nR: 0 : dry : wet : bright 0 : 0":           {3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4},
		"R: 1 : dry : wet :\n4 8\nO: 1 : wet :\n0.25 0.75":                {0, 3.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
		"R: 2 : wet :\n1 2\n4 8\nT: 2 : wet :\n0 1\nO: 2 : *\n0.75 0.25 ": {0, 0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0},
	} {
		m := mustRead(t, baseModel+entries)
		got := map[byte][]float64{'T': getFirstProbabilities(m.Transition...), 'O': getFirstProbabilities(m.Observation...), 'R': m.Reward}[entries[0]]
		if !floats.EqualApprox(got, expected, 1e-12) {
			t.Errorf("%q gives %v, expected %v", entries, got, expected)
		}
	}
}

func TestStartSyntax(t *testing.T) {
	for line, expected := range map[string]float64{
		"start: wet": 0, "start: 0": 1, "start:\nuniform": 0.5, "start:\n0.3 0.7": 0.3, "start: 0 1": 0,
		"start include: 1 dry": 0.5, "start include: wet": 0, "start  exclude : wet": 1,
	} {
		if got := getFirstProbabilities(mustRead(t, replaceInBase("start: dry", line)).Start); got[0] != expected {
			t.Errorf("%q gives %v, expected %v", line, got, expected)
		}
	}
	if m := mustRead(t, replaceInBase("states: dry wet\nstart: dry", "states: 1\nstart:\n1")); len(m.Start) != 1 {
		t.Errorf("the start is %v", m.Start)
	}
}

func TestCostsAreNegated(t *testing.T) {
	m := mustRead(t, replaceInBase("reward", "cost")+"R: * : * : * : * : 3")
	if !m.Costs || m.Reward[0] != -3 || !slices.Equal(m.Agents, []string{"ann", "bob"}) {
		t.Errorf("%+v", m)
	}
}

func compressText(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	io.WriteString(w, text)
	w.Close()
	return b.String()
}

func TestEncodingsAndWhitespace(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(DecTiger)
	example, _ := os.ReadFile("../../../docs/examples/dec-tiger.dpomdp")
	expected := mustRead(t, DecTiger)
	for name, text := range map[string]string{
		"gzip": compressText("\ufeff" + DecTiger), "BOM": "\ufeff" + DecTiger, "UTF-16": utf16, "the copy in docs": string(example),
		"CRLF":     strings.ReplaceAll(DecTiger, "\n", "\r\n"),
		"CR":       strings.ReplaceAll(DecTiger, "\n", "\r"),
		"tabs":     strings.ReplaceAll(DecTiger, " ", "\t"),
		"tight":    strings.ReplaceAll(DecTiger, " : ", ":"),
		"comments": strings.ReplaceAll(DecTiger, "\n", " # note: 1\n\n  "),
		"case":     strings.NewReplacer("T:", "t:", "agents:", "AGENTS :", "reward", "Reward", "0.5 0.5", "Uniform").Replace(DecTiger),
	} {
		if got := mustRead(t, text); !reflect.DeepEqual(got, expected) {
			t.Errorf("%s gives %+v", name, got)
		}
	}
}

func TestParseErrors(t *testing.T) {
	resizeBase := func(states, actions string) string {
		return strings.NewReplacer("dry wet", states, "start: dry", "start: 0", "go\n3", "go\n"+actions).Replace(baseModel)
	}
	for _, c := range [][2]string{
		{"", "f: the file has no T"},
		{"x,y\n1,2", `f:1: a .dpomdp file begins with "agents:"`},
		{replaceInBase("discount", "discont"), `f:2: unknown keyword "discont"; did you mean "discount"?`},
		{replaceInBase("0.9", "1.5"), `f:2: the discount is "1.5"`},
		{replaceInBase("reward", "rewards"), `f:3: unknown kind of values "rewards"; did you mean "reward"?`},
		{replaceInBase("dry wet", "dry dry"), "f:4: the state \"dry\" is declared twice"},
		{replaceInBase("dry wet", "1 2"), "f:4: \"1\" cannot name"},
		{replaceInBase("start: dry\n", ""), `f:11: "start:" must be declared`},
		{replaceInBase("start: dry", "start: 0.5 0.6"), "f:5: the start's probabilities sum to 1.1"},
		{replaceInBase("start: dry", "start exclude: 0 1"), "f:5: start exclude leaves no initial state"},
		{replaceInBase("3\n", ""), "f:6: actions needs a line for each of the 2 agents"},
		{replaceInBase("O: * : uniform", "O: * : dry : uniform"), `f: no entry gives the probabilities of "O: stay 0 : wet"`},
		{baseModel + "states: 3", "f:15: states is declared again"},
		{baseModel + "T: stay 0 : wett : dry : 1", `f:15: unknown state "wett"; did you mean "wet"?`},
		{baseModel + "T: stay 3 : * : * : 1", "f:15: there is no action 3 of agent bob"},
		{baseModel + "T: 6 : * : * : 1", "f:15: there is no joint action 6"},
		{baseModel + "T: stay : * : * : 1", "f:15: the joint action is \"stay\""},
		{baseModel + "T: 0 : dry : dry : 0.7", `f:15: the probabilities of "T: stay 0 : dry", last set here, sum to 1.2`},
		{baseModel + "T: 0 :\n1 0\n1.5 -0.5", "f:17: the probability 1.5"},
		{baseModel + "T: 0 :\n1 0\n1", "f:15: this entry needs 4 number(s), and has 3"},
		{baseModel + "T: 0 :\nidentiti", `did you mean "identity"?`},
		{baseModel + "T: 0 : dry : 0 1", "f:15: a single number needs a colon"},
		{baseModel + "R: 0 : * : * : * 20", "f:15: a single number needs a colon"},
		{baseModel + "R: 0 : * : * : * : 1,5", `f:15: "1,5" is not a number`},
		{baseModel + "R: 0 : * : * : * : NaN", "f:15: \"NaN\" is not a number"},
		{baseModel + "R: 0 : * : * : * : * : 1", "f:15: this entry has too many"},
		{compressText(baseModel)[:40], "cannot read to the end"},
		{resizeBase("99999999999999999999", "3"), "f:4: the number of states is 1e+20, expected an integer from 1 to 65536"},
		{resizeBase("2", "40000"), "f:8: there are more joint actions than the limit"},
		{resizeBase("60000", "300"), "joint actions exceed the limit"},
		{resizeBase("5000", "1"), "f:12: T has more probabilities than the limit"},
		{resizeBase("2", "3000") + strings.Repeat("T: * : uniform\n", 1000), "T entries exceed the limit"},
		{strings.Repeat(compressText(strings.Repeat("#", 1<<20)), 65), "larger than the limit of 64 MB"},
	} {
		if _, err := readText(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, expected %s", err, c[1])
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range []string{DecTiger, compressText(baseModel), baseModel + "R: 2 : wet :\n1 2\n4 8\nT: *\nidentity", replaceInBase("start: dry", "start exclude: 1")} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := readText(text)
		if err != nil {
			return
		}
		check := func(size int, distributions ...Distribution) {
			for _, distribution := range distributions {
				sum, last := 0.0, -1
				for _, o := range distribution {
					if !(o.P > 0) || o.Index <= last || o.Index >= size {
						t.Fatalf("a distribution is %v", distribution)
					}
					sum += o.P
					last = o.Index
				}
				if !scalar.EqualWithinAbs(sum, 1, 1e-9) {
					t.Fatalf("a distribution sums to %v", sum)
				}
			}
		}
		check(len(m.States), m.Start)
		check(len(m.States), m.Transition...)
		check(m.Observations.Size, m.Observation...)
		if sum := floats.Sum(m.Reward); math.IsNaN(sum) || math.IsInf(sum, 0) {
			t.Fatalf("the rewards are %v", m.Reward)
		}
	})
}
