package explore

import (
	"fmt"
	"strconv"
	"time"
)

// Targets are what a row has to meet. One that is nil is no constraint.
type Targets struct {
	P95     *time.Duration `json:"p95_ns"`
	Success *float64       `json:"success"`
}

// ParseP95 reads the value of --p95.
func ParseP95(text string) (time.Duration, error) {
	d, ok := parseDuration(text)
	if ok && d > 0 {
		return d, nil
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return 0, fmt.Errorf("--p95 is %q, which has no unit; write %[2]ss or %[2]sms", text, text)
	}
	return 0, fmt.Errorf("--p95 is %q; write a duration above 0, such as 20s or 500ms", text)
}

// Any reports whether there is a target.
func (t Targets) Any() bool { return t.P95 != nil || t.Success != nil }

// TooSlow reports whether the row's mean p95 is over the target.
func (t Targets) TooSlow(r *Row) bool { return !t.allowsP95(r.P95.Mean) }

// LosesTooMany reports whether the share that succeeds is under the target.
func (t Targets) LosesTooMany(r *Row) bool { return !t.allowsSuccess(r.Success.Mean) }

// MetBy reports whether the row can be recommended.
func (t Targets) MetBy(r *Row) bool {
	return isCandidate(r) && !t.TooSlow(r) && !t.LosesTooMany(r)
}

// P95InDoubt reports whether the interval of the row's p95 has the target in it.
func (t Targets) P95InDoubt(r *Row) bool {
	return t.allowsP95(r.P95.Low()) != t.allowsP95(r.P95.High())
}

// SuccessInDoubt reports whether the interval of the share that succeeds has the target in it.
func (t Targets) SuccessInDoubt(r *Row) bool {
	if t.Success != nil && *t.Success == 1 {
		return false // one failure settles it
	}
	return t.allowsSuccess(r.Success.Low()) != t.allowsSuccess(r.Success.High())
}

// InDoubt reports whether more seeds could well change [Targets.MetBy].
func (t Targets) InDoubt(r *Row) bool {
	surelyTooSlow := t.TooSlow(r) && !t.P95InDoubt(r)
	surelyLosesTooMany := t.LosesTooMany(r) && !t.SuccessInDoubt(r)
	if !isCandidate(r) || surelyTooSlow || surelyLosesTooMany {
		return false
	}
	return t.P95InDoubt(r) || t.SuccessInDoubt(r)
}

func (t Targets) allowsP95(ns float64) bool        { return t.P95 == nil || ns <= float64(*t.P95) }
func (t Targets) allowsSuccess(share float64) bool { return t.Success == nil || share >= *t.Success }

// isCandidate has the conditions that hold whatever the targets.
func isCandidate(r *Row) bool { return r.KeepsUp() && r.Succeeded.Mean > 0 }
