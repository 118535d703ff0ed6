package codemap

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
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

// A record is an [Index] with its paths as the tree spells them, and only the files that count.
type record struct {
	// hashes has more than one for a file only if the index spells its path in several ways.
	hashes map[string][]string
	// outside has the paths that cannot be in any tree: they are absolute, or start with "..".
	outside []string
	ignored int
	root    string // empty, or ends in a slash
	whole   bool
}

func newRecord(index Index, scope Scope) *record {
	r := &record{hashes: map[string][]string{}, whole: index.Whole}
	if root := cleanPath(index.Root); root != "." {
		r.root = strings.TrimSuffix(root, "/") + "/"
	}
	for spelling, hash := range index.Files {
		name, inRoot := strings.CutPrefix(cleanPath(unquoted(spelling)), r.root)
		switch {
		case !inRoot:
			r.ignored++
		case isOutside(name) && scope.Language(name) != "":
			r.outside = append(r.outside, name)
		case isOutside(name) || !scope.counts(name):
			r.ignored++
		default:
			r.hashes[name] = append(r.hashes[name], hash)
		}
	}
	slices.Sort(r.outside)
	return r
}

func (r *record) size() int { return len(r.hashes) + len(r.outside) }

// unquoted undoes git's quoting of a path with unusual characters, which is C's and so Go's.
func unquoted(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

func cleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// isOutside takes a clean path. A name that is not UTF-8 can still be in the tree.
func isOutside(name string) bool {
	hasDrive := len(name) > 2 && name[1:3] == ":/"
	return hasDrive || !fs.ValidPath(strings.ToValidUTF8(name, "?"))
}
