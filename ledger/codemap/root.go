package codemap

import (
	"fmt"
	"maps"
	"slices"
)

// otherRoot returns the fix if the paths that were not found start at another folder than the
// tree does, and else "". To be believed, one folder must account for most of them or most of the
// tree, and for more than were found: a name such as main.go is in many folders by chance.
func otherRoot(lost []string, found int, l *listing, root string) string {
	needed := max(found, min(len(lost), len(l.languages))/2) + 1
	if len(lost) < needed {
		return ""
	}
	isLost := map[string]bool{}
	for _, name := range lost {
		isLost[name] = true
	}
	above, aboveCount := commonestFolder(lost, l.has)
	below, belowCount := commonestFolder(slices.Collect(maps.Keys(l.languages)), func(rest string) bool { return isLost[rest] })
	switch {
	case max(aboveCount, belowCount) < needed:
		return ""
	case aboveCount >= belowCount:
		return fmt.Sprintf("the index's paths seem to start above the tree; set Index.Root to %q", cleanPath(root+above))
	}
	return fmt.Sprintf("the index seems to be of the folder %q; pass that folder as the tree", cleanPath(below))
}

// commonestFolder cuts each path in two at every slash. It returns the first part that most often
// leaves a rest that matches, and how often.
func commonestFolder(paths []string, matches func(rest string) bool) (folder string, count int) {
	counts := map[string]int{}
	for _, name := range paths {
		for i := range len(name) {
			if name[i] == '/' && matches(name[i+1:]) {
				counts[name[:i+1]]++
			}
		}
	}
	for _, candidate := range slices.Sorted(maps.Keys(counts)) {
		if counts[candidate] > count {
			folder = candidate
			count = counts[candidate]
		}
	}
	return folder, count
}
