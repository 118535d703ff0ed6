package chart

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALongLabelIsCutBetweenWholeCharacters(t *testing.T) {
	const emoji = "👩\u200d💻"
	require.Equal(t, strings.Repeat(emoji, 24), Label(strings.Repeat(emoji, 24)))
	require.Equal(t, strings.Repeat(emoji, 11)+"…"+strings.Repeat(emoji, 12), Label(strings.Repeat(emoji, 25)))
}
