package ledger

import (
	"fmt"
	"slices"
)

// An Outcome says how an attempt ended. The zero value means that it has not.
type Outcome uint8

// The ways an attempt ends.
const (
	Completed Outcome = iota + 1
	Failed
	Cancelled
)

// open is the outcome of an attempt that has not ended.
const open Outcome = 0

var outcomeNames = [...]string{"open", "completed", "failed", "cancelled"}

func (o Outcome) String() string {
	if int(o) < len(outcomeNames) {
		return outcomeNames[o]
	}
	return fmt.Sprintf("outcome(%d)", uint8(o))
}

// MarshalText returns the outcome's name.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (o *Outcome) UnmarshalText(text []byte) error {
	i := slices.Index(outcomeNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown outcome %q; want completed, failed or cancelled", text)
	}
	*o = Outcome(i)
	return nil
}
