package codemap

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
)

// Why a file is not checked. Each ends a warning.
const (
	noHash      = "the hash is missing, or is not SHA-256, SHA-1, MD5 or a git blob id in hex; record one of those"
	twoHashes   = "the index has the path twice, with different hashes; keep one"
	notRegular  = "links, pipes and devices are not read; leave them out of the index or the scope"
	hidden      = "a folder on the way is a link, or cannot be listed; leave it out of the index or the scope"
	outsideTree = "the path is absolute, or leads out of the tree; set Index.Root"
	unconfirmed = "no hash of this length matches, so either all these files changed or the algorithm is another; " +
		`if it is a supported one, name it, as in "sha256:..."`
)

// A comparison gathers what is known of each indexed file.
type comparison struct {
	listing *listing
	record  *record
	hasher  *hasher

	differ  []mismatch
	missing []string // sorted, since the files are compared in order
	// reasons has the files that were not checked, by why not.
	reasons map[string][]string
	// confirmed has the lengths of the digests that matched a file, which shows their algorithm to be ours.
	confirmed map[int]bool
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
	case size > 0: // an empty file matches even if the indexer trims or parses what it hashes
		c.confirmed[len(d.sum)] = true
	}
}

func (c *comparison) leaveUnchecked(name, reason string) {
	c.reasons[reason] = append(c.reasons[reason], name)
}

// withoutPath lets the files that fail for one reason share a warning.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// finish turns what is known of each file into the report.
func (c *comparison) finish() Report {
	r := Report{Ignored: c.record.ignored, Submodules: slices.Sorted(slices.Values(c.listing.submodules))}
	if warning := c.otherTree(); warning != "" {
		// No list would mean anything, so none is made.
		r.Unchecked = slices.AppendSeq(slices.Clone(c.record.outside), maps.Keys(c.record.hashes))
		slices.Sort(r.Unchecked)
		r.Warnings = []string{warning}
		c.setCoverage(&r, true)
		r.Added = nil
		return r
	}

	r.Removed = c.missing
	for _, m := range c.differ {
		if m.digest.hasPrefix || c.confirmed[len(m.digest.sum)] {
			r.Changed = append(r.Changed, m.name)
		} else {
			c.leaveUnchecked(m.name, unconfirmed)
		}
	}
	for _, name := range c.record.outside {
		c.leaveUnchecked(name, outsideTree)
	}
	for _, names := range c.reasons {
		r.Unchecked = append(r.Unchecked, names...)
	}
	slices.Sort(r.Unchecked)
	c.setCoverage(&r, len(c.listing.unlisted) > 0)
	r.Freshness = c.freshness(&r)
	r.Warnings = c.warnings(&r)
	return r
}

// otherTree says why the index does not seem to be of this tree, or returns "".
func (c *comparison) otherTree() string {
	if c.record.size() == 0 {
		if c.record.ignored == 0 {
			return "" // it is empty, and so covers nothing of any tree
		}
		return "none of the index's files counts; check Index.Root and the Scope"
	}
	notFound := slices.Concat(c.missing, c.record.outside)
	found := c.record.size() - len(notFound)
	fix := c.otherRoot(notFound, found)
	if fix == "" && found == 0 {
		return fmt.Sprintf("none of the index's files, such as %q, is in the tree; check the tree and Index.Root", notFound[0])
	}
	return fix
}

// setCoverage sets the coverage, and lists the files that the index lacks.
func (c *comparison) setCoverage(r *Report, doubtful bool) {
	r.Coverage.Doubtful = doubtful
	r.Languages = map[string]Coverage{}
	for name, language := range c.listing.languages {
		ofLanguage := r.Languages[language]
		ofLanguage.Doubtful = doubtful
		ofLanguage.Files++
		r.Coverage.Files++
		if c.record.hashes[name] != nil {
			ofLanguage.Indexed++
			r.Coverage.Indexed++
		} else {
			r.Added = append(r.Added, name)
		}
		r.Languages[language] = ofLanguage
	}
	slices.Sort(r.Added)
}

func (c *comparison) freshness(r *Report) Freshness {
	whole := c.record.whole
	switch {
	case c.record.size() == 0:
		return Unknown
	case len(r.Removed) > 0:
		return Diverged
	case len(r.Changed) > 0 || whole && len(r.Added) > 0 && len(c.record.outside) == 0: // those may be the added ones
		return Behind
	case len(r.Unchecked) > 0 || whole && len(c.listing.unlisted) > 0:
		return Unknown
	}
	return Current
}

func (c *comparison) warnings(r *Report) (warnings []string) {
	if c.record.size() == 0 {
		warnings = append(warnings, "the index has no files")
	}
	if len(r.Changed) > 0 && len(c.confirmed) == 0 {
		warnings = append(warnings, "no file with contents matches its hash; check that the indexer hashes a file's bytes as they are")
	}
	for _, reason := range slices.Sorted(maps.Keys(c.reasons)) {
		warnings = append(warnings, fmt.Sprintf("did not check %s: %s", firstOf(c.reasons[reason]), reason))
	}
	if folders := slices.Sorted(maps.Keys(c.listing.unlisted)); len(folders) > 0 {
		cause := withoutPath(c.listing.unlisted[folders[0]])
		warnings = append(warnings, fmt.Sprintf("could not list %s: %v; allow that, or skip it in the Scope", firstOf(folders), cause))
	}
	return append(warnings, c.listing.warnings...)
}

func firstOf(names []string) string {
	if len(names) == 1 {
		return fmt.Sprintf("%q", names[0])
	}
	return fmt.Sprintf("%q and %d more", names[0], len(names)-1)
}

// otherRoot returns the fix if the paths that were not found start at another folder than the
// tree does, and else "". To be believed, one folder must account for most of them or most of the
// tree, and for more than were found: a name such as main.go is in many folders by chance.
func (c *comparison) otherRoot(notFound []string, found int) string {
	needed := max(found, min(len(notFound), len(c.listing.languages))/2) + 1
	if len(notFound) < needed {
		return ""
	}
	above, aboveCount := commonestFolder(slices.Values(notFound), c.listing.has)
	below, belowCount := commonestFolder(maps.Keys(c.listing.languages), func(rest string) bool {
		_, isMissing := slices.BinarySearch(c.missing, rest)
		_, isOutside := slices.BinarySearch(c.record.outside, rest)
		return isMissing || isOutside
	})
	switch {
	case max(aboveCount, belowCount) < needed:
		return ""
	case aboveCount >= belowCount:
		return fmt.Sprintf("the index's paths seem to start above the tree; set Index.Root to %q", cleanPath(c.record.root+above))
	}
	return fmt.Sprintf("the index seems to be of the folder %q; pass that folder as the tree", cleanPath(below))
}

// commonestFolder cuts each path in two at every slash. It returns the first part that most often
// leaves a rest that matches, and how often.
func commonestFolder(paths iter.Seq[string], matches func(rest string) bool) (folder string, count int) {
	counts := map[string]int{}
	for name := range paths {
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
