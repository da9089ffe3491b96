// Package seeded makes the property tests that import it repeatable. -rapid.seed=N tries other cases.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // it defines the flags
)

func init() {
	flag.Set("rapid.seed", "1")
	flag.Set("rapid.nofailfile", "true")
}
