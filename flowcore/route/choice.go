package route

import (
	"context"
	"time"

	"github.com/flowbench/flowbench/flowcore/route/internal/learn"
)

// start chooses a model and starts its try. It returns nil if none is worth one.
func (t *task[In, Out]) start(ctx context.Context) *attempt[In, Out] {
	t.router.admitting.Lock()
	defer t.router.admitting.Unlock()
	model, choice := t.choose(ctx)
	if model == learn.None {
		t.result.GaveUp = &choice
		return nil
	}
	return t.startAttempt(ctx, model, choice)
}

func (t *task[In, Out]) choose(ctx context.Context) (model int, choice Choice) {
	r := t.router
	now := time.Now()
	deadline, timed := ctx.Deadline()
	room := learn.Room{Tries: t.scarceTries(), Timed: timed, Time: deadline.Sub(now)}
	choice.Candidates = make([]Candidate, len(r.profiles))

	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.profiles {
		choice.Candidates[i] = Candidate{Model: r.profiles[i].Name, LeftOut: t.consider(i, now)}
	}
	model = t.class.Choose(&t.path, t.options, room, r.random)
	choice.Limit = money(t.class.Limit())
	for i := range t.options {
		if !t.options[i].Barred {
			choice.Candidates[i].describe(&t.options[i], &t.class.Models[i])
		}
	}
	if model != learn.None {
		choice.Candidates[model].LeftOut = ""
		t.class.Models[model].Pending++
	}
	return model, choice
}

// scarceTries returns how many tries are left, or 0 if each model that is left can have one.
func (t *task[In, Out]) scarceTries() int {
	left := max(0, t.router.config.Tries-len(t.path.Failed))
	models := 0
	for _, reason := range t.barred {
		if reason == "" {
			models++
		}
	}
	if left >= models {
		return 0
	}
	return left
}

// consider readies the model's option, and returns why it is not free to be chosen, or "".
func (t *task[In, Out]) consider(model int, now time.Time) string {
	option := &t.options[model]
	*option = learn.Option{ListPrice: option.ListPrice}
	limiter := t.router.profiles[model].Limiter
	switch {
	case t.barred[model] != "":
		option.Barred = true
		return t.barred[model]
	case t.router.health[model].resting(now):
		option.Resting = true
		return "is resting after outages"
	case limiter != nil && !limiter.HasRoom(t.Estimate.TotalTokens()):
		option.Busy = true
		return "has no allowance free"
	}
	return ""
}

func (c *Candidate) describe(assessed *learn.Option, model *learn.Model) {
	c.Chance = assessed.Chance * assessed.InTime
	c.Cost = money(assessed.Cost)
	c.Answers = assessed.Answers
	c.Time = model.Time.Typical()
	c.PerSuccess = money(assessed.Score)
	switch {
	case assessed.TooSlow:
		c.LeftOut = "is too slow for the deadline"
	case assessed.NoRoom && c.LeftOut == "":
		c.LeftOut = "would leave no room for a surer model"
	}
}
