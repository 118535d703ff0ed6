package proxy

import (
	"os"
	"regexp"
	"strings"
)

// An Environment is the variables that the command will have, by name.
type Environment map[string]string

var dotEnvLine = regexp.MustCompile(`(?m)^[ \t\x{feff}]*(?:export +)?(\w+) *= *(?:"([^"\n]*)"|'([^'\n]*)'|(\S*))`)

// ReadEnvironment includes the files that programs fill unset variables from. If the recorder did not know of
// a base URL there, it would set its own, and the key for that host would go to the vendor.
func ReadEnvironment() Environment {
	env := Environment{}
	for _, name := range []string{".env", ".env.local"} {
		text, _ := os.ReadFile(name) // most folders have none
		for _, found := range dotEnvLine.FindAllStringSubmatch(string(text), -1) {
			env[found[1]] = found[2] + found[3] + found[4]
		}
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value != "" {
			env[name] = value
		}
	}
	return env
}
