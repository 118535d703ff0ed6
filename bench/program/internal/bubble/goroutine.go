package bubble

import (
	"regexp"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
)

// A Goroutine is one at a moment.
type Goroutine struct {
	Wait Wait
	// Line is its innermost line in the user's own code, with the function. If it has none, that is
	// where the user's code started it, or else "".
	Line string
	// Origin is the same for a library's code. It is "" for the goroutines of the harness.
	Origin string

	bubble string // "" outside one
}

// A Wait is what a goroutine waits for.
type Wait int

// The first three keep virtual time from moving. They are in the order in which they are likely
// to be the cause: a real socket, for one, brings goroutines along that wait on channels.
const (
	Lock    Wait = iota
	Socket       // or a pipe
	Outside      // a channel or the like that was made outside the bubble
	Virtual      // something that only the bubble can end
	Nothing      // it can run
)

// Self returns the calling goroutine.
func Self() Goroutine { return parse(string(debug.Stack())) }

// Peers returns those in the caller's bubble or, if it is in none, all that are in none.
func Peers() []Goroutine { return inBubble(Self().bubble) }

// Blockers returns the goroutines that keep virtual time from moving, or none if any can still run.
func Blockers(all []Goroutine) []Goroutine {
	if slices.ContainsFunc(all, func(g Goroutine) bool { return g.Wait == Nothing }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(all), func(g Goroutine) bool { return g.Wait == Virtual })
}

func inBubble(id string) []Goroutine {
	var dump strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&dump, 2) // a Builder does not fail
	var goroutines []Goroutine
	for stack := range strings.SplitSeq(dump.String(), "\n\n") {
		if g := parse(stack); g.bubble == id {
			goroutines = append(goroutines, g)
		}
	}
	return goroutines
}

var (
	// A header reads "goroutine 7 [chan receive (durable), 2 minutes, synctest bubble 1]:".
	statePattern  = regexp.MustCompile(`\[([^,\]]*)`)
	bubblePattern = regexp.MustCompile(`, synctest bubble (\d+)`)
)

func parse(stack string) Goroutine {
	header, frames, _ := strings.Cut(stack, "\n")
	g := Goroutine{Wait: Nothing}
	if state := statePattern.FindStringSubmatch(header); state != nil {
		g.Wait = waitOf(state[1])
	}
	if id := bubblePattern.FindStringSubmatch(header); id != nil {
		g.bubble = id[1]
	}
	g.Line, g.Origin = locate(parseFrames(frames))
	return g
}

func waitOf(state string) Wait {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(state, prefix) }
	switch {
	case strings.Contains(state, "(durable)"):
		return Virtual
	case slices.ContainsFunc([]string{"sync.Mutex", "sync.RWMutex"}, hasPrefix):
		return Lock
	case hasPrefix("IO wait"):
		return Socket
	case slices.ContainsFunc([]string{"chan ", "select", "sync."}, hasPrefix):
		return Outside
	}
	return Nothing // running, in a system call, or helping the collector
}
