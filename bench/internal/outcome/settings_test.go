package outcome

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/fixtures/provider"
)

func TestASettingShowsOnlyFiguresAndAnAPIsOwnWords(t *testing.T) {
	describe := func(setting string) string {
		key, value, _ := strings.Cut(setting, "=")
		return describeSetting(provider.Setting{Key: key, Value: value}, 1)
	}
	for _, public := range []string{"temperature=0.2", "store=false", "reasoning.effort=high", "serviceTier=flex", "host=eu.api.openai.com"} {
		require.Equal(t, public, describe(public))
	}
	for _, private := range []string{
		"prediction.content=Jane is ill", `stop="Jane"`, "tools.server_url=https://x.invalid/?key=Jane", "tools.user_location.city=Oslo",
		"prompt.variables.blood_type=AB", "prompt.variables.age=61", "extra.summary=Jane is ill",
	} {
		require.Regexp(t, `^[\w.]+=\(text \w{8}\)$`, describe(private))
		require.NotEqual(t, describe(private), describe(private+"1"), "a change still shows")
	}
}
