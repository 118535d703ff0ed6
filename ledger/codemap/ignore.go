package codemap

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// ignoreRules stand in for git's list where git cannot be asked. They are the lines of the ignore
// files at and above a folder, outermost first, and mean what gitignore(5) says.
type ignoreRules []ignoreRule

type ignoreRule struct {
	folder      string         // that the pattern starts from; empty, or ends in a slash
	pattern     *regexp.Regexp // for the rest of a path
	negated     bool
	foldersOnly bool
}

// has lets the last rule that matches decide.
func (rules ignoreRules) has(name string, isFolder bool) bool {
	for _, rule := range slices.Backward(rules) {
		if (isFolder || !rule.foldersOnly) && rule.pattern.MatchString(name[len(rule.folder):]) {
			return rule.negated
		}
	}
	return true
}

// withFile returns the rules with those of a folder's ignore file, if it has one. Like git, it follows no link.
func (l *listing) withFile(rules ignoreRules, folder, file string) ignoreRules {
	name := path.Join(folder, file)
	if !isRegular(l.tree, name) {
		return rules
	}
	text, err := fs.ReadFile(l.tree, name)
	if err != nil {
		l.warnings = append(l.warnings, fmt.Sprintf("could not read %q: %v; the files that it ignores count", name, withoutPath(err)))
	}
	rules = slices.Clip(rules) // the folders beside this one share them
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if rule, ok := parseRule(strings.TrimRight(line, "\r\n")); ok {
			rule.folder = strings.TrimSuffix(name, file)
			rules = append(rules, rule)
		}
	}
	return rules
}

// parseRule returns false for a blank line, a comment, and a pattern that is malformed.
func parseRule(line string) (rule ignoreRule, ok bool) {
	glob := strings.TrimRight(line, " ")
	if glob == "" || glob[0] == '#' {
		return rule, false
	}
	if strings.HasSuffix(glob, `\`) && glob != line {
		glob += " " // a space that is escaped stays
	}
	glob, rule.negated = strings.CutPrefix(glob, "!")
	glob, rule.foldersOnly = strings.CutSuffix(glob, "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob // a bare name matches at any depth
	}
	var err error
	rule.pattern, err = regexp.Compile("(?s)^" + globToRegexp(strings.TrimPrefix(glob, "/")) + "$")
	return rule, err == nil
}

// globPart matches an escaped character, a class such as [a-z] or [![:digit:]], stars, or any one character.
var globPart = regexp.MustCompile(`(?s)\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\*+|.`)

func globToRegexp(glob string) string {
	var out strings.Builder
	parts := globPart.FindAllString(glob, -1)
	for i := 0; i < len(parts); i++ {
		part := parts[i]
		anyDepth := strings.HasPrefix(part, "**") && (i == 0 || parts[i-1] == "/")
		switch {
		case anyDepth && i == len(parts)-1:
			out.WriteString(".+")
		case anyDepth && parts[i+1] == "/":
			out.WriteString("(?:.+/)?")
			i++
		case part[0] == '*':
			out.WriteString("[^/]*")
		case part == "?":
			out.WriteString("[^/]")
		case strings.HasPrefix(part, "[!"), strings.HasPrefix(part, "[^"):
			out.WriteString("[^" + part[2:])
		case part[0] == '[': // if it is never closed, it does not compile
			out.WriteString(part)
		default:
			out.WriteString(regexp.QuoteMeta(strings.TrimPrefix(part, `\`)))
		}
	}
	return out.String()
}
