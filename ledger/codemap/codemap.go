// Package codemap says how complete and how fresh an agent's index of the code is, as labels
// for the ledger. With them a failure can be put down to the index, and not to the model.
//
// It builds no index. [Check] takes the paths and hashes that your indexer recorded, and
// compares them with the tree as it is now. Coverage follows from the paths alone, and
// freshness from the files that the index has, so each can vary without the other.
package codemap

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
)

// An Index is the record of the files that an index was built from.
type Index struct {
	// Files has each file's hash, by its path. A path may start with "./" and have backslashes.
	//
	// A hash is SHA-256, SHA-1, MD5 or a git blob id, in hex of either case. It may start with
	// "sha256:", "sha1:", "md5:" or "git:". A file with any other hash, or none, is not checked.
	Files map[string]string
	// Root is what those paths call the top of the tree, such as "/src/app" or "services/api".
	// Files outside it are ignored. It is empty if the paths start at the top.
	Root string
	// Whole says that the index had every file that counts. A file that it lacks is then new,
	// and makes it Behind. Otherwise such a file only lowers the coverage.
	Whole bool
}

// Check compares an index with a tree. It looks only at the files in scope, on both sides.
//
// The files that the index should have are those that git lists: tracked, or new and not ignored.
// For a folder on disk Check runs "git ls-files". Failing that, it reads the tree's ignore files.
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
		listing: listed,
		record:  recorded,
		hasher:  newHasher(tree),
		proven:  map[int]bool{},
		reasons: map[string][]string{},
	}
	for _, name := range slices.Sorted(maps.Keys(c.record.hashes)) {
		c.compare(ctx, name)
		if ctx.Err() != nil {
			return Report{}, fmt.Errorf("codemap: reading the tree: %w", ctx.Err())
		}
	}
	return c.finish(), nil
}
