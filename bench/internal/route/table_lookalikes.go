package route

import (
	"slices"
	"strings"
)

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
