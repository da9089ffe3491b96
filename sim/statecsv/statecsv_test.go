package statecsv_test

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"bellmesh/sim"
	"bellmesh/sim/problem"
	"bellmesh/sim/statecsv"
)

func loadModel(t testing.TB) *sim.Model {
	p, err := problem.Load("double-integrator", nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model
}

func TestEncodingsAndDialects(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("x\tv\r\n0.5\t-1\r\n1.25\t0\r\n")
	for _, text := range []string{
		"x,v\n0.5,-1\n1.25,0\n",
		"\ufeffx,v\r\n0.5,-1\r\n1.25,0",
		"x,v\r0.5,-1\r1.25,0\r",
		"x;v\n0,5;-1\n1,25;0\n",
		"x;v\n0.5;-1\n1.25;0\n",
		"x,v\n\"0,5\",-1\n\"1,25\",0\n",
		"My starts, May\n\n X , V \n,\n 0.5, −1\n\n1.25 ,0,\n",
		"note,v,x\n\"a, b\",-1,5e-1\nc,+0,1.25\n",
		"# x,v\n0.5,-1\n# far\n1.25,0\n",
		utf16,
	} {
		if actual, err := statecsv.Read("s.csv", strings.NewReader(text), loadModel(t)); err != nil || !reflect.DeepEqual(actual, [][]float64{{0.5, -1}, {1.25, 0}}) {
			t.Errorf("%q gave %v, %v", text, actual, err)
		}
	}
}

func TestMessagesNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                     "no column is headed x or v",
		"x,w\n1,2\n":           "no column is headed v",
		"x,v,v\n1,2,1\n":       "which column is v",
		"x,v\n":                "no states",
		"x,v\n1,2\n1\n":        "s.csv:3: v is missing",
		"x,v\n0,5,1,5\n":       "decimal commas need semicolons",
		"x,v\n1,fast\n":        `s.csv:2: v: "fast" is not a number`,
		"x,v\n#N/A,1\n1,1":     "not a number",
		"x,v\n1,NaN\n":         "not a finite number",
		"x,v\n3,0\n":           "outside its range",
		"x;v\n1.250;1\n":       "separate thousands",
		"x;v\n0,5;1\n0.5;1\n":  "one decimal mark",
		"x,v\n\"1,000.5\",1\n": "no thousands separators",
	} {
		if _, err := statecsv.Read("s.csv", strings.NewReader(text), loadModel(t)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, expected %q", text, err, cause)
		}
	}
}

func TestQuotesKeepEveryRow(t *testing.T) {
	m := loadModel(t)
	for _, text := range []string{
		"x,v,note\n0.5,-1,5\" pipe\n1.25,0,6\"\n",
		"x,v,note\n0.5,-1,a\n1.25,0,\"fast\" start\n\n",
		"x,v,note\n0.5,-1,a\n1.25,0,\"unclosed\n",
		"note,x,v\n\"a, 5\" pipe\",0.5,-1\nb,1.25,0\n",
		"\"Fast\" starts\nx,v\n0.5,-1\n1.25,0\n",
		"May,\"unclosed\n\"x\",\"v\"\n0.5,-1\n1.25,0\n",
		"\"Columns:\nx,v,note\"\nx,v\n0.5,-1\n1.25,0\n",
		"x,v\n# \"fast\n0.5,-1\n# 5\"\n1.25,0\n",
		"x,v,\"long\r\nnote\"\r\n0.5,-1,\"a \"\"b\"\",\r\n\r\nc\n\"\r\n1.25,0,\r\n",
		"note;x;v\n\"a\nb\";0,5;-1\n\"1\n2\";1,25;0\n",
		"id,x,v,note,p,q\n1,0.5,-1,\"a\nb\",1,1\n2,1.25,0,,1,1\n",
		"x,v,note\r0.5,-1,\"a\nb\"\r1.25,0,c\r",
		"x,v,note,p,q\n0.5,-1,a\r1.25,0,b\n",
	} {
		if actual, err := statecsv.Read("s.csv", strings.NewReader(text), m); err != nil || !reflect.DeepEqual(actual, [][]float64{{0.5, -1}, {1.25, 0}}) {
			t.Errorf("%q gave %v, %v", text, actual, err)
		}
	}
}

func TestStrayQuoteErrorsNameTheLine(t *testing.T) {
	m := loadModel(t)
	for text, line := range map[string]int{
		"x,v,note\n1,0,\"fast\" start\n0,1,b\n":                2,
		"title\n\nx,v,note\n0,0,\"a\nb\"\n1,0,\"fast\n0,1,b\n": 6,
		"x,v,note\n1,0,\"fast\" \n0,1,\"b\"\n":                 2,
		"x,v,note\n1,0,\"fast\n0,invalid,b\n":                  2,
		"x,v,note\n1,0,\"\n0,1,\"\n":                           2,
		"x;v;note\n1;0;\"fast\n0,5;1;5\"\n":                    2,
		"note,x,v\n\"a,1,0\n5\",0,1\n":                         2,
		"note,x,v\n\"a,1,0\n\",0,1\n":                          2,
		"x,note,v\n1,\"a,0\n0,5\",1\n":                         2,
		"a,b,x,v,w\n\"fast\" start,\"b\",1,0,1\n":              2,
		"x,v\n1,0\n# a,\"b\n0,1\n":                             3,
		"x,v,\"note\n1,0,5\"\n0,1,b\n":                         1,
		"title\n\"May\nx,v,5\"\n1,0\n":                         2,
	} {
		expected := fmt.Sprintf("s.csv:%d: ", line)
		if actual, err := statecsv.Read("s.csv", strings.NewReader(text), m); err == nil || !strings.HasPrefix(err.Error(), expected) || !strings.Contains(err.Error(), "stray quote") {
			t.Errorf("%q gave %v, %v; expected a quote error at %q", text, actual, err, expected)
		}
	}
}

func TestNumbersAreDecimal(t *testing.T) {
	m := loadModel(t)
	for _, text := range []string{"0x1p-2", "-0X.8P0", "0_1", "0.2_5", "1e-0_1", "0b1", "0o1"} {
		if actual, err := statecsv.Read("s.csv", strings.NewReader("x,v\n0,"+text), m); err == nil || !strings.Contains(err.Error(), "s.csv:2: v: ") {
			t.Errorf("Read(%q) gave %v, %v; expected an error", text, actual, err)
		}
		if actual, err := statecsv.Parse("0,"+text, m); err == nil {
			t.Errorf("Parse(%q) gave %v; expected an error", text, actual)
		}
	}
	if actual, err := statecsv.Parse("010e-1,-08e-1", m); err != nil || !reflect.DeepEqual(actual, []float64{1, -0.8}) {
		t.Errorf("leading zeros gave %v, %v; expected [1 -0.8]", actual, err)
	}
}

var lineNumber = regexp.MustCompile(`^s\.csv:\d+: `)

// checkNoRowIsLost uses the lines of text as the title, a comment and the notes of a file with
// known rows. Read must return every row, or an error that names a line.
func checkNoRowIsLost(t *testing.T, m *sim.Model, text string) {
	notes := strings.Split(strings.ReplaceAll(text, "\r", "\n")+"\n\n\n\n", "\n")
	for _, layout := range []struct{ header, row string }{
		{"x,v,note,extra", "%[1]g,0,%[2]s\n"},
		{"note;x;v", "%[2]s;%[1]g;0\n"},
	} {
		var file strings.Builder
		fmt.Fprintf(&file, "%s\n%s\n", notes[0], layout.header)
		if strings.HasPrefix(layout.header, "x") {
			fmt.Fprintf(&file, "# %s\n", notes[1])
		}
		for index, note := range notes[2:] {
			fmt.Fprintf(&file, layout.row, 1/float64(index+1), note)
		}
		states, err := statecsv.Read("s.csv", strings.NewReader(file.String()), m)
		if err != nil && !lineNumber.MatchString(err.Error()) {
			t.Errorf("%q gave an error without a line number: %v", &file, err)
		} else if err == nil && len(states) < len(notes[2:]) {
			t.Errorf("%q gave %d states, expected %d", &file, len(states), len(notes[2:]))
		}
	}
}

func FuzzRead(f *testing.F) {
	m := loadModel(f)
	f.Add("x,v\n0.5,-1\n")
	f.Add("title\nV;X\n\"0,5\";1\n")
	f.Add("title\ncomment\n\"fast\" start\nb")
	f.Add("\"title\na,\"b\n5\"\n\"\n\"")
	f.Add("\n\n\"a\nb\n5\"")
	f.Fuzz(func(t *testing.T, text string) {
		checkNoRowIsLost(t, m, text)
		states, _ := statecsv.Read("s.csv", strings.NewReader(text), m)
		for _, x := range states {
			if _, err := m.ValidateInitialState(x); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestTimeColumnIsOptional(t *testing.T) {
	p, err := problem.Load("epidemic", nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, initialTime := range map[string]float64{"I;S\n0,05;0,5\n": 0, "t,S,I\n7,0.5,0.05\n": 7} {
		if states, err := statecsv.Read("s.csv", strings.NewReader(text), p.Model); err != nil || !reflect.DeepEqual(states, [][]float64{{0.5, 0.05, initialTime}}) {
			t.Errorf("%q gives %v, %v", text, states, err)
		}
	}
}
