package statecsv

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

// planeDomain has the states x and v, without bounds.
type planeDomain struct{}

func (planeDomain) StateNames() []string { return []string{"x", "v"} }

func (planeDomain) TimeAxis() int { return -1 }

func (planeDomain) ValidateInitialState(x []float64) ([]float64, error) {
	if len(x) != 2 {
		return nil, errors.New("expected 2 coordinates")
	}
	return x, nil
}

func TestStreamDialectsAndInvalidLines(t *testing.T) {
	for text, expected := range map[string]string{
		"1,2\n\n# note\n3,4":                               "[1 2] [3 4]",
		"\ufeffV;label;X\r\n1,5;a;2\r\n;;\r\n3;b;4\r":      "[2 1.5] [4 3]",
		"\ufeff1\t2\r3|4\r\n":                              "[1 2] [3 4]",
		"\xff\xfe1\x00,\x002\x00\n\x00":                    "[1 2]",
		"a,b\n1\n1,2,3\n\"1,2\n1.5,2\nx,v\n":               "line1 line2 line3 line4 [1.5 2] line6",
		"1,5;oops\n1.5;2\n":                                "line1 [1.5 2]",
		"1.500;2\n1;2\n":                                   "line1 [1 2]",
		"x,x,v\n1,2\n":                                     "line1 [1 2]",
		"1," + strings.Repeat("0", MaxLineBytes) + "\n1,2": "line1 [1 2]",
	} {
		stream := NewStream(strings.NewReader(text), planeDomain{})
		var got []string
		for state, err := stream.ReadState(); err != io.EOF; state, err = stream.ReadState() {
			if lineError, ok := errors.AsType[*LineError](err); ok {
				got = append(got, fmt.Sprint("line", lineError.Line))
			} else {
				got = append(got, fmt.Sprint(state))
			}
		}
		if strings.Join(got, " ") != expected {
			t.Errorf("%.40q gives %v, expected %s", text, got, expected)
		}
	}
}

func FuzzStream(f *testing.F) {
	for _, text := range []string{"1,2\r\n3,4", "title\nv;x\n0,5;1\n\"\n", "# note\n\n1\t2\n", "\xff\xfe1\x00,\x002\x00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stream := NewStream(strings.NewReader(text), planeDomain{})
		for range strings.Count(text, "\n") + strings.Count(text, "\r") + 2 {
			state, err := stream.ReadState()
			if err == io.EOF {
				return
			}
			if _, isLineError := errors.AsType[*LineError](err); !isLineError && len(state) != 2 {
				t.Fatalf("%q gave %v and the error %v, expected a state or a line's error", text, state, err)
			}
		}
		t.Errorf("%q gave more answers than it has lines", text)
	})
}
