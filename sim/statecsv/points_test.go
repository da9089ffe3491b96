package statecsv

import (
	"slices"
	"strings"
	"testing"
)

var pointFiles = []string{
	"0,1.5\n2,-3\n",
	"\ufeff0;1,5\r\n2;-3",
	"hour,EUR\n0,1.5\n\n,\n2,−3\n",
	"Prices, May 2024\n\nhour;EUR\n0;1,5\n2;-3\n",
	"Prices\n0\t1.5\n2\t-3\n",
	"# hour price\n0.0e+00   1.5\n2 -3\n",
	"hour,load,Price\n0,7,1.5\n2,8,-3\n",
	"price,hour\n1.5,0\n-3,2\n",
	",hour,EUR\n0,0,1.5\n1,2,-3\n",
	",0,1.5\n,2,-3\n",
}

func TestPointDialects(t *testing.T) {
	for _, text := range pointFiles {
		if x, y, err := ReadPoints("p.csv", strings.NewReader(text), "price", 2); err != nil || !slices.Equal(x, []float64{0, 2}) || !slices.Equal(y, []float64{1.5, -3}) {
			t.Errorf("%q gave %v, %v, %v", text, x, y, err)
		}
	}
}

func TestPointErrorsNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                        "no row of two numbers",
		"2024-05-01,3\n":          "write a date",
		"0,#N/A\n1,2\n":           `p.csv:1: y: "#N/A" is not a number`,
		"t,y\n0,\n1,2\n":          "p.csv:2: y is missing",
		"0,1\n1,inf\n":            "p.csv:2: the point [1 +Inf] is not finite",
		"0,1,5\n1,2,5\n":          "decimal commas need semicolons",
		"t,price\n0,1,5\n1,2,5\n": "decimal commas need semicolons",
		"0,1\n1,2,5\n":            "decimal commas need semicolons",
		"0;1.234\n1;2.345\n":      "separate thousands",
		"0,1\n1,1\n2,1\n3,1\n":    "limit of 3 points",
	} {
		if x, y, err := ReadPoints("p.csv", strings.NewReader(text), "price", 3); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, %v, %v; expected an error with %q", text, x, y, err, cause)
		}
	}
}

func FuzzReadPoints(f *testing.F) {
	for _, text := range pointFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if x, y, err := ReadPoints("p.csv", strings.NewReader(text), "price", 100); err == nil && len(x) != len(y) {
			t.Errorf("%q gave %v, %v", text, x, y)
		}
	})
}
