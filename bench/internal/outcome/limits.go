package outcome

import "time"

// Limits are those on a run of a user's program, in its own time. They are the same for a Go function and for a command.
type Limits struct {
	Silence time.Duration // how long a workflow may wait with no call
	Stall   time.Duration // how long calls may go on while no workflow arrives or ends
	// LateCalls is how long calls may keep coming after the last workflow, from the first of them.
	LateCalls time.Duration
}

// LongestQuiet with no call ends a run in virtual time. It is long enough for a daily job.
const LongestQuiet = 25 * time.Hour

// LimitsOn returns those of virtual time, or the shorter ones of a clock that is really waited for.
func LimitsOn(realTime bool) Limits {
	if realTime {
		return Limits{Silence: 5 * time.Minute, Stall: 10 * time.Minute, LateCalls: 24 * time.Second}
	}
	return Limits{Silence: 24 * time.Hour, Stall: 7 * 24 * time.Hour, LateCalls: time.Hour}
}
