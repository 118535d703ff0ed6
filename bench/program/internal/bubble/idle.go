package bubble

import "runtime/metrics"

// Idle reports whether no goroutine but the caller is running, or ready to. Virtual time never
// waits, so a bubble that is not over is then waiting for something real.
//
// Unlike a comparison of wall and CPU time, that is not misled by a busy machine.
func Idle() bool {
	counts := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(counts)
	return counts[0].Value.Uint64()+counts[1].Value.Uint64() <= 1
}
