package formula

// EvaluateConstant evaluates a formula without variables, such as "-pi/2".
func EvaluateConstant(text string) (float64, error) {
	var g Graph
	n, err := g.Parse(text, emptyScope{})
	if err != nil {
		return 0, err
	}
	value, _ := g.Value(n) // with no inputs, it has been folded
	return value, nil
}

type emptyScope struct{}

func (emptyScope) Lookup(string) (Node, bool) { return 0, false }
func (emptyScope) Names() []string            { return nil }
