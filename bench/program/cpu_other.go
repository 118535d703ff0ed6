//go:build !unix

package program

import "time"

// cpuTime is unknown here, and so is not reported.
func cpuTime() time.Duration { return 0 }
