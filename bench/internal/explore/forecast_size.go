package explore

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger/input"
)

// smaller reports whether a's settings are below b's. The first axis on which they differ in
// size decides. Values that have no size, such as the names of models, are passed over.
func smaller(a, b *Row) bool {
	for i := range a.Varied {
		sizeA, hasA := sizeOf(a.Varied[i])
		sizeB, hasB := sizeOf(b.Varied[i])
		if hasA && hasB && sizeA != sizeB {
			return sizeA < sizeB
		}
	}
	return false
}

var (
	// unbounded lists the keys for which 0, or no value, means no limit or never.
	unbounded = []string{"limit", "deadline", "budget", "capacity", "rpm", "tpm", "open", "timeout", "hedge"}
	// naming lists those whose value is a name, even if it looks like a number.
	naming = []string{"model", "agent", "workflow"}

	numberMarks = strings.NewReplacer("$", "", ",", "", "_", "", `"`, "", "'", "")
)

// sizeOf reads a setting as a number, a share, a duration or a rate.
func sizeOf(s fixtures.Setting) (size float64, ok bool) {
	path := canonical(s.Path)
	key := path[strings.LastIndexByte(path, '.')+1:]
	if slices.Contains(naming, key) {
		return 0, false
	}
	size, ok = quantity(s.Value)
	if ok && size == 0 && slices.Contains(unbounded, key) {
		return math.Inf(1), true
	}
	return size, ok
}

func quantity(text string) (float64, bool) {
	if strings.EqualFold(text, "none") {
		return 0, true
	}
	if n, err := strconv.ParseFloat(numberMarks.Replace(text), 64); err == nil {
		return n, true
	}
	if share, err := input.Parse("share", text, input.Field.Share); err == nil {
		return share, true
	}
	if d, ok := parseDuration(text); ok {
		return float64(d), true
	}
	if s, ok := readAs("arrivals.rate", text); ok {
		return s.Arrivals.PerMinute, true
	}
	return 0, false
}

func parseDuration(text string) (time.Duration, bool) {
	d, err := input.ParseDuration(text)
	return d, err == nil
}

// readAs has a blank scenario read the text as one of its keys, so that a flag takes every
// spelling that a file does.
func readAs(path, text string) (*fixtures.Scenario, bool) {
	blank := fixtures.Scenario{
		Name:     "blank",
		Arrivals: &fixtures.Arrivals{PerMinute: 1, Count: 1},
		Tasks:    []fixtures.Task{{Name: "task"}},
	}
	s, err := blank.With(fixtures.Setting{Path: path, Value: text})
	return s, err == nil
}
