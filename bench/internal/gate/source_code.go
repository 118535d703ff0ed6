// Package source answers questions about Go source text: whether an edit changed
// the code or only its comments, and which declarations a benchmark is made of.
package gate

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"
	"strings"
)

// SameCode reports whether two files differ only in comments and spacing, and so in their line numbers.
func SameCode(a, b []byte) bool {
	for _, text := range [][]byte{a, b} {
		file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
		if err != nil || usesCgo(file) { // whose comments are code
			return false
		}
	}
	return tokens(a) == tokens(b)
}

func usesCgo(file *ast.File) bool {
	for _, spec := range file.Imports {
		if spec.Path.Value == `"C"` {
			return true
		}
	}
	return false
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

// FunctionEdited reports whether the function at a line of the new file is absent from the old one, or differs there.
func FunctionEdited(oldText, newText []byte, line int) bool {
	for _, d := range parseSource("", newText).declarations {
		if d.firstLine <= line && line <= d.lastLine {
			return !slices.ContainsFunc(parseSource("", oldText).declarations, func(old *declaration) bool {
				return old.tokens() == d.tokens()
			})
		}
	}
	return false
}
