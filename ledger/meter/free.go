package meter

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Free says that requests to some paths cost nothing. They pass untouched, even under a
// cap, and even if the meter would have taken them for calls to a model.
//
// A pattern that begins with a slash matches the end of a path, at any host. Any other
// begins with a host, and matches the whole path. One that ends with a slash matches all
// that is beneath it. A * stands for any part of a segment, as in [path.Match]:
//
//	meter.Free("/v1/rerank", "/indexes/*/query", "hooks.example.com/")
//
// Free panics if a pattern is malformed.
func Free(patterns ...string) Option {
	free := parsePatterns(patterns...)
	return func(t *transport) { t.free = append(t.free, free...) }
}

// knownFree has the requests of the providers' SDKs that run no model, or run one for nothing.
var knownFree = parsePatterns(
	// Counting tokens.
	"/count_tokens", "/count-tokens", "/count-tokens:rawPredict", "/responses/input_tokens",
	"/*:countTokens", "/*:computeTokens", "/tokenize",
	"/moderations",
	// Storing files and messages. Elsewhere than at OpenAI, a conversation can run a model.
	"/v1*/files", "/openai/files", "/uploads", "/uploads/*/parts", "/uploads/*/complete",
	"/threads", "/threads/*/messages", "*api.openai.com/v1/conversations/",
	"/cancel", "/*:cancel",
	// Getting credentials.
	"/token", "/*:generateAccessToken", "/*:generateIdToken", "sts.*amazonaws.com/",
)

// A pattern is one that [Free] takes, split at its slashes.
type pattern struct {
	host     string // empty for any
	segments []string
	isFolder bool
}

func parsePatterns(texts ...string) []pattern {
	patterns := make([]pattern, len(texts))
	for i, text := range texts {
		host, rest, hasPath := strings.Cut(text, "/")
		if _, err := path.Match(text, ""); err != nil || !hasPath || strings.HasSuffix(host, ":") {
			panic(fmt.Sprintf(`meter: %q is not a pattern; write it like "/v1/rerank" or "example.com/hooks/"`, text))
		}
		patterns[i] = pattern{host: strings.ToLower(host), segments: segments(rest), isFolder: strings.HasSuffix(text, "/")}
	}
	return patterns
}

func segments(urlPath string) []string {
	return strings.FieldsFunc(urlPath, func(c rune) bool { return c == '/' })
}

func matchesAny(patterns []pattern, u *url.URL) bool {
	if len(patterns) == 0 {
		return false
	}
	have := segments(u.Path)
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(u, have) })
}

func (p pattern) matches(u *url.URL, have []string) bool {
	if p.host != "" && !globs(p.host, strings.ToLower(u.Host)) && !globs(p.host, strings.ToLower(u.Hostname())) {
		return false
	}
	for start := range len(have) - len(p.segments) + 1 {
		end := start + len(p.segments)
		isPlaced := (p.host == "" || start == 0) && (p.isFolder || end == len(have))
		if isPlaced && slices.EqualFunc(p.segments, have[start:end], globs) {
			return true
		}
	}
	return false
}

func globs(glob, name string) bool {
	matched, _ := path.Match(glob, name) // parsePatterns has checked it
	return matched
}
