package outcomes

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Suggest returns the fix for an unknown name: the known one that is most like it, or else a list.
func Suggest(name string, known []string) string {
	nearest := ""
	highest := 0.4 // names that share less than this are different names
	for _, candidate := range known {
		score := likeness(name, candidate)
		if score > highest {
			nearest = candidate
			highest = score
		}
	}
	if nearest == "" {
		return oneOf(known)
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}

func oneOf(names []string) string {
	const most = 24
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, "...")
	}
	return "use one of " + strings.Join(quoted, ", ")
}

// likeness is the share of neighbouring letters that two names have in common (Dice's coefficient).
// Unlike a count of edits, it finds a model whose long name was typed only in part.
func likeness(a, b string) float64 {
	inA := letterPairs(a)
	inB := letterPairs(b)
	shared := 0
	for pair := range inA {
		if inB[pair] {
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(inA)+len(inB))
}

func letterPairs(name string) map[[2]rune]bool {
	pairs := map[[2]rune]bool{}
	previous := ' '
	for _, letter := range strings.ToLower(name) + " " {
		pairs[[2]rune{previous, letter}] = true
		previous = letter
	}
	return pairs
}

// Lookalikes returns the groups of names that differ only in letter case or spacing.
func Lookalikes(names []string) (groups [][]string) {
	places := map[string]int{}
	for _, name := range names {
		plain := strings.ToLower(strings.Join(strings.Fields(name), ""))
		if _, seen := places[plain]; !seen {
			places[plain] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[plain]] = append(groups[places[plain]], name)
	}
	return slices.DeleteFunc(groups, func(group []string) bool { return len(group) == 1 })
}
