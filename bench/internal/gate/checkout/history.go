package checkout

import (
	"context"
	"strings"
)

// A Commit is one entry of the history.
type Commit struct {
	ID      string
	Parents []string
	Message string
}

// Subject returns the first line of the message.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return subject
}

// Since returns the commits that head has and base lacks, the oldest first.
func (c *Checkout) Since(ctx context.Context, base, head string) ([]Commit, error) {
	return c.log(ctx, base+".."+head)
}

// Line is [Checkout.Since] without the commits that were merged in.
func (c *Checkout) Line(ctx context.Context, base, head string) ([]Commit, error) {
	return c.log(ctx, "--first-parent", base+".."+head)
}

func (c *Checkout) log(ctx context.Context, args ...string) ([]Commit, error) {
	args = append([]string{"log", "-z", "--reverse", "--no-show-signature", "--format=%H %P%n%B"}, args...)
	listing, err := git(ctx, c.top, nil, append(args, "--")...)
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for _, entry := range entries(listing) {
		header, message, _ := strings.Cut(entry, "\n")
		ids := strings.Fields(header)
		commits = append(commits, Commit{ID: ids[0], Parents: ids[1:], Message: message})
	}
	return commits, nil
}

// Differs reports whether a file of the working tree is not as it is in the commit.
// A file outside the checkout belongs to no commit, and so does not.
func (c *Checkout) Differs(ctx context.Context, commit, path string) bool {
	changed, _ := git(ctx, c.dir, nil, "diff", "--name-only", "--no-ext-diff", commit, "--", path)
	added, _ := git(ctx, c.dir, nil, "ls-files", "--others", "--exclude-standard", "--", path)
	return changed+added != ""
}

// MergeBase returns the latest commit that both commits have.
func (c *Checkout) MergeBase(ctx context.Context, a, b string) (string, error) {
	return git(ctx, c.top, nil, "merge-base", a, b)
}
