package cli

import (
	"regexp"
	"runtime/debug"

	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

// version returns the text of --version.
func version() string {
	text := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		text = info.Main.Version
	}
	source := ownSource()
	if source.Commit != "" {
		text += " " + source.Commit
	}
	if source.Dirty {
		text += "+dirty"
	}
	return text
}

// pseudoVersion holds the commit of a program that go install built from a module.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})`)

// ownSource returns what is known of the code that this program was built from.
func ownSource() snapshot.Source {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	var source snapshot.Source
	if m := pseudoVersion.FindStringSubmatch(info.Main.Version); m != nil {
		source.Commit = m[1]
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			source.Commit = setting.Value
		case "vcs.modified":
			source.Dirty = setting.Value == "true"
		}
	}
	if source.Commit == "" {
		source.CommitUnknown = "this build of flowbench does not record its commit"
	}
	return source
}
