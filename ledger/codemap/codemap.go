// Package codemap says how complete and how fresh an agent's index of the code is, as labels
// for the ledger. With them a failure can be put down to the index, and not to the model.
//
// It builds no index. [Check] takes the paths and hashes that your indexer recorded, and
// compares them with the tree as it is now. Coverage follows from the paths alone, and
// freshness from the files that the index has, so each can vary without the other.
package codemap

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
)

// An Index is the record of the files that an index was built from.
type Index struct {
	// Files has each file's hash, by its path. A path may start with "./", have backslashes, or be
	// in quotes as git prints it. Letter case matters.
	//
	// A hash is SHA-256, SHA-1, MD5 or a git blob id, in hex of either case. It may start with
	// "sha256:", "sha1:", "md5:" or "git:". A file with any other hash, or none, is not checked.
	// Other algorithms have the same lengths, so a hash with no prefix shows a change only if another of
	// its length matches a file that is not empty. A file with CRLF also matches its hash with LF.
	Files map[string]string
	// Root is what those paths call the top of the tree, such as "/src/app" or "services/api".
	// Files outside it are ignored. It is empty if the paths start at the top. If most files would be
	// found from another folder, both labels are "unknown", and a warning names that folder.
	Root string
	// Whole says that the index had every file that counts. A file that it lacks is then new,
	// and makes it Behind. Otherwise such a file only lowers the coverage.
	Whole bool
}

// Check compares an index with a tree. It looks only at the files in scope, on both sides.
//
// The files that the index should have are those that git lists: tracked, or new and not ignored.
// For a folder on disk Check runs "git ls-files". Failing that, it reads the tree's ignore files.
// An ignored file that the index has is still checked for freshness. A submodule counts, by its
// own list, only if the index has a file in it.
//
// It hashes only the files that the index has, as streams, and only if they are regular files: it
// follows no symbolic link, and opens no pipe or device. If others may change the tree
// meanwhile, pass the FS of an [os.Root], which no new link can lead out of.
//
// It fails only if ctx ends, or the top of the tree cannot be listed. All other trouble is in
// the report's Warnings. With an error the report is empty, and its labels are "unknown".
func Check(ctx context.Context, index Index, tree fs.FS, scope Scope) (Report, error) {
	if tree == nil {
		return Report{}, errors.New("codemap: the tree is nil; pass one such as os.DirFS(dir)")
	}
	scope = scope.withDefaults()
	recorded := newRecord(index, scope)
	listed, err := list(ctx, tree, scope, recorded)
	if err != nil {
		return Report{}, fmt.Errorf("codemap: the top of the tree cannot be listed: %w; check its folder", err)
	}
	c := comparison{
		listing:   listed,
		record:    recorded,
		hasher:    &hasher{tree: tree, reader: bufio.NewReaderSize(nil, 64<<10)},
		confirmed: map[int]bool{},
		reasons:   map[string][]string{},
	}
	for _, name := range slices.Sorted(maps.Keys(c.record.hashes)) {
		c.compare(ctx, name)
		if ctx.Err() != nil {
			return Report{}, fmt.Errorf("codemap: reading the tree: %w", ctx.Err())
		}
	}
	return c.finish(), nil
}

// Freshness says whether the files that an index has are still as it saw them.
//
// Hashes have no order, so none of these says which side is the newer, or by how much.
type Freshness uint8

// If several apply, Diverged goes before Behind, and Behind before Unknown: one file that is
// known to differ settles that the index is not current.
const (
	// Unknown means that nothing is known to differ, but not all could be checked. It is also
	// the freshness of an empty index, and of one that seems to be of another tree.
	Unknown Freshness = iota
	// Current means that every indexed file was checked, and is as it was.
	Current
	// Behind means that an indexed file has changed, or that a Whole index lacks a file.
	Behind
	// Diverged means that the index has a file that the tree lacks, as after a deletion, a
	// rename or a change of branch. It can lead an agent to code that is not there.
	Diverged
)

const unknown = "unknown"

func (f Freshness) String() string {
	switch f {
	case Current:
		return "current"
	case Behind:
		return "behind"
	case Diverged:
		return "diverged"
	}
	return unknown
}

// MarshalText returns the name that the labels have.
func (f Freshness) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// Coverage counts the tree's files, and those of them that the index has, changed or not.
type Coverage struct {
	Indexed int `json:"indexed"`
	Files   int `json:"files"`
	// Doubtful is set if the counts may mislead: a folder could not be listed, or the index
	// seems to be of another tree.
	Doubtful bool `json:"doubtful,omitempty"`
}

// String returns the bucket that the labels have: "none", "low" (under half of the files),
// "partial" (under 90%), "high" or "full". It is "unknown" if the counts are doubtful, or there
// are no files.
func (c Coverage) String() string {
	switch {
	case c.Doubtful || c.Files == 0:
		return unknown
	case c.Indexed == 0:
		return "none"
	case c.Indexed == c.Files:
		return "full"
	case 2*c.Indexed < c.Files:
		return "low"
	case 10*c.Indexed < 9*c.Files:
		return "partial"
	}
	return "high"
}

// A Report is what [Check] found. Its lists are sorted, and their paths start at the top of the tree.
type Report struct {
	Freshness Freshness           `json:"freshness"`
	Coverage  Coverage            `json:"coverage"`
	Languages map[string]Coverage `json:"languages"` // those that the tree has

	Changed []string `json:"changed,omitempty"` // in both, with other contents
	Added   []string `json:"added,omitempty"`   // only in the tree: new, or never indexed
	Removed []string `json:"removed,omitempty"` // only in the index
	// Unchecked has the indexed files that could not be compared. Warnings says why.
	Unchecked []string `json:"unchecked,omitempty"`
	// Ignored counts the index's files that are out of scope, or outside its Root.
	Ignored int `json:"ignored,omitempty"`
	// Submodules has the repositories inside the tree's own that do not count, because the index has no file in them.
	Submodules []string `json:"submodules,omitempty"`

	// Warnings say what could not be found out, and how to mend that.
	Warnings []string `json:"warnings,omitempty"`
}

// Labels returns the report as labels for the ledger, in a new map. The keys are "freshness",
// "coverage", and for each language one such as "coverage.go". The customary key "context" has
// the freshness too; delete it if you use that key for something else.
func (r Report) Labels() map[string]string {
	labels := map[string]string{
		"context":   r.Freshness.String(),
		"freshness": r.Freshness.String(),
		"coverage":  r.Coverage.String(),
	}
	for language, coverage := range r.Languages {
		labels["coverage."+language] = coverage.String()
	}
	return labels
}
