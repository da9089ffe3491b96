package sim

import (
	"cmp"
	"fmt"
	"math"
)

// Policy writes to u a control vector for each state in x. A rollout calls it once per period,
// in order, so an open-loop controller is a Policy that counts its calls.
type Policy func(x, u Batch) error

// IsolateFailures returns a policy in which the failure of one state does not affect the others of
// its batch. The controls of a failed state are NaN, and the error is that of the first one.
// The receiver must be stateless.
func (p Policy) IsolateFailures() Policy {
	var isolated Policy
	isolated = func(x, u Batch) error {
		err := p(x, u)
		if err == nil {
			return nil
		}
		if n := x.Len(); n > 1 {
			lower := isolated(x.View(0, n/2, nil), u.View(0, n/2, nil))
			upper := isolated(x.View(n/2, n, nil), u.View(n/2, n, nil))
			return cmp.Or(lower, upper)
		}
		for _, column := range u {
			column[0] = math.NaN()
		}
		return fmt.Errorf("the policy is undefined at the state %.6g: %w", x.Point(0, nil), err)
	}
	return isolated
}
