package gate

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"maps"
	"slices"
	"strings"
)

// Questions about Go source: whether an edit changed the code or only its comments, and which declarations a benchmark is made of.

// sameCode reports whether two files differ only in comments and spacing, and so in their line numbers.
func sameCode(a, b []byte) bool {
	for _, text := range [][]byte{a, b} {
		file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
		isCgo := func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` } // whose comments are code
		if err != nil || slices.ContainsFunc(file.Imports, isCgo) {
			return false
		}
	}
	return tokens(a) == tokens(b)
}

// tokens returns the text with one token on each line. Of the comments, only directives are left.
func tokens(text []byte) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, scanner.ScanComments)
	var out strings.Builder
	for {
		_, kind, literal := s.Scan()
		switch {
		case kind == token.EOF:
			return out.String()
		case kind == token.COMMENT && !isDirective(literal):
		case kind == token.SEMICOLON:
			out.WriteString(";\n")
		default:
			out.WriteString(kind.String() + literal + "\n")
		}
	}
}

func isDirective(comment string) bool {
	return strings.HasPrefix(comment, "//go:") || strings.HasPrefix(comment, "//line ") ||
		strings.HasPrefix(comment, "// +build")
}

// functionEdited reports whether the function at a line of the new file is absent from the old one, or differs there.
func functionEdited(oldText, newText []byte, line int) bool {
	for _, d := range parseSource("", newText).declarations {
		if d.firstLine <= line && line <= d.lastLine {
			return !slices.ContainsFunc(parseSource("", oldText).declarations, func(old *declaration) bool {
				return old.tokens() == d.tokens()
			})
		}
	}
	return false
}

// A sourceFile is a parsed Go file. One that does not parse has the declarations before the fault.
type sourceFile struct {
	name         string
	text         []byte
	imports      []imported
	declarations []*declaration
}

// A span is a range of bytes in a file.
type span struct{ start, end int }

type imported struct {
	span
	name string // "" if the import gives none
	path string
}

// A declaration is a function, or a whole const, var or type group.
type declaration struct {
	span
	file                *sourceFile
	firstLine, lastLine int
	// names are those that bring it in. A method comes with its type, as well as by its own name.
	names    []string
	mentions map[string]bool
}

func (d *declaration) tokens() string { return tokens(d.file.text[d.start:d.end]) }

func parseSource(name string, text []byte) *sourceFile {
	f := &sourceFile{name: name, text: text}
	positions := token.NewFileSet()
	syntax, _ := parser.ParseFile(positions, name, text, parser.ParseComments|parser.SkipObjectResolution)
	lines := positions.File(syntax.FileStart)
	spanOf := func(doc *ast.CommentGroup, node ast.Node) span {
		s := span{lines.Offset(node.Pos()), lines.Offset(node.End())}
		if doc != nil { // which may hold directives
			s.start = lines.Offset(doc.Pos())
		}
		return s
	}

	for _, node := range syntax.Decls {
		d := &declaration{file: f, mentions: identifiers(node)}
		switch node := node.(type) {
		case *ast.FuncDecl:
			d.span = spanOf(node.Doc, node)
			d.names = []string{node.Name.Name}
			if node.Recv != nil && len(node.Recv.List) > 0 {
				d.names = slices.AppendSeq(d.names, maps.Keys(identifiers(node.Recv.List[0].Type)))
			}
		case *ast.GenDecl:
			d.span = spanOf(node.Doc, node)
			for _, spec := range node.Specs {
				at := spanOf(nil, spec)
				if !node.Lparen.IsValid() {
					at = spanOf(nil, node)
				}
				d.addSpec(spec, at)
			}
		}
		if len(d.names) > 0 {
			d.firstLine = lines.Line(node.Pos())
			d.lastLine = lines.Line(node.End())
			f.declarations = append(f.declarations, d)
		}
	}
	return f
}

// addSpec adds the names that one line of a group declares or, for an import, adds that to the file.
func (d *declaration) addSpec(spec ast.Spec, at span) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		d.names = append(d.names, spec.Name.Name)
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			d.names = append(d.names, name.Name)
		}
	case *ast.ImportSpec:
		i := imported{span: at, path: strings.Trim(spec.Path.Value, "\"`")}
		if spec.Name != nil {
			i.name = spec.Name.Name
		}
		d.file.imports = append(d.file.imports, i)
	}
}

func identifiers(root ast.Node) map[string]bool {
	found := map[string]bool{}
	for node := range ast.Preorder(root) {
		if identifier, ok := node.(*ast.Ident); ok && identifier.Name != "_" {
			found[identifier.Name] = true
		}
	}
	return found
}

// testFiles are the parsed _test.go files of one package.
type testFiles struct {
	files  []*sourceFile
	byName map[string][]*declaration
}

// parseTestFiles takes the files' texts by their names.
func parseTestFiles(texts map[string][]byte) *testFiles {
	t := &testFiles{byName: map[string][]*declaration{}}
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

// declares reports whether the files have a function of that name.
func (t *testFiles) declares(function string) bool { return len(t.byName[function]) > 0 }

// benchmarks returns the names of the Benchmark functions.
func (t *testFiles) benchmarks() []string {
	names := slices.Sorted(maps.Keys(t.byName))
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "Benchmark") })
}

// sameBenchmark reports whether a Benchmark function, and all in the test files that it uses, are the same in both.
func sameBenchmark(a, b *testFiles, function string) bool {
	return slices.Equal(a.code(function), b.code(function))
}

func (t *testFiles) code(function string) []string {
	var code []string
	for d := range t.usedBy([]string{function}) {
		code = append(code, d.tokens())
	}
	slices.Sort(code) // moving a declaration is no edit
	return code
}

// usedBy returns the declarations that the functions may use, and those that run
// before any benchmark. It goes by names and not types, so it errs towards more.
func (t *testFiles) usedBy(functions []string) map[*declaration]bool {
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

// only returns the files without what the Benchmark functions do not use, so that
// they compile against code that lacks what the other tests need. Lines keep
// their numbers. packageNames gives the name of each imported path.
func (t *testFiles) only(functions []string, packageNames map[string]string) map[string][]byte {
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
