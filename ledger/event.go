package ledger

import "fmt"

// An Event is one step of an attempt through a scheduler. A started attempt
// has Push, Pull, Async, Pop and then one of Complete, Error and Cancel. One
// that never starts has Push and Cancel.
type Event uint8

// The events, in the order that an attempt has them.
const (
	Push     Event = iota // joined the queue
	Pull                  // left the queue for a slot
	Async                 // handed to the driver
	Pop                   // gave its slot back
	Complete              // succeeded
	Error                 // failed or timed out
	Cancel                // was given up
)

var eventNames = [...]string{"push", "pull", "async", "pop", "complete", "error", "cancel"}

func (e Event) String() string {
	if int(e) < len(eventNames) {
		return eventNames[e]
	}
	return fmt.Sprintf("event(%d)", uint8(e))
}

// Events counts each kind of [Event].
type Events struct {
	Push     int64 `json:"push"`
	Pull     int64 `json:"pull"`
	Async    int64 `json:"async"`
	Pop      int64 `json:"pop"`
	Complete int64 `json:"complete"`
	Error    int64 `json:"error"`
	Cancel   int64 `json:"cancel"`
}

// Total returns the number of events of all kinds.
func (e Events) Total() int64 {
	return e.Push + e.Pull + e.Async + e.Pop + e.Complete + e.Error + e.Cancel
}

// eventCounts is Events in a form that an Event can index.
type eventCounts [len(eventNames)]int64

func (c *eventCounts) byName() Events {
	return Events{
		Push:     c[Push],
		Pull:     c[Pull],
		Async:    c[Async],
		Pop:      c[Pop],
		Complete: c[Complete],
		Error:    c[Error],
		Cancel:   c[Cancel],
	}
}

func (e Events) counts() eventCounts {
	return eventCounts{
		Push:     e.Push,
		Pull:     e.Pull,
		Async:    e.Async,
		Pop:      e.Pop,
		Complete: e.Complete,
		Error:    e.Error,
		Cancel:   e.Cancel,
	}
}
