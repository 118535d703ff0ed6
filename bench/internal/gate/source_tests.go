package gate

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Tests are the _test.go files of one package.
type Tests struct {
	files  []*file
	byName map[string][]*declaration
}

// ParseTests takes the files' texts by their names.
func ParseTests(texts map[string][]byte) *Tests {
	t := &Tests{byName: map[string][]*declaration{}}
	for name, text := range texts {
		f := parseSource(name, text)
		t.files = append(t.files, f)
		for _, d := range f.declarations {
			for _, name := range d.names {
				t.byName[name] = append(t.byName[name], d)
			}
		}
	}
	return t
}

// Declares reports whether the files have a function of that name.
func (t *Tests) Declares(function string) bool { return len(t.byName[function]) > 0 }

// Benchmarks returns the names of the Benchmark functions.
func (t *Tests) Benchmarks() []string {
	names := slices.Sorted(maps.Keys(t.byName))
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "Benchmark") })
}

// SameBenchmark reports whether a Benchmark function, and all in the test files that it uses, are the same in both.
func SameBenchmark(a, b *Tests, function string) bool {
	return slices.Equal(a.code(function), b.code(function))
}

func (t *Tests) code(function string) []string {
	var code []string
	for d := range t.usedBy([]string{function}) {
		code = append(code, d.tokens())
	}
	slices.Sort(code) // moving a declaration is no edit
	return code
}

// usedBy returns the declarations that the functions may use, and those that run
// before any benchmark. It goes by names and not types, so it errs towards more.
func (t *Tests) usedBy(functions []string) map[*declaration]bool {
	used := map[*declaration]bool{}
	pending := append([]string{"init", "TestMain"}, functions...)
	for len(pending) > 0 {
		name := pending[0]
		pending = pending[1:]
		for _, d := range t.byName[name] {
			if !used[d] {
				used[d] = true
				pending = slices.AppendSeq(pending, maps.Keys(d.mentions))
			}
		}
	}
	return used
}

// Only returns the files without what the Benchmark functions do not use, so that
// they compile against code that lacks what the other tests need. Lines keep
// their numbers. packageNames gives the name of each imported path.
func (t *Tests) Only(functions []string, packageNames map[string]string) map[string][]byte {
	used := t.usedBy(functions)
	texts := map[string][]byte{}
	for _, f := range t.files {
		text := slices.Clone(f.text)
		mentioned := map[string]bool{}
		for _, d := range f.declarations {
			if used[d] {
				maps.Copy(mentioned, d.mentions)
			} else {
				blank(text, d.span)
			}
		}
		for _, i := range f.imports {
			name := cmp.Or(i.name, packageNames[i.path])
			keep := name == "_" || name == "." && len(mentioned) > 0 || mentioned[name]
			if !keep {
				blank(text, i.span)
			}
		}
		texts[f.name] = text
	}
	return texts
}

func blank(text []byte, s span) {
	for i := s.start; i < s.end; i++ {
		if text[i] != '\n' {
			text[i] = ' '
		}
	}
}
