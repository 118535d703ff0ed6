package codemap

import (
	"context"
	"errors"
	"io/fs"
)

// Why a file is not checked. Each ends a warning.
const (
	noHash     = "the hash is missing, or is not SHA-256, SHA-1, MD5 or a git blob id in hex; record one of those"
	twoHashes  = "the index has the path twice, with different hashes; keep one"
	notRegular = "links, pipes and devices are not read; leave them out of the index or the scope"
	hidden     = "a folder on the way is a link, or cannot be listed; leave it out of the index or the scope"
	outside    = "the path is absolute, or leads out of the tree; set Index.Root"
	unproven   = "no hash of this length matches, so either all these files changed or the algorithm is another; " +
		`if it is a supported one, name it, as in "sha256:..."`
)

// A comparison gathers what is known of each indexed file.
type comparison struct {
	listing *listing
	record  *record
	hasher  *hasher

	same    int
	differ  []mismatch
	missing []string
	// reasons has the files that were not checked, by why not.
	reasons map[string][]string
	// proven has the lengths of the digests that matched a file, which shows their algorithm to be ours.
	proven map[int]bool
}

type mismatch struct {
	name   string
	digest digest
}

func (c *comparison) compare(ctx context.Context, name string) {
	d, reason := digestOf(c.record.hashes[name])
	_, isSpecial := c.listing.special[name]
	switch {
	case reason == "" && c.listing.isLink(name) && c.hasher.linkMatches(name, d):
		c.same++
	case isSpecial:
		c.leaveUnchecked(name, notRegular)
	case !c.listing.has(name) && c.listing.hides(name):
		c.leaveUnchecked(name, hidden)
	case !c.listing.has(name):
		c.missing = append(c.missing, name)
	case reason != "":
		c.leaveUnchecked(name, reason)
	default:
		c.compareContents(ctx, name, d)
	}
}

func (c *comparison) compareContents(ctx context.Context, name string, d digest) {
	same, size, err := c.hasher.matches(ctx, name, d)
	switch {
	case err != nil:
		c.leaveUnchecked(name, "reading failed: "+withoutPath(err).Error())
	case !same:
		c.differ = append(c.differ, mismatch{name, d})
	default:
		c.same++
		if size > 0 { // an empty file matches even if the indexer trims or parses what it hashes
			c.proven[len(d.sum)] = true
		}
	}
}

func (c *comparison) leaveUnchecked(name, reason string) {
	c.reasons[reason] = append(c.reasons[reason], name)
}

// digestOf returns the digest that a file's hashes agree on, or the reason why there is none.
func digestOf(hashes []string) (agreed digest, reason string) {
	sums := map[string]bool{}
	for _, hash := range hashes {
		d, ok := parseDigest(hash)
		if !ok {
			return digest{}, noHash
		}
		sums[d.sum] = true
		agreed = digest{sum: d.sum, named: agreed.named || d.named}
	}
	if len(sums) > 1 {
		return digest{}, twoHashes
	}
	return agreed, ""
}

// withoutPath lets the files that fail for one reason share a warning.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
