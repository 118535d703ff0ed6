package codemap

import (
	"fmt"
	"maps"
	"slices"
)

// finish turns what is known of each file into the report.
func (c *comparison) finish() Report {
	r := Report{Ignored: c.record.ignored, Submodules: slices.Sorted(slices.Values(c.listing.submodules))}
	if doubt := c.otherTree(); doubt != "" {
		// No list would mean anything, so none is made.
		r.Unchecked = slices.AppendSeq(slices.Clone(c.record.astray), maps.Keys(c.record.hashes))
		slices.Sort(r.Unchecked)
		r.Warnings = []string{doubt}
		c.cover(&r, true)
		r.Added = nil
		return r
	}

	r.Removed = c.missing
	for _, m := range c.differ {
		if m.digest.named || c.proven[len(m.digest.sum)] {
			r.Changed = append(r.Changed, m.name)
		} else {
			c.leaveUnchecked(m.name, unproven)
		}
	}
	for _, name := range c.record.astray {
		c.leaveUnchecked(name, outside)
	}
	for _, names := range c.reasons {
		r.Unchecked = append(r.Unchecked, names...)
	}
	slices.Sort(r.Unchecked)
	c.cover(&r, len(c.listing.unlisted) > 0)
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
	lost := slices.Concat(c.missing, c.record.astray)
	found := c.record.size() - len(lost)
	fix := otherRoot(lost, found, c.listing, c.record.root)
	if fix == "" && found == 0 {
		return fmt.Sprintf("none of the index's files, such as %q, is in the tree; check the tree and Index.Root", lost[0])
	}
	return fix
}

// cover sets the coverage, and lists the files that the index lacks.
func (c *comparison) cover(r *Report, doubtful bool) {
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
	case len(r.Changed) > 0 || whole && len(r.Added) > 0 && len(c.record.astray) == 0: // those may be the added ones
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
	if len(r.Changed) > 0 && len(c.proven) == 0 {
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
