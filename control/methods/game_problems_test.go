package methods_test

import (
	"fmt"
	"math"
)

// closedFormGame is a game with a known value.
type closedFormGame struct {
	source string
	bounds []float64 // of the states that are compared, as in sampleStates
	value  func(x []float64) float64
}

func formatInput(table, name, keys string) string {
	return fmt.Sprintf("[[%s]]\nname = %q\n%s\n", table, name, keys)
}

const plainClampedEdges = `edge = "clamp"`

// formatQuadraticGame returns x′ = u + d with the cost x² + u² − 4d². Its value is P x², and then u = −P x and d = P x/4.
func formatQuadraticGame(stateKeys, objectiveKeys string) string {
	return formatState("x", "-3, 3", "u + d", plainClampedEdges+"\n"+stateKeys) +
		formatInput("control", "u", "range = [-4, 4]") + formatInput("disturbance", "d", "range = [-4, 4]") +
		minimizeObjective + "running = 'x^2 + u^2 - 4*d^2'\n" + objectiveKeys + "\n"
}

// discountedGain solves 0.75 P² + 0.5 P = 1.
var discountedGain = (math.Sqrt(3.25) - 0.5) / 1.5

var closedFormGames = map[string]closedFormGame{
	"discounted": {
		formatQuadraticGame("", "discount = 0.5"), []float64{0.5, 2},
		func(x []float64) float64 { return discountedGain * x[0] * x[0] },
	},
	"undiscounted": {
		formatQuadraticGame("", ""), []float64{0.5, 2},
		func(x []float64) float64 { return x[0] * x[0] / math.Sqrt(0.75) },
	},
	"noise": {
		formatQuadraticGame("noise = 0.4", "discount = 0.5"), []float64{-1.5, 1.5},
		func(x []float64) float64 { return discountedGain * (x[0]*x[0] + 0.4*0.4/0.5) },
	},
	// −P′ = 1 − 0.75 P², with P = 0 at the horizon.
	"horizon": {
		formatQuadraticGame("", "horizon = 1"), []float64{0.5, 2, 0, 0.7},
		func(x []float64) float64 {
			return math.Tanh(math.Sqrt(0.75)*(1-x[1])) / math.Sqrt(0.75) * x[0] * x[0]
		},
	},
	// Each coordinate shrinks at the rate 1 − 0.5, or 1 − 0.25.
	"discrete": {
		formatState("x", "-2, 2", "u + d", plainClampedEdges) + formatState("y", "-2, 2", "w + e", plainClampedEdges) +
			formatInput("control", "u", "values = [-1, 1]") + formatInput("control", "w", "values = [-1, 1]") +
			formatInput("disturbance", "d", "values = [-0.5, 0.5]") + formatInput("disturbance", "e", "values = [-0.25, 0.25]") +
			minimizeObjective + "running = 1\n[[goal]]\nwhen = 'abs(x) <= 0.2 and abs(y) <= 0.2'\nvalue = 0\n",
		[]float64{0.5, 1.8, -1.8, 1.8},
		func(x []float64) float64 { return max((math.Abs(x[0])-0.2)/0.5, (math.Abs(x[1])-0.2)/0.75) },
	},
	// An opponent who sees u makes the speed 1. One who moved first would leave the speed 3.
	"nonseparable": {
		formatState("x", "0, 2", "-2 + u*d", plainClampedEdges) + formatInput("control", "u", "values = [-1, 1]") + formatInput("disturbance", "d", "values = [-1, 1]") +
			minimizeObjective + "running = 1\n[[goal]]\nwhen = 'x <= 0.1'\nvalue = 0\n",
		[]float64{0.3, 1.9},
		func(x []float64) float64 { return x[0] - 0.1 },
	},
	// The opponent's best is the end of its range farthest from u, so u = 0.5 is at a kink, and the speed is 2 − 1.5²/2.
	"nonseparable-continuous": {
		formatState("x", "0, 2", "-2 + (u - d)^2/2", plainClampedEdges) + formatInput("control", "u", "range = [-1, 1.3]") + formatInput("disturbance", "d", "range = [-1, 2]") +
			minimizeObjective + "running = 1\n[[goal]]\nwhen = 'x <= 0.1'\nvalue = 0\n",
		[]float64{0.3, 1.9},
		func(x []float64) float64 { return (x[0] - 0.1) / 0.875 },
	},
	"pursuit": {
		formatState("x", "-3, 3", "0.5*cos(b) - cos(h)", plainClampedEdges) + formatState("y", "-3, 3", "0.5*sin(b) - sin(h)", plainClampedEdges) +
			headingControl + formatInput("disturbance", "b", "range = ['-pi', 'pi']\nwrap = true") +
			minimizeObjective + "running = 1\n[[goal]]\nwhen = 'hypot(x, y) <= 0.3'\nvalue = 0\n",
		[]float64{0.5, 2, -2, 2},
		func(x []float64) float64 { return (math.Hypot(x[0], x[1]) - 0.3) / 0.5 },
	},
	// The controller is the one who delays the end, and the opponent forces it.
	"evasion": {
		formatState("x", "0, 2", "u + d", plainClampedEdges) + formatInput("control", "u", "values = [-0.5, 0.5]") + formatInput("disturbance", "d", "values = [1, -1]") +
			"[objective]\nsense = 'maximize'\nrunning = 1\n[[goal]]\nwhen = 'x <= 0.1'\nvalue = 0\n",
		[]float64{0.3, 1.9},
		func(x []float64) float64 { return (x[0] - 0.1) / 0.5 },
	},
	// The opponent chooses the greatest volatility, and P² + 0.5 P = 1.
	"volatility": {
		formatState("x", "-4, 4", "u", plainClampedEdges+"\nnoise = 's'") + formatInput("control", "u", "range = [-5, 5]") + formatInput("disturbance", "s", "range = [0.1, 0.5]") +
			minimizeObjective + "running = 'x^2 + u^2'\ndiscount = 0.5\n",
		[]float64{-1.5, 1.5},
		func(x []float64) float64 { return (math.Sqrt(4.25) - 0.5) / 2 * (x[0]*x[0] + 0.5*0.5/0.5) },
	},
	// The speed is 1 − x, and from x ≥ 1 the opponent keeps the run from ending.
	"escape": {
		formatState("x", "0, 2", "u + d*x", plainClampedEdges) + formatInput("control", "u", "values = [-1, 1]") + formatInput("disturbance", "d", "values = [-1, 1]") +
			minimizeObjective + "running = 1\n[[goal]]\nwhen = 'x <= 0.1'\nvalue = 0\n",
		[]float64{0.3, 0.9},
		func(x []float64) float64 { return math.Log(0.9 / (1 - x[0])) },
	},
	// Waiting is free, and only runs that end count. The cheapest effort per distance is at u = −1, against d = 0.5.
	"free-cycles": {
		formatState("x", "0, 2", "u + d*abs(u)", plainClampedEdges) + formatInput("control", "u", "values = [-1, 0, 1]") + formatInput("disturbance", "d", "values = [-0.5, 0.5]") +
			minimizeObjective + "running = 'abs(u)'\n[[goal]]\nwhen = 'x <= 0.1'\nvalue = 0\n",
		[]float64{0.3, 1.9},
		func(x []float64) float64 { return (x[0] - 0.1) / 0.5 },
	},
	// The opponent pushes down throughout, so u = (1 − x)/(1 − t) + 0.25.
	"terminal": {
		formatState("x", "-1, 2", "u + d", plainClampedEdges) + formatInput("control", "u", "range = [-4, 4]") + formatInput("disturbance", "d", "values = [-0.25, 0.25]") +
			minimizeObjective + "running = 'u^2'\nhorizon = 1\nterminal = 'x >= 1'\n",
		[]float64{-0.5, 0.5, 0, 0.3},
		func(x []float64) float64 { return math.Pow((1-x[0])/(1-x[1])+0.25, 2) * (1 - x[1]) },
	},
}

// formatBrakingGame returns a car that must stop before a wall at x = 1, against a wind that takes 0.5 off its braking.
// It is feasible where x + v² ≤ 1, and pays for its distance from x = 0.8.
func formatBrakingGame(controlKeys, disturbanceKeys string) string {
	return formatState("x", "-2, 1", "v", "edge = ['clamp', 'constrain']") + formatState("v", "-1, 2", "u + d", plainClampedEdges) +
		formatInput("control", "u", controlKeys) + formatInput("disturbance", "d", disturbanceKeys) +
		minimizeObjective + "running = '(x - 0.8)^2'\ndiscount = 1\n"
}
