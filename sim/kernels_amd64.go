//go:build !purego

package sim

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 {
		computeTrialPoints = computeTrialPointsAVX2
		combineStages = combineStagesAVX2
		measureSeparation = measureSeparationAVX2
		estimateStepError = estimateStepErrorAVX2
	}
}

func computeTrialPointsAVX2(out, x, slope, size []float64, fraction float64, f *axisLimits)
func combineStagesAVX2(a *axisStep)
func measureSeparationAVX2(gap, lo, hi []float64, sideLo, sideHi float64)
func estimateStepErrorAVX2(p *payoffStep)
