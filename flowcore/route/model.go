package route

import (
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// A Model is something that can attempt a job. It must be safe for concurrent use.
type Model[In, Out any] interface {
	// Profile is asked once, by [New].
	Profile() Profile
	// Try returns an answer, however poor: that is for the checker to judge. An error is an
	// outage, and says nothing of the model's skill.
	//
	// Its usage must be reported, as in any job: by calls through package meter with the
	// job's context, or with [flowcore.Job.Charge].
	Try(j flowcore.Job, in In) (Out, error)
}

// A Profile is what is known of a model beforehand.
type Profile struct {
	// Name is also the ledger's name for it, and so selects its rates there.
	Name string
	// Modalities are what it can do, in words of your own, such as "image" or "tools".
	Modalities []string
	// Limiter, if set, must let each try start.
	Limiter *flowcore.Limiter
	// Prices are for the usage that the ledger cannot price, and order the first tries.
	// They may be left out if the ledger has rates for the Name.
	Prices ledger.ModelRates
}

// Func returns the model that calls try.
func Func[In, Out any](p Profile, try func(j flowcore.Job, in In) (Out, error)) Model[In, Out] {
	return funcModel[In, Out]{p, try}
}

type funcModel[In, Out any] struct {
	profile Profile
	try     func(flowcore.Job, In) (Out, error)
}

func (m funcModel[In, Out]) Profile() Profile                       { return m.profile }
func (m funcModel[In, Out]) Try(j flowcore.Job, in In) (Out, error) { return m.try(j, in) }

// A Checker decides whether an answer is a success.
type Checker[In, Out any] struct {
	// These are optional, and as in a [Profile]. Name is that of the model that checks, if one does.
	Name    string
	Limiter *flowcore.Limiter
	Prices  ledger.ModelRates
	// Estimate is the most that a check charges by hand, as for [flowcore.Spec.Estimate].
	Estimate ledger.Usage

	// Check charges what it costs, as a model does, and is free if it charges nothing.
	// An error is no verdict, and ends the task.
	Check func(j flowcore.Job, in In, out Out) (accepted bool, err error)
}
