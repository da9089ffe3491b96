package belief

import (
	"container/heap"
	"fmt"
)

// Allocate distributes a budget of new observations among beliefs, given their contributions. Each belief's variance
// is inversely proportional to its entry of counts: the sample size of a Gaussian mean or, for a beta or a
// Dirichlet, the sum of its counts plus 1.
//
// A belief's part of the loss is assumed proportional to its variance, and each observation goes to the belief
// whose loss it reduces most. Ties, such as when all contributions are 0, go to the smallest count.
func Allocate(contributions []Estimate, counts []float64, budget int) ([]int, error) {
	if len(counts) != len(contributions) || len(counts) == 0 {
		return nil, fmt.Errorf("contributions has %d entries and counts has %d, expected equal lengths of at least 1", len(contributions), len(counts))
	}
	if budget < 0 {
		return nil, fmt.Errorf("budget is %d, expected at least 0", budget)
	}
	queue := make(candidateHeap, len(counts))
	allocation := make([]int, len(counts))
	for i, n := range counts {
		if !(n > 0 && isFiniteFloat32(n) && isFiniteFloat32(contributions[i].Mean)) {
			return nil, fmt.Errorf("belief %d has contribution %g and count %g, expected finite values and a positive count", i, contributions[i].Mean, n)
		}
		queue[i] = candidate{i, max(contributions[i].Mean, 0) * n, n}
	}
	heap.Init(&queue)
	for range budget {
		allocation[queue[0].belief]++
		queue[0].count++
		heap.Fix(&queue, 0)
	}
	return allocation, nil
}

// candidate is a belief whose part of the loss is coefficient/count.
type candidate struct {
	belief             int
	coefficient, count float64
}

func (c candidate) computeLossReduction() float64 { return c.coefficient / (c.count * (c.count + 1)) }

// candidateHeap is a max-heap by loss reduction.
type candidateHeap []candidate

func (q candidateHeap) Len() int      { return len(q) }
func (q candidateHeap) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *candidateHeap) Push(c any)   { *q = append(*q, c.(candidate)) }

func (q *candidateHeap) Pop() (c any) {
	c = (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return c
}

func (q candidateHeap) Less(i, j int) bool {
	if a, b := q[i].computeLossReduction(), q[j].computeLossReduction(); a != b {
		return a > b
	}
	return q[i].count < q[j].count
}
