package outcome

import (
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// An Agent is the sum of its tasks in one run. Its cost holds no event fees.
type Agent struct {
	Name string `json:"name"`
	// Summary tells the scenario's summary from an agent that has the same name.
	Summary  bool          `json:"summary,omitempty"`
	Attempts int64         `json:"attempts"`
	Time     time.Duration `json:"time_ns"` // in flight, added up
	Tokens   int64         `json:"tokens"`
	Messages int64         `json:"messages"`
	Cost     ledger.Money  `json:"cost_nanousd"`
	Value    int64         `json:"value"`
	// Valued is false if none of its tasks declares a value or did_work: false.
	Valued           bool `json:"valued"`
	ledger.Certainty      // of its cost
	// CriticalShare is its part of the ideal time or, by workflow, of all workflows' latencies.
	CriticalShare float64 `json:"critical_share"`

	Totals ledger.Totals `json:"-"`
}

// Label is what tables and plots call the agent.
func (a *Agent) Label() string {
	if a.Summary {
		return "(summary)"
	}
	return a.Name
}

// A Tally adds up a run's attempts by agent.
type Tally struct {
	scenario *fixtures.Scenario
	agents   []*Agent // in the scenario's order, and the summary last
	byTask   []*Agent // likewise
	// steps has the index of each ledger ID's task, if there are arrivals. Otherwise copies repeat the tasks.
	steps     []int
	summaryID int64
}

// NewTally returns an empty tally for a run of the scenario.
func NewTally(s *fixtures.Scenario) *Tally {
	t := &Tally{scenario: s, agents: []*Agent{}, summaryID: int64(len(s.Tasks) * max(1, s.Copies))}
	byName := map[string]*Agent{}
	for i := range s.Tasks {
		task := &s.Tasks[i]
		agent := byName[task.AgentName()]
		if agent == nil {
			agent = &Agent{Name: task.AgentName()}
			byName[agent.Name] = agent
			t.agents = append(t.agents, agent)
		}
		agent.Valued = agent.Valued || task.Value != nil || task.NoWork
		agent.Certainty = agent.And(ledger.Certainty{LowerBound: task.Unmetered, Estimated: task.Estimated})
		t.byTask = append(t.byTask, agent)
	}
	if s.Summary != nil {
		summary := &Agent{Name: "summary", Summary: true, Valued: s.Summary.Value != nil}
		t.agents = append(t.agents, summary)
		t.byTask = append(t.byTask, summary)
	}
	if s.Arrivals == nil {
		return t
	}
	// Only a plan says which workflow each arrival draws. The run's own comes too late, as the
	// simulator reports attempts while it is still making that. After an error, the run fails too.
	if plan, err := s.Plan(); err == nil {
		for id := range plan.Steps {
			t.steps = append(t.steps, plan.Steps[id].Index)
		}
		t.summaryID = int64(len(plan.Steps))
	}
	return t
}

// TaskOf returns the index in the scenario of the task with that ledger ID. The summary's is after the last.
func (t *Tally) TaskOf(id int64) int {
	switch {
	case id == t.summaryID:
		return len(t.scenario.Tasks)
	case t.steps != nil:
		return t.steps[id]
	}
	return int(id) % len(t.scenario.Tasks)
}

// Add counts one attempt.
func (t *Tally) Add(e *ledger.Entry) {
	agent := t.byTask[t.TaskOf(e.ID)]
	agent.Totals.Add(e)
	agent.Time += e.End - e.Start
	agent.LowerBound = agent.LowerBound || e.Unpriced
}

// Agents ends the tally, and returns the agents in the scenario's order, with the summary last.
// Their shares of the critical path are those of the ideal run.
func (t *Tally) Agents(ideal *fixtures.Ideal) []*Agent {
	for _, agent := range t.agents {
		agent.Attempts = agent.Totals.Attempts
		agent.Tokens = agent.Totals.Usage.TotalTokens()
		agent.Messages = agent.Totals.Usage.Messages
		agent.Cost = agent.Totals.Cost
		agent.Value = agent.Totals.Value
		agent.Unknown = !t.scenario.Priced()
		agent.LowerBound = agent.LowerBound && !agent.Unknown
	}
	if t.scenario.ByWorkflow() { // the whole run's path would be that of the slowest workflow alone
		for task, share := range ideal.CriticalShares {
			t.byTask[task].CriticalShare += share
		}
		return t.agents
	}
	critical := map[*Agent]time.Duration{}
	for i, id := range ideal.CriticalPath {
		critical[t.byTask[t.TaskOf(id)]] += ideal.CriticalTimes[i]
	}
	for agent, d := range critical {
		agent.CriticalShare = float64(d) / float64(max(1, ideal.Time))
	}
	return t.agents
}
