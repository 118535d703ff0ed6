package flowcore

// A Strategy decides which queued packet starts next, and whether one may.
// The zero value is FIFO.
type Strategy struct {
	newestFirst bool
	limit       int // on attempts in flight; 0 means none
}

// FIFO starts the oldest packet first.
func FIFO() Strategy { return Strategy{} }

// LIFO starts the newest packet first.
func LIFO() Strategy { return Strategy{newestFirst: true} }

// MaxInFlight limits inner to n attempts at once. Zero or less adds no limit.
func MaxInFlight(n int, inner Strategy) Strategy {
	if n > 0 && (inner.limit == 0 || n < inner.limit) {
		inner.limit = n
	}
	return inner
}
