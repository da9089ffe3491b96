package par

import "sync"

// Progress counts the finished items of a parallel loop. It is safe to use concurrently.
type Progress struct {
	mutex            sync.Mutex
	doneCount, total int
	report           func(fraction float64)
}

// NewProgress returns a counter of total items that calls report, unless it is nil, with the fraction that is finished.
// Calls do not overlap, and the fraction never decreases.
func NewProgress(total int, report func(fraction float64)) *Progress {
	return &Progress{total: total, report: report}
}

// Add counts more finished items.
func (p *Progress) Add(count int) {
	if p.report == nil || count == 0 {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.doneCount += count
	p.report(float64(p.doneCount) / float64(p.total))
}
