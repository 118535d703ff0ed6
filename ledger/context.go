package ledger

import "context"

type labelKey struct{}

// A contextLabel is one call of WithLabel.
type contextLabel struct {
	key, label string
	sponsor    Sponsor // the job inside which it was set, if any
	outer      *contextLabel
}

// WithLabel returns a context in which work is billed under the label: every
// attempt of a flowcore run that is given it, and every call that is made with it.
// The key is [Task], [Agent], [Tenant] or one of your own.
func WithLabel(ctx context.Context, key, label string) context.Context {
	return context.WithValue(ctx, labelKey{}, &contextLabel{
		key:     key,
		label:   label,
		sponsor: sponsorOf(ctx),
		outer:   innermostLabel(ctx),
	})
}

// Labels returns what [WithLabel] has set in ctx, in a new map, or nil.
func Labels(ctx context.Context) map[string]string {
	var labels map[string]string
	for l := innermostLabel(ctx); l != nil; l = l.outer {
		if labels == nil {
			labels = map[string]string{}
		}
		if _, isSet := labels[l.key]; !isSet {
			labels[l.key] = l.label
		}
	}
	return labels
}

func innermostLabel(ctx context.Context) *contextLabel {
	l, _ := ctx.Value(labelKey{}).(*contextLabel)
	return l
}

// applyTo names e by the labels that were set inside the sponsor's job. Those
// from further out are in the sponsor's own names already, unless it changed them.
// e must own its Labels.
func (l *contextLabel) applyTo(e *Entry, sponsor Sponsor) {
	if l == nil || l.sponsor != sponsor {
		return
	}
	l.outer.applyTo(e, sponsor) // first, so that the innermost stands
	e.setLabel(l.key, l.label)
}

// SponsorKey is the key under which a scheduler puts a [Sponsor] in a job's context.
type SponsorKey struct{}

// A Sponsor is the running job that a call is made for. A scheduler implements it,
// with a comparable type, and [Ledger.Begin] calls it without the ledger's lock.
type Sponsor interface {
	// Attempt returns the job's task, agent and labels. If the job is billed in book,
	// it sets Serial too, and drops the job's estimate: its calls are billed instead.
	Attempt(book *Ledger) Entry
	// AwaitCap is called if a call has to wait for a cap, so that the job can let go of
	// what others need meanwhile. It may wait until decided is closed or ctx ends.
	AwaitCap(ctx context.Context, decided <-chan struct{})
	// Admit waits until the job may make a call that the caps have let through. The
	// entry's Usage is its estimate. ended then gets it as settled, with its reply.
	Admit(ctx context.Context, begun Entry, call *Call) (ended func(Entry, Reply), err error)
}

func sponsorOf(ctx context.Context) Sponsor {
	sponsor, _ := ctx.Value(SponsorKey{}).(Sponsor)
	return sponsor
}
