package gate

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
)

// A file is a parsed source file. One that does not parse has the declarations before the fault.
type file struct {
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
	file                *file
	firstLine, lastLine int
	// names are those that bring it in. A method comes with its type, as well as by its own name.
	names    []string
	mentions map[string]bool
}

func (d *declaration) tokens() string { return tokens(d.file.text[d.start:d.end]) }

func parseSource(name string, text []byte) *file {
	f := &file{name: name, text: text}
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
			d.names = functionNames(node)
		case *ast.GenDecl:
			d.span = spanOf(node.Doc, node)
			d.names = declaredNames(node)
			for _, spec := range importSpecs(node) {
				at := spanOf(nil, spec)
				if !node.Lparen.IsValid() {
					at = spanOf(nil, node)
				}
				f.imports = append(f.imports, newImported(at, spec))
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

func importSpecs(node *ast.GenDecl) []*ast.ImportSpec {
	var specs []*ast.ImportSpec
	for _, spec := range node.Specs {
		if spec, ok := spec.(*ast.ImportSpec); ok {
			specs = append(specs, spec)
		}
	}
	return specs
}

func newImported(at span, spec *ast.ImportSpec) imported {
	i := imported{span: at, path: strings.Trim(spec.Path.Value, "\"`")}
	if spec.Name != nil {
		i.name = spec.Name.Name
	}
	return i
}

func functionNames(function *ast.FuncDecl) []string {
	names := []string{function.Name.Name}
	if function.Recv != nil && len(function.Recv.List) > 0 {
		names = slices.AppendSeq(names, maps.Keys(identifiers(function.Recv.List[0].Type)))
	}
	return names
}

func declaredNames(group *ast.GenDecl) []string {
	var names []string
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			names = append(names, spec.Name.Name)
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				names = append(names, name.Name)
			}
		}
	}
	return names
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
