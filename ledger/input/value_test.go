package input_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger/input"
)

func TestAFlagTakesWhatAKeyDoes(t *testing.T) {
	d, err := input.Parse("the value", "1.5 seconds", input.Field.Duration)
	require.NoError(t, err)
	require.Equal(t, 1500*time.Millisecond, d)
	for text, want := range map[string]string{"20": "has no unit", "-1s": "negative", "": "write a duration", "[1s]": "a single value"} {
		_, err = input.Parse("the value", text, input.Field.Duration)
		require.ErrorContains(t, err, want, text)
	}

	share, err := input.Parse("the value", "99 %", input.Field.Share)
	require.NoError(t, err)
	require.InDelta(t, 0.99, share, 0)
	_, err = input.Parse("--success", "99", input.Field.Share)
	require.EqualError(t, err, `--success is "99", and a share is at most 1; for a percentage write 99%`)
}
