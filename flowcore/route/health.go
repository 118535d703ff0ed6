package route

import "time"

// A health follows a model's outages, whatever the class of task.
type health struct {
	outages   int // in a row
	restUntil time.Time
}

// The rest after a second outage in a row, which doubles with each further one.
const (
	firstRest   = time.Second
	longestRest = time.Minute
)

func (h *health) resting(now time.Time) bool { return now.Before(h.restUntil) }

// failed takes in an outage. Those of the tries that were under way together count once.
func (h *health) failed(now time.Time) {
	if h.resting(now) {
		return
	}
	h.outages++
	if h.outages > 1 {
		const mostDoublings = 10
		h.restUntil = now.Add(min(firstRest<<min(h.outages-2, mostDoublings), longestRest))
	}
}
