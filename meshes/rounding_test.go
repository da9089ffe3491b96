package meshes

import "testing"

// With fused multiply-add, these coordinates differ in the last bit or miss 0.
func TestCoordinatesAreTheSameOnEveryProcessor(t *testing.T) {
	axes := []Axis{{Lo: -0.3, Hi: 0.1, RootCount: 4}, {Lo: -0.7, Hi: 0.7, RootCount: 8}}
	tree, err := NewGrid(axes)
	if err != nil {
		t.Fatal(err)
	}
	for axis, a := range axes {
		for step := range a.RootCount + 1 {
			fraction := float64(step) / float64(a.RootCount)
			expected := float64(a.Lo*(1-fraction)) + float64(a.Hi*fraction)
			cloud, _ := NewCloud([]Axis{a}, []float32{float32(fraction)})
			inTree, inCloud := tree.coordinate(axis, uint32(step)<<tree.maxLevel[axis]), cloud.coordinate(0, 0)
			if inTree != expected || inCloud != expected {
				t.Errorf("axis %d, step %d: tree has %v and cloud has %v, expected %v", axis, step, inTree, inCloud, expected)
			}
		}
	}
}
