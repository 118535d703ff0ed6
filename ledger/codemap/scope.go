package codemap

import (
	"path"
	"strings"
)

// A Scope says which files count. The zero value counts the source files that git lists, outside
// hidden and vendored folders. Paths have slashes, and start at the top of the tree.
type Scope struct {
	// Language returns a file's language, or "" if it does not count. The default is [Language].
	Language func(file string) string
	// Skip reports whether to leave out a folder, with all that is in it. The default leaves out
	// vendor, node_modules, third_party, site-packages, venv, __pycache__, and names that start with a dot.
	Skip func(folder string) bool
	// IncludeIgnored counts files whether git lists them or not. Git is then not run.
	IncludeIgnored bool
}

func (s Scope) withDefaults() Scope {
	if s.Language == nil {
		s.Language = Language
	}
	if s.Skip == nil {
		s.Skip = isHiddenOrVendored
	}
	return s
}

// counts reports whether a walk of the tree would count the file, if it were there.
func (s Scope) counts(file string) bool {
	for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
		if s.Skip(folder) {
			return false
		}
	}
	return s.Language(file) != ""
}

func isHiddenOrVendored(folder string) bool {
	name := path.Base(folder)
	switch name {
	case "vendor", "node_modules", "third_party", "site-packages", "venv", "__pycache__":
		return true
	}
	return strings.HasPrefix(name, ".")
}

// Language returns the programming language that a file's extension stands for, such as "go" or
// "python". It returns "" for all else, such as prose, data and settings.
func Language(file string) string { return languages[strings.ToLower(path.Ext(file))] }

var languages = byExtension(map[string]string{
	"assembly":    ".s .asm",
	"c":           ".c .h",
	"clojure":     ".clj .cljs .cljc",
	"cpp":         ".cc .cpp .cxx .hh .hpp .hxx",
	"csharp":      ".cs",
	"css":         ".css .scss .less",
	"dart":        ".dart",
	"elixir":      ".ex .exs",
	"erlang":      ".erl .hrl",
	"fortran":     ".f .f90",
	"fsharp":      ".fs .fsx",
	"go":          ".go",
	"haskell":     ".hs",
	"html":        ".html .htm",
	"java":        ".java",
	"javascript":  ".js .jsx .mjs .cjs",
	"julia":       ".jl",
	"kotlin":      ".kt .kts",
	"lua":         ".lua",
	"objective-c": ".m .mm",
	"ocaml":       ".ml .mli",
	"perl":        ".pl .pm",
	"php":         ".php",
	"powershell":  ".ps1",
	"protobuf":    ".proto",
	"python":      ".py .pyi",
	"r":           ".r",
	"ruby":        ".rb",
	"rust":        ".rs",
	"scala":       ".scala",
	"shell":       ".sh .bash .zsh",
	"sql":         ".sql",
	"svelte":      ".svelte",
	"swift":       ".swift",
	"terraform":   ".tf",
	"typescript":  ".ts .tsx .mts .cts",
	"vue":         ".vue",
	"zig":         ".zig",
})

func byExtension(extensions map[string]string) map[string]string {
	inverse := map[string]string{}
	for language, all := range extensions {
		for extension := range strings.FieldsSeq(all) {
			inverse[extension] = language
		}
	}
	return inverse
}
