package hybrid

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// pointSet is a batch of states, each with controls, the duration of its step and a score.
type pointSet struct {
	x, u              sim.Batch
	durations, scores []float64
	vertices          []float64 // the index of the vertex that each point is, or −1
	columns           sim.Batch // all of the above
}

func newPointSet(m *sim.Model) *pointSet {
	p := &pointSet{columns: sim.NewBatch(3+m.Dim()+len(m.Controls), maxBatchSize)}
	p.x, p.u = p.columns[3:][:m.Dim()], p.columns[3+m.Dim():]
	return p
}

func (p *pointSet) len() int { return len(p.scores) }

func (p *pointSet) resize(n int) {
	p.columns.Resize(n)
	p.durations, p.scores, p.vertices = p.columns[0], p.columns[1], p.columns[2]
}

// gather makes p a copy of the indexed points of a set, which may be p itself if the indices increase.
func (p *pointSet) gather(from *pointSet, indices []int) {
	for i, source := range from.columns {
		column := p.columns[i][:len(indices)]
		for j, k := range indices {
			column[j] = source[k]
		}
	}
	p.resize(len(indices))
}

// copyResult gives point k the controls and the score of point j of another set.
func (p *pointSet) copyResult(k int, from *pointSet, j int) {
	for i, column := range p.u {
		column[k] = from.u[i][j]
	}
	p.scores[k] = from.scores[j]
}

// allIndices is 0, 1, 2… for a whole batch.
var allIndices = func() (indices [maxBatchSize]int) {
	for k := range indices {
		indices[k] = k
	}
	return indices
}()

// searchScope says which controls a search changes.
type searchScope struct {
	// isGlobal scans the ranges of continuous controls. Otherwise they are improved from where they stand.
	isGlobal bool
	// isScanOnly ends a global search with its scan. isThorough forbids improveContinuation to use that.
	isScanOnly, isThorough bool
	// isOpponentOnly keeps the controller's controls.
	isOpponentOnly bool
}

// stageBuffers is the memory of one depth of the search.
type stageBuffers struct {
	trials   *pointSet
	searches [maxBatchSize]lineSearch
	active   []int
	proposed []float64
	scan     sim.Batch // the signed score of each scanned value
}

// search sets the controls of an option's stages from depth on to the best ones at each point, and its score.
func (w *worker) search(o *option, depth int, p *pointSet, scope searchScope) error {
	if p.len() == 0 {
		return nil
	}
	if depth == len(o.stages) {
		return w.scoreOption(o.event, p)
	}
	s := &o.stages[depth]
	if scope.isOpponentOnly && !s.isOpponent {
		return w.search(o, depth+1, p, scope)
	}
	if depth >= len(w.stages) {
		w.stages = append(w.stages, make([]*stageBuffers, depth+1-len(w.stages))...)
	}
	if w.stages[depth] == nil {
		w.stages[depth] = &stageBuffers{trials: newPointSet(w.Model)}
	}
	q := stageSearch{worker: w, stageBuffers: w.stages[depth], option: o, depth: depth, points: p, scope: scope, sign: 1}
	if s.isOpponent {
		q.sign = -1
	}
	if s.vectors != nil {
		return q.searchList(s)
	}
	return q.searchRange(s)
}

// stageSearch is the search of one stage for a set of points.
type stageSearch struct {
	*worker
	*stageBuffers
	option *option
	depth  int
	points *pointSet
	scope  searchScope
	sign   float64 // turns scores into what this player maximizes
}

// searchList tries every vector of a stage. Ties go to the first.
func (q *stageSearch) searchList(s *stage) error {
	p, trials := q.points, q.trials
	n := p.len()
	perBatch := max(1, q.batchSize/n) // a few points are tried under many vectors at once
	for first := 0; first < len(s.vectors); first += perBatch {
		vectors := s.vectors[first:min(first+perBatch, len(s.vectors))]
		q.active = q.active[:0]
		for range vectors {
			q.active = append(q.active, allIndices[:n]...)
		}
		trials.gather(p, q.active)
		for index, vector := range vectors {
			for j, i := range s.controls {
				for k := range n {
					trials.u[i][index*n+k] = vector[j]
				}
			}
		}
		if err := q.search(q.option, q.depth+1, trials, q.scope); err != nil {
			return err
		}
		for j, k := range q.active {
			if first == 0 && j < n || q.sign*trials.scores[j] > q.sign*p.scores[k] {
				p.copyResult(k, trials, j)
			}
		}
	}
	return nil
}

// searchRange improves a continuous control from its present value. A global search also scans the range, and
// improves the two best local maxima of the scan.
func (q *stageSearch) searchRange(s *stage) error {
	p, i := q.points, s.controls[0]
	c := &q.Model.Controls[i]
	if err := q.search(q.option, q.depth+1, p, q.scope); err != nil {
		return err
	}
	q.active = append(q.active[:0], allIndices[:p.len()]...)
	if q.scope.isGlobal {
		return q.searchGlobally(s)
	}
	for k := range p.len() {
		q.searches[k].begin(c, trial{p.u[i][k], q.sign * p.scores[k]})
	}
	return q.runLineSearches(i)
}

func (q *stageSearch) searchGlobally(s *stage) error {
	p, i := q.points, s.controls[0]
	c := &q.Model.Controls[i]
	scanCount := q.getScanCount(q.option)
	spacing := c.Range.Width() / float64(scanCount-1)
	getValue := func(index int) float64 { return min(c.Range.Lo+spacing*float64(index), c.Range.Hi) }
	guesses := make([]trial, p.len())
	for k := range guesses {
		guesses[k] = trial{p.u[i][k], q.sign * p.scores[k]}
	}
	if err := q.scanRange(i, scanCount, getValue); err != nil || q.scope.isScanOnly {
		return err
	}
	scores := make([]float64, scanCount)
	for rank := range 2 {
		q.active = q.active[:0]
		for k, guess := range guesses {
			peak := findPeak(q.scan.Point(k, scores), rank)
			if peak < 0 {
				continue
			}
			search := &q.searches[k]
			search.begin(c, trial{getValue(peak), scores[peak]})
			for _, neighbor := range [2]int{peak - 1, peak + 1} {
				if neighbor >= 0 && neighbor < len(scores) {
					search.observe(trial{getValue(neighbor), scores[neighbor]})
				}
			}
			if guess.u > search.bounds[0] && guess.u < search.bounds[1] && guess.u != getValue(peak) {
				search.observe(guess)
			}
			q.active = append(q.active, k)
		}
		if err := q.runLineSearches(i); err != nil {
			return err
		}
	}
	return nil
}

// scanRange tries count values of control i at every point, and keeps their signed scores.
func (q *stageSearch) scanRange(i, count int, getValue func(index int) float64) error {
	n := q.points.len()
	if len(q.scan) != count {
		q.scan = sim.NewBatch(count, maxBatchSize)
	}
	for first, perBatch := 0, max(1, q.batchSize/n); first < count; first += perBatch {
		q.active, q.proposed = q.active[:0], q.proposed[:0]
		for index := first; index < min(first+perBatch, count); index++ {
			for k := range n {
				q.active, q.proposed = append(q.active, k), append(q.proposed, getValue(index))
			}
		}
		if err := q.tryProposed(i); err != nil {
			return err
		}
		for j, k := range q.active {
			q.scan[first+j/n][k] = q.sign * q.trials.scores[j]
		}
	}
	return nil
}

// findPeak returns the index of the highest local maximum for the rank 0, of the second for 1, or −1 if there is none.
// The second must be feasible.
func findPeak(scores []float64, rank int) int {
	highest := slices.Index(scores, slices.Max(scores))
	if rank == 0 {
		return highest
	}
	second, level := -1, minFeasibleScore
	for index, score := range scores {
		if index != highest && score > level && math.Abs(score) < -minFeasibleScore && (index == 0 || score > scores[index-1]) && (index == len(scores)-1 || score >= scores[index+1]) {
			second, level = index, score
		}
	}
	return second
}

// runLineSearches steps the line searches of the active points together until all have converged.
func (q *stageSearch) runLineSearches(i int) error {
	for {
		active := q.active
		q.active, q.proposed = q.active[:0], q.proposed[:0]
		for _, k := range active {
			if u, ok := q.searches[k].propose(); ok {
				q.active, q.proposed = append(q.active, k), append(q.proposed, u)
			}
		}
		if len(q.active) == 0 {
			return nil
		}
		if err := q.tryProposed(i); err != nil {
			return err
		}
		for j, k := range q.active {
			q.searches[k].observe(trial{q.proposed[j], q.sign * q.trials.scores[j]})
		}
	}
}

// tryProposed scores the proposed values of control i at the active points, and keeps those that are better.
func (q *stageSearch) tryProposed(i int) error {
	p, trials := q.points, q.trials
	trials.gather(p, q.active)
	for j, u := range q.proposed {
		trials.u[i][j] = q.Model.Controls[i].Project(u)
	}
	if err := q.search(q.option, q.depth+1, trials, q.scope); err != nil {
		return err
	}
	for j, k := range q.active {
		if q.sign*trials.scores[j] > q.sign*p.scores[k] {
			p.copyResult(k, trials, j)
		}
	}
	return nil
}
