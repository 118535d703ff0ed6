package route

import (
	"encoding/json"
	"math"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger"
)

type routesJSON struct {
	File      string       `json:"file"`
	Tasks     int          `json:"tasks"`
	Distinct  int          `json:"distinct_tasks"`
	Floor     float64      `json:"floor"`
	Depth     int          `json:"depth"`
	CheckCost ledger.Money `json:"check_cost_nanousd"`
	Seed      uint64       `json:"seed"`
	Policies  int          `json:"policies"`
	LeftOut   int          `json:"policies_left_out"`

	Best     *policyJSON  `json:"best"`
	Unseen   *unseenJSON  `json:"unseen"`
	Frontier []policyJSON `json:"frontier"`
	Singles  []policyJSON `json:"singles"`
	Checker  []Checked    `json:"checker"`
	Online   *onlineJSON  `json:"online"`
	By       *splitJSON   `json:"by"`
	Missing  Missing      `json:"missing"`

	Conclusions []string `json:"conclusions"`
	Warnings    []string `json:"warnings"`
}

type totalsJSON struct {
	Tasks          int           `json:"tasks"`
	Solved         int           `json:"solved"`
	Attempts       int           `json:"attempts"`
	Cost           ledger.Money  `json:"cost_nanousd"`
	CostPerSuccess *ledger.Money `json:"cost_per_success_nanousd"`
	MeetsFloor     bool          `json:"meets_floor"`
	Estimate       *estimateJSON `json:"estimate,omitempty"`
}

type estimateJSON struct {
	Share          float64  `json:"share_solved"`
	Attempts       float64  `json:"attempts_per_task"`
	Cost           float64  `json:"cost_per_task_nanousd"`
	CostPerSuccess *float64 `json:"cost_per_success_nanousd"`
}

type policyJSON struct {
	Models []string `json:"models"`
	totalsJSON
	Seconds  *Seconds    `json:"seconds,omitempty"`
	Steps    []Step      `json:"steps,omitempty"`
	Thin     *Step       `json:"too_few_recorded,omitempty"`
	Selected []Selection `json:"selected,omitempty"`
}

type unseenJSON struct {
	policyJSON
	Intervals  Intervals `json:"intervals"`
	Choices    []Choice  `json:"choices"`
	UnderFloor int       `json:"folds_under_floor"`
}

type onlineJSON struct {
	totalsJSON
	FirstFifth totalsJSON `json:"first_fifth"`
	LastFifth  totalsJSON `json:"last_fifth"`
	Tries      []useJSON  `json:"tries"`
}

type useJSON struct {
	Model       string       `json:"model"`
	Attempts    int          `json:"attempts"`
	InLastFifth int          `json:"attempts_in_last_fifth"`
	Solved      int          `json:"solved"`
	Cost        ledger.Money `json:"cost_nanousd"`
}

// splitJSON and groupJSON have the names of run's split, where they mean the same.
type splitJSON struct {
	Keys       []string               `json:"keys"`
	Groups     []groupJSON            `json:"groups"`
	Cause      *stats.Cause           `json:"cause"`
	Alone      map[string][]groupJSON `json:"alone"`
	Confounded [][2]string            `json:"confounded"`
}

type groupJSON struct {
	Labels         map[string]string `json:"labels"`
	Rows           int               `json:"rows"`
	Succeeded      int               `json:"succeeded"`
	Success        float64           `json:"success"`
	Cost           ledger.Money      `json:"cost_nanousd"`
	CostPerSuccess *ledger.Money     `json:"cost_per_success_nanousd"`
	Intervals      Intervals         `json:"intervals"`
}

// MarshalJSON writes null for what there is none of, and [] for an empty list.
func (r *Routes) MarshalJSON() ([]byte, error) {
	out := routesJSON{
		File:        r.File,
		Tasks:       r.Trials,
		Distinct:    r.Tasks,
		Floor:       r.Floor,
		Depth:       r.Depth,
		CheckCost:   r.CheckCost,
		Seed:        r.Seed,
		Policies:    r.Policies,
		LeftOut:     r.LeftOut,
		Frontier:    each(r.Frontier, r.policyJSON),
		Singles:     each(r.Singles, r.policyJSON),
		Checker:     list(r.Checked),
		Missing:     r.Missing,
		Conclusions: r.Conclusions(),
		Warnings:    list(r.Caveats()),
	}
	if r.Best != nil {
		out.Best = new(r.policyJSON(r.Best))
	}
	if u := r.Unseen; u != nil {
		out.Unseen = &unseenJSON{
			policyJSON: policyJSON{Models: r.Best.Models, totalsJSON: r.totalsJSON(u.Totals)},
			Intervals:  u.Intervals,
			Choices:    list(u.Choices),
			UnderFloor: u.UnderFloor,
		}
	}
	if o := r.Online; o != nil {
		out.Online = &onlineJSON{
			totalsJSON: r.totalsJSON(o.Totals),
			FirstFifth: r.totalsJSON(o.FirstFifth),
			LastFifth:  r.totalsJSON(o.LastFifth),
			Tries:      each(o.Models, newUseJSON),
		}
	}
	if r.Split != nil {
		out.By = newSplitJSON(r.Split)
		out.Conclusions = append(out.Conclusions, r.Attribution()...)
	}
	return json.Marshal(out)
}

func (r *Routes) totalsJSON(t Totals) totalsJSON {
	return totalsJSON{
		Tasks:          t.Count,
		Solved:         t.Solved,
		Attempts:       t.Attempts,
		Cost:           t.Cost,
		CostPerSuccess: t.CostPerSuccess(),
		MeetsFloor:     t.Meets(r.Floor),
		Estimate:       newEstimateJSON(t.Estimate),
	}
}

func newEstimateJSON(e *Rates) *estimateJSON {
	if e == nil {
		return nil
	}
	out := &estimateJSON{Share: e.Solved, Attempts: e.Attempts, Cost: math.Round(e.Cost)}
	if e.Solved > 0 {
		out.CostPerSuccess = new(math.Round(e.Cost / e.Solved))
	}
	return out
}

func (r *Routes) policyJSON(p *Policy) policyJSON {
	out := policyJSON{Models: p.Models, totalsJSON: r.totalsJSON(p.Totals), Seconds: p.Seconds, Steps: p.Steps, Thin: p.Thin, Selected: p.Selected}
	out.MeetsFloor = out.MeetsFloor && p.Thin == nil
	return out
}

func newUseJSON(u Use) useJSON {
	return useJSON{Model: u.Model, Attempts: u.Count, InLastFifth: u.InLastFifth, Solved: u.Solved, Cost: u.Cost}
}

func newSplitJSON(s *Split) *splitJSON {
	out := &splitJSON{
		Keys:       s.Keys,
		Groups:     groupsJSON(s.Groups, s.Keys...),
		Cause:      s.Cause,
		Alone:      map[string][]groupJSON{},
		Confounded: list(s.Confounded),
	}
	for i, key := range s.Keys {
		out.Alone[key] = groupsJSON(s.Alone[i], key)
	}
	return out
}

func groupsJSON(groups []Group, keys ...string) []groupJSON {
	return each(groups, func(g Group) groupJSON {
		labels := map[string]string{}
		for i, key := range keys {
			labels[key] = g.Labels[i]
		}
		return groupJSON{
			Labels: labels, Rows: g.Count, Succeeded: g.Solved, Success: g.Share(),
			Cost: g.Cost, CostPerSuccess: g.CostPerSuccess(), Intervals: g.Intervals,
		}
	})
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func list[T any](items []T) []T { return append([]T{}, items...) }
