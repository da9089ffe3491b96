package mdp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// perturbMDP returns an MDP with other rewards and weights, its solution, and how far each of m's rows is from its own there.
func perturbMDP(r *rand.Rand, m *MDP, size float32) (value []float64, local LocalErrors) {
	truth := New(m.StateCount, m.ActionCount, m.RowWidth)
	truth.StoppingValue = m.StoppingValue
	for b, rows := range m.Blocks {
		perturbedRows := truth.Blocks[b]
		copy(perturbedRows.Next, rows.Next)
		copy(perturbedRows.Weight, rows.Weight)
		for k, reward := range rows.Reward {
			perturbedRows.Reward[k] = reward + size*float32(math.Pow(2*r.Float64()-1, 9)) // a few are large
			delta := size * r.Float32() * perturbedRows.Weight[3*k] / 10
			perturbedRows.Weight[3*k] -= delta
			perturbedRows.Weight[3*k+1] += delta
		}
	}
	value = solveReference(truth)
	return value, func(b int, errors []float32) {
		for k := range errors {
			e := float64(m.Blocks[b].Reward[k] - truth.Blocks[b].Reward[k]) // NaN for an unavailable row
			for j := 3 * k; j < 3*k+3; j++ {
				e += float64(m.Blocks[b].Weight[j]-truth.Blocks[b].Weight[j]) * value[m.Blocks[b].Next[j]]
			}
			errors[k] = float32(math.Abs(e))
		}
	}
}

// computePaperBound is equation (14) as the paper writes it, on one block: from the uniform bound
// downwards, dropping each action once it cannot be the true process's best.
func computePaperBound(m *MDP, value, errors []float32, uniform float32) []float32 {
	bound := slices.Repeat([]float32{uniform}, m.StateCount)
	rows := m.Blocks[0]
	for range 1000 {
		for s := range bound {
			var propagated, local float32
			for k := s * m.ActionCount; k < (s+1)*m.ActionCount; k++ {
				next, weight := rows.Next[3*k:][:3], rows.Weight[3*k:][:3]
				if p := dot(next, weight, bound); rows.Reward[k]+dot(next, weight, value)+p+errors[k] >= value[s]-bound[s]-1e-5 {
					propagated, local = max(propagated, p), max(local, errors[k])
				}
			}
			bound[s] = min(bound[s], propagated+local)
		}
	}
	return bound
}

func TestErrorBoundCoversAPerturbedProcess(t *testing.T) {
	const tolerance = 2e-4 // for float32
	for seed := range uint64(16) {
		r := rand.New(rand.NewPCG(seed, 1))
		states := 1 + r.IntN(200)
		if seed < 2 {
			states += 2 * BlockSize
		}
		m := newRandomMDP(r, states, 1+r.IntN(4), []int{2, 50}[seed%2])
		if seed%3 == 0 {
			m.StoppingValue = -0.5
		}
		truth, local := perturbMDP(r, m, []float32{0.03, 0.3, 1}[r.IntN(3)])
		var value []float32
		for _, v := range solveReference(m) {
			value = append(value, float32(v))
		}
		bound, result, err := m.ComputeErrorBound(t.Context(), value, local, Options{Tolerance: 1e-4, Workers: 1})
		if err != nil || !result.Converged {
			t.Fatalf("seed %d: %v, residual %v", seed, err, result.Residual)
		}
		if again, _, _ := m.ComputeErrorBound(t.Context(), value, local, Options{Tolerance: 1e-4, Workers: 3}); !slices.Equal(bound, again) {
			t.Errorf("seed %d: the bound depends on the workers", seed)
		}
		uniform := float32(m.ComputeUniformBound(local))
		limits := slices.Repeat([]float32{uniform}, states)
		if states <= BlockSize {
			errors := make([]float32, states*m.ActionCount)
			local(0, errors)
			limits = computePaperBound(m, value, errors, uniform)
		}
		for s, b := range bound {
			if e := float32(math.Abs(truth[s] - float64(value[s]))); !(e <= b+tolerance && b <= limits[s]+tolerance) {
				t.Fatalf("seed %d, state %d: error %v, bound %v, looser bound %v", seed, s, e, b, limits[s])
			}
		}
	}
}

func TestErrorBoundEliminatesActionsThatCannotBeBest(t *testing.T) {
	m := New(1, 2, 1) // both rows loop with γ = ½, so V = 2 and the second has a gap of 1
	m.Blocks[0] = Rows{Reward: []float32{1, 0}, Next: []int32{0, 0}, Weight: []float32{0.5, 0.5}}
	for _, c := range []struct{ second, bound, uniform float32 }{{0.75, 0.25, 1.5}, {1.5, 1, 3}} {
		local := func(_ int, errors []float32) {
			errors[0] = 0.125
			errors[1] = c.second
		}
		bound, _, err := m.ComputeErrorBound(t.Context(), []float32{2}, local, Options{})
		if uniform := m.ComputeUniformBound(local); err != nil || bound[0] != c.bound || uniform != float64(c.uniform) {
			t.Errorf("%+v: got %v and %v, %v", c, bound, uniform, err)
		}
	}
}
