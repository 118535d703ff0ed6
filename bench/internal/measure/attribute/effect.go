package attribute

import (
	"maps"
	"slices"
	"strings"

	"github.com/aclements/go-moremath/mathx"

	"github.com/flowbench/flowbench/bench/internal/measure/outcomes"
)

// An Effect is the difference that a column makes to success, among rows that agree in the other columns.
type Effect struct {
	Column string
	Groups []Group // by this column alone
	// Explained is the share of the variance of success that the column adds to what the others explain.
	Explained float64
	// P is the chance of as large a difference if the column made none.
	P float64
}

// Clear reports whether the difference is more than chance would make.
func (e Effect) Clear() bool { return e.P < 0.01 }

// effect adds up Pearson's chi-squared over the strata, which are the combinations of the other columns.
func effect(name string, at int, crossed, alone []Group) Effect {
	strata := map[string]outcomes.Sample{}
	var all outcomes.Sample
	for _, g := range crossed {
		key := strings.Join(slices.Concat(g.Values[:at], g.Values[at+1:]), between)
		strata[key] = append(strata[key], g.Tally)
		all = append(all, g.Tally)
	}
	var chiSquared, freedom, explained float64
	for _, key := range slices.Sorted(maps.Keys(strata)) {
		stratum := strata[key]
		total := stratum.Total()
		if variance(total) == 0 {
			continue
		}
		squares := 0.0
		for _, g := range stratum {
			gap := g.Share() - total.Share()
			squares += float64(g.Count) * gap * gap
		}
		explained += squares
		// With n-1 in place of n, the expected value is right however small the stratum is.
		chiSquared += squares / variance(total) * float64(total.Count-1) / float64(total.Count)
		freedom += float64(len(stratum) - 1)
	}

	e := Effect{Column: name, Groups: alone, P: 1}
	if freedom == 0 {
		return e
	}
	total := all.Total()
	e.Explained = explained / (float64(total.Count) * variance(total))
	if name != outcomes.TaskColumn {
		chiSquared /= meanInflation(alone) // many rows of one task are not as many witnesses
	}
	e.P = mathx.GammaIncComp(freedom/2, chiSquared/2)
	return e
}

func variance(t outcomes.Tally) float64 { return t.Share() * (1 - t.Share()) }

func meanInflation(groups []Group) float64 {
	sum := 0.0
	for _, g := range groups {
		sum += g.inflation
	}
	return sum / float64(len(groups))
}

// Cause returns the column that explains the failures: one whose effect is clear, and at least
// three times that of any other clear one. It is nil if there is none, or if that one is confounded.
func (s *Split) Cause() *Effect {
	var lead *Effect
	for i, e := range s.Effects {
		if e.Clear() && (lead == nil || e.Explained > lead.Explained) {
			lead = &s.Effects[i]
		}
	}
	if lead == nil || s.IsConfounded(lead.Column) {
		return nil
	}
	for _, e := range s.Effects {
		if e.Clear() && e.Column != lead.Column && 3*e.Explained > lead.Explained {
			return nil
		}
	}
	return lead
}

// IsConfounded reports whether the column goes with another.
func (s *Split) IsConfounded(column string) bool {
	return slices.ContainsFunc(s.Confounded, func(pair [2]string) bool { return slices.Contains(pair[:], column) })
}
