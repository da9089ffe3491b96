package sim

// TrajectoryBatch holds trajectories that are integrated together, each with its own control and elapsed time.
type TrajectoryBatch struct {
	X, U     Batch
	Time     []float64 // elapsed
	Discount []float64 // the discount e^(−β Time); 0 once the trajectory has ended
	Return   []float64 // the discounted payoff so far, terminal payoff included, signed for maximization; −Inf if infeasible
	Status   []Status
	// Rate is close to dx/dt at X, after a step of [Integrator.Advance] or [Integrator.EvaluateDerivatives].
	Rate Batch

	columns Batch // all of the above but Status
}

// Status says whether and where a trajectory has terminated.
type Status int32

// A trajectory that terminated in region r has the status InRegion + r. The regions are followed by a status
// per event that is about to fire, which only the integrator sees, and by one per event that has stopped the run.
const (
	Active Status = iota
	AtExit
	AtHorizon
	AtConstraint
	InRegion
)

// GetOutcome returns the outcome of a status, and the name of its region or event.
func (m *Model) GetOutcome(status Status) (Outcome, string) {
	switch status {
	case Active:
		return Running, ""
	case AtExit:
		return Exited, ""
	case AtHorizon:
		return Horizon, ""
	case AtConstraint:
		return Infeasible, ""
	}
	if m.getTriggeredEvent(status) != noEvent {
		return Running, ""
	}
	if first := m.getStopStatus(0); status >= first {
		return Stopped, m.Events[status-first].Name
	}
	r := m.Regions[status-InRegion]
	return r.Outcome, r.Name
}

func (m *Model) getTriggerStatus(event int) Status { return InRegion + Status(len(m.Regions)+event) }

func (m *Model) getStopStatus(event int) Status { return m.getTriggerStatus(len(m.Events) + event) }

// getTriggeredEvent returns the event that a status is about to fire, or noEvent.
func (m *Model) getTriggeredEvent(status Status) int {
	if event := int(status - m.getTriggerStatus(0)); event >= 0 && event < len(m.Events) {
		return event
	}
	return noEvent
}

// NewTrajectoryBatch returns n trajectories, which is also the capacity. Set X and U, then call Restart.
func (m *Model) NewTrajectoryBatch(n int) *TrajectoryBatch {
	d := m.Dim()
	c := len(m.Controls)
	b := &TrajectoryBatch{columns: newColumns(2*d+c+3, n), Status: make([]Status, n)}
	b.X = b.columns[3 : 3+d]
	b.U = b.columns[3+d : 3+d+c]
	b.Rate = b.columns[3+d+c:]
	b.Resize(n)
	return b
}

// Len is the number of trajectories.
func (b *TrajectoryBatch) Len() int { return len(b.Status) }

// Resize changes the number of trajectories.
func (b *TrajectoryBatch) Resize(n int) {
	b.columns.Resize(n)
	b.Time = b.columns[0]
	b.Discount = b.columns[1]
	b.Return = b.columns[2]
	b.Status = b.Status[:n]
}

// Restart makes every trajectory active, with zero time and return.
func (b *TrajectoryBatch) Restart() {
	clear(b.Time)
	clear(b.Return)
	clear(b.Status)
	for k := range b.Discount {
		b.Discount[k] = 1
	}
}

// Gather makes b a copy of the indexed trajectories of from, which may be b itself if the indices increase.
func (b *TrajectoryBatch) Gather(from *TrajectoryBatch, indices []int32) {
	for i, source := range from.columns {
		column := b.columns[i][:len(indices)]
		for k, index := range indices {
			column[k] = source[index]
		}
	}
	ends := b.Status[:len(indices)]
	for k, index := range indices {
		ends[k] = from.Status[index]
	}
	b.Resize(len(indices))
}

// CopyTrajectory overwrites trajectory k with trajectory j of from.
func (b *TrajectoryBatch) CopyTrajectory(k int, from *TrajectoryBatch, j int) {
	for i, column := range b.columns {
		column[k] = from.columns[i][j]
	}
	b.Status[k] = from.Status[j]
}

// CopyBatch overwrites consecutive trajectories, starting at k, with all the trajectories of from.
func (b *TrajectoryBatch) CopyBatch(k int, from *TrajectoryBatch) {
	for i, column := range b.columns {
		copy(column[k:], from.columns[i])
	}
	copy(b.Status[k:], from.Status)
}
