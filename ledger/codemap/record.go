package codemap

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A record is an [Index] with its paths as the tree spells them, and only the files that count.
type record struct {
	// hashes has more than one for a file only if the index spells its path in several ways.
	hashes map[string][]string
	// astray has the paths that cannot be in any tree: they are absolute, or start with "..".
	astray  []string
	ignored int
	root    string // empty, or ends in a slash
	whole   bool
}

func newRecord(index Index, scope Scope) *record {
	r := &record{hashes: map[string][]string{}, whole: index.Whole}
	if root := cleanPath(index.Root); root != "." {
		r.root = strings.TrimSuffix(root, "/") + "/"
	}
	for spelling, hash := range index.Files {
		name, inRoot := strings.CutPrefix(cleanPath(unquoted(spelling)), r.root)
		switch {
		case !inRoot:
			r.ignored++
		case isAstray(name) && scope.Language(name) != "":
			r.astray = append(r.astray, name)
		case isAstray(name) || !scope.counts(name):
			r.ignored++
		default:
			r.hashes[name] = append(r.hashes[name], hash)
		}
	}
	slices.Sort(r.astray)
	return r
}

func (r *record) size() int { return len(r.hashes) + len(r.astray) }

// unquoted undoes git's quoting of a path with unusual characters, which is C's and so Go's.
func unquoted(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

func cleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// isAstray takes a clean path. A name that is not UTF-8 can still be in the tree.
func isAstray(name string) bool {
	hasDrive := len(name) > 2 && name[1:3] == ":/"
	return hasDrive || !fs.ValidPath(strings.ToValidUTF8(name, "?"))
}
