// Package legs splits a long wait, so that it ends on time.
//
// Linux may end a wait in select, poll or epoll late by 0.1% of its length, and by 0.5% under
// nice. Go's timers wait there too. So a long wait stops short by more than that, and goes on
// with what is left.
package legs

import "time"

// shortWait is the longest whose 0.5% is within the 50 µs that Linux allows itself on any wait.
const shortWait = 10 * time.Millisecond

// First returns how much of a wait to ask for.
func First(wait time.Duration) time.Duration {
	if wait <= shortWait {
		return wait
	}
	return wait - wait/128
}
