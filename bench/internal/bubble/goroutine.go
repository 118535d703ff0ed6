package bubble

import (
	"fmt"
	"iter"
	"regexp"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strconv"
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

// self returns the calling goroutine.
func self() Goroutine { return parse(string(debug.Stack())) }

// Peers returns those in the caller's bubble or, if it is in none, all that are in none.
func Peers() []Goroutine { return inBubble(self().bubble) }

// Blockers returns the goroutines that keep virtual time from moving, or none if any can still run.
func Blockers(all []Goroutine) []Goroutine {
	if slices.ContainsFunc(all, func(g Goroutine) bool { return g.Wait == Nothing }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(all), func(g Goroutine) bool { return g.Wait == Virtual })
}

// DialingLine returns the user's line of a goroutine that is opening a connection, or "".
func DialingLine() string {
	for stack := range stacks(withStates) {
		isDialing := strings.Contains(stack, "net/http.(*Transport).roundTrip(") || strings.Contains(stack, "net.(*Dialer).DialContext(")
		if !isDialing {
			continue
		}
		if line := parse(stack).Line; line != "" {
			return line
		}
	}
	return ""
}

// Labelled counts the goroutines that have a profiler's label, which they inherit from those that start them.
func Labelled(key, value string) (count int) {
	label := fmt.Sprintf("%q:%q", key, value)
	for stack := range stacks(withLabels) {
		if m := groupPattern.FindStringSubmatch(stack); m != nil && strings.Contains(m[2], label) {
			size, _ := strconv.Atoi(m[1]) // the pattern matches only digits
			count += size
		}
	}
	return count
}

// The forms of a dump. The first groups the goroutines that are alike.
const withLabels, withStates = 1, 2

func stacks(form int) iter.Seq[string] {
	var dump strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&dump, form) // a Builder does not fail
	return strings.SplitSeq(dump.String(), "\n\n")
}

func inBubble(id string) []Goroutine {
	var goroutines []Goroutine
	for stack := range stacks(withStates) {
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
	// A group begins with "3 @ 0x47 0x48", and then "# labels: {...}".
	groupPattern = regexp.MustCompile(`(?m)^(\d+) @.*\n# labels: (.*)`)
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
