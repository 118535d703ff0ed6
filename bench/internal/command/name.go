package command

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// BenchmarkName returns that of a program's benchmark.
func BenchmarkName(name string) string { return "BenchmarkProgram/" + name }

var notForNames = regexp.MustCompile(`[^\pL\pN_.-]+`)

// NameOf makes a program's name of a file's.
func NameOf(file string) string {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	return cmp.Or(notForNames.ReplaceAllString(name, "_"), "program")
}

// CheckName returns an error for a name that a benchmark line cannot hold. The error begins with the lead, such as "--name is".
func CheckName(lead, name string) error {
	if name == "" || notForNames.MatchString(name) {
		return fmt.Errorf("%s %q; use only letters, digits and _ . -", lead, name)
	}
	return nil
}
