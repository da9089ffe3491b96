package cexport

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
)

// Coarsen returns a controller whose [Controller.EstimateBytes] is at most size: c itself if it fits, and otherwise that of a
// solution that solve returns for a smaller vertex budget. Solving again places the vertices better than merging cells would.
func (c *Controller) Coarsen(ctx context.Context, size uint64, solve func(vertexCount int) (*control.Solution, error)) (*Controller, error) {
	codeBytes := uint64(c.estimateCodeBytes())
	if size <= codeBytes {
		return nil, fmt.Errorf("the size is %s, expected more than the %s that are reserved for the code", humanize.Bytes(size), humanize.Bytes(codeBytes))
	}
	if uint64(c.EstimateBytes()) <= size {
		return c, nil
	}
	// The bytes are not quite proportional to the vertices, since fewer have shorter indices, so the first fit may be far too small.
	const safetyFactor, minUsedFraction, maxFitCount = 0.98, 0.85, 2
	var best *Controller
	for vertexCount, fitCount := c.Solution.Status.Vertices, 0; ; {
		usedFraction := float64(c.CountArrayBytes()) / float64(size-codeBytes)
		if usedFraction <= 1 {
			best, fitCount = c, fitCount+1
		}
		if best != nil && (usedFraction >= minUsedFraction || fitCount == maxFitCount) {
			return best, nil
		}
		vertexCount = max(int(safetyFactor/usedFraction*float64(min(vertexCount, c.Solution.Status.Vertices))), 1)
		s, err := solve(vertexCount)
		if err != nil {
			return nil, fmt.Errorf("to fit into %s, the controller can have %d vertices: %w", humanize.Bytes(size), vertexCount, err)
		}
		if c, err = New(ctx, s, c.Prefix); err != nil {
			return nil, err
		}
		if vertexCount == 1 && uint64(c.EstimateBytes()) > size {
			return nil, fmt.Errorf("no mesh fits into %s", humanize.Bytes(size))
		}
	}
}
