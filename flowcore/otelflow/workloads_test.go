package otelflow_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// earning makes a job of work that earns its value if it succeeds.
func earning(value int64, work func(flowcore.Job) error) job {
	return func(j flowcore.Job, in int) (int, error) {
		j.Earn("done", value)
		return in, work(j)
	}
}

func charging(usage ledger.Usage, d time.Duration) func(flowcore.Job) error {
	return func(j flowcore.Job) error {
		j.Charge(usage)
		return j.Delay(d)
	}
}

func waiting(d time.Duration) func(flowcore.Job) error {
	return func(j flowcore.Job) error { return j.Delay(d) }
}

var small = estimate("small", tokens(777, 77))

// workloads has each way in which a run comes to be billed.
var workloads = map[string]func(*rig){
	"charged by hand": func(r *rig) {
		r.runStage(stage{Name: "a", Describe: small, Job: earning(5, charging(tokens(101, 11), time.Second))}, 3)
	},
	"estimated": func(r *rig) {
		r.runStage(stage{Name: "a", Describe: small, Job: earning(5, waiting(time.Second))}, 3)
	},
	"a charge and its fallbacks": func(r *rig) {
		r.runStage(stage{Name: "a", Describe: small, Job: earning(5, func(j flowcore.Job) error {
			j.Charge(tokens(202, 22)) // looks like the total of the two below
			j.ChargeModel("large", tokens(101, 11))
			j.ChargeModel("small", tokens(101, 11))
			return nil
		})}, 2)
	},
	"calls, one of them long and one charged again": func(r *rig) {
		r.runStage(stage{Name: "a", Describe: small, Job: earning(5, func(j flowcore.Job) error {
			_ = r.chat(j, tokens(3001, 11))
			j.Charge(tokens(3001, 11))
			_ = r.call(j.Context(), "openai.embeddings", "small", ledger.Reply{Usage: tokens(33, 0)})
			_ = r.call(j.Context(), "gemini.generate", "small", ledger.Reply{Model: "large", Usage: tokens(55, 5)})
			return r.chat(j, tokens(6001, 11))
		})}, 2)
	},
	"cached tokens, even more than the input": func(r *rig) {
		r.runStage(stage{Name: "a", Job: earning(5, func(j flowcore.Job) error {
			_ = r.chat(j, ledger.Usage{InputTokens: 1001, OutputTokens: 7, CacheReadTokens: 601, CacheWriteTokens: 203})
			return r.chat(j, ledger.Usage{InputTokens: 11, OutputTokens: 7, CacheReadTokens: 601})
		})}, 1)
	},
	"unsplit tokens and messages": func(r *rig) {
		for _, usage := range []ledger.Usage{{Tokens: 901}, {Messages: 3}, {Tokens: 9, Messages: 1, InputTokens: 101, OutputTokens: 1}} {
			r.runStage(stage{Name: "a", Describe: small, Job: earning(5, charging(usage, time.Second))}, 1)
			r.runStage(stage{Name: "no model", Job: earning(5, charging(usage, 0))}, 1)
		}
	},
	"retries and an error job": func(r *rig) {
		fail := earning(5, func(j flowcore.Job) error {
			j.Charge(tokens(101, 0))
			return errProvider
		})
		mend := func(j flowcore.Job, in int, _ error) (int, error) { return in, r.chat(j, tokens(55, 5)) }
		r.runStage(stage{Name: "a", Describe: small, Retries: 2, Backoff: time.Second, Job: fail, OnError: mend}, 2)
	},
	"refusals": func(r *rig) {
		r.runStage(stage{Name: "a", Describe: small, Retries: 2, Job: earning(5, func(j flowcore.Job) error {
			switch j.Attempt() {
			case 1:
				return flowcore.RetryAfter(errProvider, time.Second)
			case 2:
				return r.call(j.Context(), "anthropic.messages", "large", ledger.Reply{Refused: true, Err: errProvider})
			}
			return r.chat(j, tokens(101, 11))
		})}, 2)
	},
	"hedges": func(r *rig) {
		r.runStage(stage{Name: "a", Describe: small, Hedge: time.Second, Job: earning(5, func(j flowcore.Job) error {
			if j.Attempt() == 1 {
				return j.Delay(time.Minute)
			}
			return r.chat(j, tokens(777, 77)) // the same as the loser's estimate, and within its time
		})}, 2)
	},
	"First, with a loser that succeeds": func(r *rig) {
		quick := stage{Name: "quick", Describe: small, Job: earning(5, waiting(time.Second))}
		slow := stage{Name: "slow", Describe: small, Job: earning(7, waiting(time.Minute))}
		deaf := stage{Name: "deaf", Describe: small, Job: earning(9, func(flowcore.Job) error {
			time.Sleep(time.Minute)
			return nil
		})}
		r.run(r.Context(), flowcore.First(flowcore.New(quick), flowcore.New(slow), flowcore.New(deaf)), 2)
	},
	"nested runs": func(r *rig) {
		inner := flowcore.New(stage{Name: "inner", Describe: small, Job: earning(3, waiting(time.Second))})
		nest := earning(50, func(j flowcore.Job) error {
			_, err := inner.Map(j.Context(), r.config, []int{1, 2})
			return err
		})
		r.runStage(stage{Name: "outer", Describe: small, Job: nest}, 2)
		r.runStage(stage{Name: "outer with no usage", Job: nest}, 2)
	},
	"timeouts": func(r *rig) {
		const timeout = time.Millisecond
		r.runStage(stage{Name: "a", Describe: small, Timeout: timeout, Retries: 1, Job: earning(5, waiting(time.Second))}, 2)
		r.runStage(stage{Name: "b", Timeout: timeout, Job: earning(5, func(j flowcore.Job) error { return r.chat(j, tokens(1, 1)) })}, 1)
	},
	"a cancel": func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		time.AfterFunc(1500*time.Millisecond, cancel)
		two := flowcore.MaxInFlight(2, flowcore.FIFO())
		r.run(ctx, flowcore.New(stage{Name: "a", Describe: small, Strategy: two, Job: earning(5, waiting(time.Second))}), 10)
	},
	"review": func(r *rig) {
		decisions := flowcore.NewDecisions[int](flowcore.NewSupervision(2), nil)
		go func() {
			for _, decide := range []func(*flowcore.Decision[int]) bool{(*flowcore.Decision[int]).Accept, (*flowcore.Decision[int]).Reject} {
				decision, _ := decisions.Next(r.Context())
				time.Sleep(time.Hour)
				decide(decision)
			}
		}()
		r.runStage(stage{Name: "a", Describe: small, Review: decisions, Job: earning(5, waiting(time.Second))}, 2)
	},
	"a call that outlives its run": func(r *rig) {
		var late sync.WaitGroup
		r.runStage(stage{Name: "a", Job: earning(5, func(j flowcore.Job) error {
			ctx := context.WithoutCancel(j.Context())
			late.Go(func() { _ = r.call(ctx, "openai.chat", "large", ledger.Reply{Usage: tokens(101, 11)}) })
			return j.Delay(time.Millisecond)
		})}, 2)
		late.Wait()
	},
	"value with no call that succeeds, and a call for another agent": func(r *rig) {
		r.runStage(stage{Name: "no call", Job: earning(5, waiting(0))}, 2)
		r.runStage(stage{Name: "failed call", Job: earning(7, func(j flowcore.Job) error {
			_ = r.call(j.Context(), "openai.chat", "large", ledger.Reply{Usage: tokens(101, 1), Estimated: true, Err: errProvider})
			return r.call(ledger.WithLabel(j.Context(), ledger.Agent, "helper"), "openai.chat", "small", ledger.Reply{Usage: tokens(9, 9)})
		})}, 2)
	},
}

// randomStage has a job that takes a few steps of any kind. There are only two usages, so that
// unrelated spans often look like records or totals of each other.
func randomStage(r *rig, seed uint64, depth int) stage {
	names := []string{"a", "b", "c"}
	usages := []ledger.Usage{tokens(101, 11), tokens(202, 22)}
	s := stage{Name: names[seed%3], Retries: 1, Hedge: 2500 * time.Millisecond, Timeout: 3500 * time.Millisecond}
	if seed%2 == 0 {
		s.Describe = estimate("small", usages[0])
	}
	s.Job = func(j flowcore.Job, in int) (int, error) {
		random := rand.New(rand.NewPCG(seed, uint64(in*10+j.Attempt())))
		j.Earn("done", random.Int64N(3))
		for range random.IntN(5) {
			usage := usages[random.IntN(2)]
			var err error
			switch step := random.IntN(7); {
			case step == 0:
				j.Charge(usage)
			case step == 1:
				j.ChargeModel("large", usage)
			case step == 2:
				err = j.Delay(time.Second)
			case step == 3:
				err = errProvider
			case step == 4 && depth < 2:
				_, _ = flowcore.New(randomStage(r, random.Uint64(), depth+1)).Map(j.Context(), r.config, []int{1, 2})
			default:
				err = r.chat(j, usage)
			}
			if err != nil {
				return in, err
			}
		}
		return in, nil
	}
	return s
}
