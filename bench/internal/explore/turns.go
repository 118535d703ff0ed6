package explore

import (
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

// A turn is all of one task's attempts at one model. A task has two if its fail.model is another.
type turn struct {
	model    string
	attempts int64
	cost     ledger.Money
	value    int64
	unpriced bool
	ending   ending
}

// An ending says how a turn went. A task's turns in one group end as the greatest of them does,
// so the task's last word, which is cancelled or above, goes before what led up to it.
type ending uint8

const (
	outrun     ending = iota // it only lost a hedge
	handedOver               // it failed, and the task went on
	cancelled
	failed
	rejected
	succeeded
)

func endingOf(e *ledger.Entry) ending {
	switch {
	case e.Retried && e.Outcome == ledger.Failed:
		return handedOver
	case e.Retried:
		return outrun
	case e.Outcome == ledger.Failed:
		return failed
	case e.Outcome != ledger.Completed:
		return cancelled
	case e.Rejected:
		return rejected
	}
	return succeeded
}

// turns is by ledger ID. They are put in groups only after the run: the simulator reports attempts
// before there is a plan to say whose they are.
type turns [][]turn

func (ts *turns) add(e *ledger.Entry) {
	for int64(len(*ts)) <= e.ID {
		*ts = append(*ts, nil)
	}
	ofTask := (*ts)[e.ID]
	i := slices.IndexFunc(ofTask, func(t turn) bool { return t.model == e.Model })
	if i < 0 {
		i = len(ofTask)
		ofTask = append(ofTask, turn{model: e.Model})
		(*ts)[e.ID] = ofTask
	}
	t := &ofTask[i]
	if !e.Unstarted {
		t.attempts++
	}
	t.cost += e.Cost
	t.value += e.Value
	t.unpriced = t.unpriced || e.Unpriced
	t.ending = max(t.ending, endingOf(e))
}
