// Package legs splits the runners' long waits as flowcore splits its own, so that the
// kernel's slack, of up to 0.5% of a wait, is nobody's overhead.
package legs

import (
	"context"
	"time"
)

// First returns how much of a wait to ask for. That is all of a short or a negative one.
func First(wait time.Duration) time.Duration {
	if wait > 10*time.Millisecond {
		wait -= wait / 128
	}
	return wait
}

// Sleep waits for d, and reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	start := time.Now()
	for rest := d; rest > 0; rest = d - time.Since(start) {
		select {
		case <-time.After(First(rest)):
		case <-ctx.Done():
			return false
		}
	}
	return true
}
