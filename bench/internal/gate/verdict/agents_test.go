package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRewordedAgentsGetTheirOldNames(t *testing.T) {
	old := map[string]string{"kept": "00000000", "planner": "11223344", "judge": "55667788"}
	assert.Equal(t, map[string]string{"a": "judge", "b": "planner"},
		matchAgents(old, map[string]string{"kept": "00000000", "a": "556677ff", "b": "11ffffff", "new": "eeeeeeee"}))
	assert.Equal(t, map[string]string{"a": "planner"}, matchAgents(old, map[string]string{"kept": "ffffffff", "judge": "55667788", "a": "eeeeeeee"}),
		"one that is wholly rewritten is not gone")
	assert.Empty(t, matchAgents(old, map[string]string{"kept": "00000000"}))
}
