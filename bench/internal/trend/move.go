package trend

import "math"

// A Move is a figure at two times.
type Move struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Change is a fraction of Before, and nil if that is 0.
	Change *float64 `json:"change"`
}

func newMove(before, after float64) Move {
	m := Move{Before: before, After: after}
	if change := (after - before) / math.Abs(before); !math.IsInf(change, 0) && !math.IsNaN(change) {
		m.Change = &change
	}
	return m
}

// Rose reports whether the figure went up.
func (m Move) Rose() bool { return m.After > m.Before }

// size is the change without its sign. A move from 0 is larger than any other.
func (m Move) size() float64 {
	switch {
	case m.Change != nil:
		return math.Abs(*m.Change)
	case m.After == m.Before:
		return 0
	}
	return math.Inf(1)
}

// exceeds allows for rounding, by which 100 to 103 could be more than 3%.
func (m Move) exceeds(threshold float64) bool { return m.size() > threshold*(1+1e-9) }
