package samples

import (
	"os"
	"regexp"
	"strings"
)

// DummyKey is what a user's program gets in place of a provider's key.
const DummyKey = "sk-flowbench-dummy"

var (
	keyName = regexp.MustCompile(`(?i)(^|_)((API)?KEYS?|TOKEN|SECRET)\d*(_|$)`)
	// A place is where a key is kept, and no key itself.
	placeName = regexp.MustCompile(`(?i)_(FILE|PATH|DIR|URL)$`)
)

// KeyVariables returns the environment variables that are set to [DummyKey] for a program's run.
// The SDKs' own two are always among them. A program then needs no key, and one that fills in what
// is unset from a .env file does not get a real one.
func KeyVariables() []string {
	const shortestKey = 8 // a shorter value is a number or a switch
	names := []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY"}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if len(value) >= shortestKey && (keyName.MatchString(name) && !placeName.MatchString(name) || strings.HasPrefix(value, "sk-")) {
			names = append(names, name)
		}
	}
	return names
}
