package explore

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPercentNeverHidesAFailure(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 1: "100%", 0.625: "63%", 0.000012: "0.0012%", 0.99999: "99.999%"} {
		require.Equal(t, want, percentOf(share))
	}
}
