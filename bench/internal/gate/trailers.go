package gate

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
)

// AcceptKey starts the trailer that accepts an intended change.
const AcceptKey = "Flowbench-Accept"

// A trailer is looked for on every line, as a squash leaves one in the middle of a message.
var trailer = regexp.MustCompile(`(?im)^flowbench-(accept|rename) *:(.*)$`)

// Trailers are what the commits of a change say about it.
type Trailers struct {
	Accepted []verdict.Acceptance
	Renames  []Rename
	// Faults describe those that could not be read. A commit is hard to correct, so they are no error.
	Faults []string
}

// ReadTrailers takes the commits in their order.
func ReadTrailers(commits []checkout.Commit) Trailers {
	var t Trailers
	for _, commit := range commits {
		id := fmt.Sprintf("%.8s", commit.ID)
		for _, m := range trailer.FindAllStringSubmatch(commit.Message, -1) {
			value, _, _ := strings.Cut(m[2], " # ") // a reason may follow
			words := strings.Fields(value)
			accepts := strings.EqualFold(m[1], "accept")
			switch {
			case accepts && len(words) == 1:
				t.Accepted = append(t.Accepted, verdict.Acceptance{Benchmark: words[0], Commit: id})
			case accepts && len(words) == 2:
				t.Accepted = append(t.Accepted, verdict.Acceptance{Benchmark: words[0], Unit: words[1], Commit: id})
			case !accepts && len(words) == 3 && words[1] == "->":
				t.Renames = append(t.Renames, Rename{From: fullName(words[0]), To: fullName(words[2])})
			default:
				t.Faults = append(t.Faults, fmt.Sprintf(`Commit %s has "%s", which is ignored. `+
					`Write "%s: BENCHMARK", perhaps with a unit, or "Flowbench-Rename: OLD -> NEW".`,
					id, strings.TrimSpace(m[0]), AcceptKey))
			}
		}
	}
	return t
}

// fullName takes a name with or without its package, and with or without "Benchmark".
func fullName(name string) string {
	if _, rest, hasPackage := strings.Cut(name, ".Benchmark"); hasPackage {
		name = rest
	}
	return "Benchmark" + strings.TrimPrefix(name, "Benchmark")
}
