package wire

import (
	"math"
	"slices"
	"strconv"

	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
)

// maxCount is far above any real call. It keeps sums and products of counts from
// overflowing, and one wild figure from saturating a ledger.
const maxCount = 1_000_000_000

// parseCount returns 0 and false for what cannot be a count. Null counts as 0.
func parseCount(v value) (count int64, ok bool) {
	if v.Kind == jsonscan.Null {
		return 0, true
	}
	number, err := strconv.ParseFloat(string(v.Text), 64) // some gateways write 12.0 or "12"
	if err == nil && number >= 0 && number <= maxCount {
		return int64(math.Ceil(number)), true
	}
	return 0, false
}

// isWord reports whether v is a string that is neither empty nor too long to keep.
func isWord(v value) bool {
	return v.Kind == jsonscan.String && v.Size > 0 && v.Size <= jsonscan.MaxText
}

// setName allocates only for a new name, since a stream repeats its model in each event.
func setName(name *string, v value) {
	if isWord(v) && !v.Is(*name) {
		*name = string(v.Text)
	}
}

// isPresent passes over null and empty values, with which SDKs say that something is not used.
// For a list, it is true of the elements and not of the list.
func isPresent(v value) bool {
	return v.Kind == jsonscan.Object || v.Kind == jsonscan.String && v.Size > 0
}

// isAny reports whether v's text is one of words.
func isAny(v value, words ...string) bool { return slices.ContainsFunc(words, v.Is) }

// startsWithAny reports whether v's text begins with one of prefixes.
func startsWithAny(v value, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return len(v.Text) >= len(prefix) && string(v.Text[:len(prefix)]) == prefix
	})
}
