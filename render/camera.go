package render

import (
	"cmp"
	"fmt"
	"math"

	"bellmesh/internal/vec"
)

// Camera is the direction from which a [Surface] is seen. The zero value selects [DefaultCamera].
type Camera struct {
	// Azimuth is in degrees, counterclockwise from above. At 0, x increases to the right and y away from the viewer.
	Azimuth float64
	// Elevation is in degrees above the base plane.
	Elevation float64
}

// DefaultCamera looks from above the corner where both states are minimal.
var DefaultCamera = Camera{Azimuth: -36, Elevation: 30}

// The range of a camera's elevation, in which every axis has a visible length.
const minElevation, maxElevation = 5, 85

// Validate returns an error if the angles are out of range.
func (c Camera) Validate() error {
	if c != (Camera{}) && !(vec.IsFinite(c.Azimuth) && c.Elevation >= minElevation && c.Elevation <= maxElevation) {
		return fmt.Errorf("the viewing angles are %g,%g, expected a finite azimuth and an elevation from %d to %d degrees", c.Azimuth, c.Elevation, minElevation, maxElevation)
	}
	return nil
}

// Rotate returns the camera moved by the given angles, with its azimuth in [−180, 180] and its elevation in range.
func (c Camera) Rotate(azimuth, elevation float64) Camera {
	c = cmp.Or(c, DefaultCamera)
	return Camera{math.Remainder(c.Azimuth+azimuth, 360), min(max(c.Elevation+elevation, minElevation), maxElevation)}
}

// splitAzimuth returns the number of clockwise quarter turns from the default's nearest corner of the base plane to
// the camera's, and the angle in radians between the screen and the edge that runs right from that corner.
func (c Camera) splitAzimuth() (quarterTurns int, angle float64) {
	const minAngle = 1e-6 // keeps both edges' projected widths positive
	turns := math.Mod(-c.Azimuth, 360)/90 + 4
	angle = (turns - math.Floor(turns)) * math.Pi / 2
	return int(turns) % 4, min(max(angle, minAngle), math.Pi/2-minAngle)
}

// computeDepthRatio returns the projected depth of the base plane over the projected height of the unit cube.
func (c Camera) computeDepthRatio() float64 {
	_, angle := c.splitAzimuth()
	return (math.Cos(angle) + math.Sin(angle)) * math.Tan(c.Elevation*math.Pi/180)
}
