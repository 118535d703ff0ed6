package gotool

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheChildIsKeptOnOneProcessor(t *testing.T) {
	all := Processors()
	last := all[len(all)-1]
	status, err := Command{Name: "cat", Args: []string{"/proc/self/status"}, Processor: &last}.Output(t.Context())
	require.NoError(t, err)
	require.Contains(t, status, fmt.Sprintf("Cpus_allowed_list:\t%d\n", last))
	require.Equal(t, all, Processors())
}
