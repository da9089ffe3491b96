package control

import (
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestAvailableMemoryIsLowestKnownLimit(t *testing.T) {
	unlimited := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	const machine = 8 << 30
	for expected, container := range map[uint64]memlimit.Provider{200 << 20: memlimit.Limit(200 << 20), machine: unlimited} {
		if actual := getAvailableMemory(container, memlimit.Limit(machine)); actual != expected {
			t.Errorf("available memory is %d, expected %d", actual, expected)
		}
	}
}
