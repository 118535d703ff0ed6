package prices

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// CheckProviders refuses a name that is none of the table's providers.
func (t *Table) CheckProviders(names ...string) error {
	for _, name := range names {
		if t.format == ownFormat || len(t.named(name)) > 0 {
			continue
		}
		return fmt.Errorf("the %s table has no provider %q; use one of %s", t.format, name, strings.Join(t.suggestProviders(name), ", "))
	}
	return nil
}

// suggestProviders returns the providers' ids. Of a long list it keeps those that start as name does.
func (t *Table) suggestProviders(name string) []string {
	const most = 30
	start := fmt.Sprintf("%.2s", strings.ToLower(name))
	var all, alike []string
	for _, p := range t.providers {
		all = append(all, p.id)
		if strings.HasPrefix(p.id, start) {
			alike = append(alike, p.id)
		}
	}
	if len(all) > most && len(alike) > 0 {
		return slices.Sorted(slices.Values(alike))
	}
	return slices.Sorted(slices.Values(all))
}

// named returns the providers that go by a name, the likeliest first. Tables
// and traces spell one provider in many ways, and a table may split it in several.
func (t *Table) named(name string) (found []*provider) {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "" {
		return nil
	}
	seller := sellerOf(name)
	for _, matches := range []func(p *provider) bool{
		func(p *provider) bool { return strings.EqualFold(p.id, name) },
		func(p *provider) bool { return p.seller == seller },
		func(p *provider) bool { return p.id != "" && p.seller == sisterSellers[seller] },
	} {
		for _, p := range t.providers {
			if matches(p) && !slices.Contains(found, p) {
				found = append(found, p)
			}
		}
	}
	if len(found) > 0 {
		return found
	}
	// The table's own rules come last, as "contains openai" also fits Azure's name.
	for _, p := range t.providers {
		if p.knownAs.matches(name) {
			return []*provider{p}
		}
	}
	return nil
}

// sellers maps a word in a provider's name to the seller that it means. The order
// matters: Azure's name may have "openai" in it, and Vertex's has "google".
var sellers = []struct{ word, seller string }{
	{"bedrock", "aws"}, {"amazon", "aws"},
	{"azure", "azure"}, {"az.ai", "azure"},
	{"vertex", "vertex"},
	{"gemini", "google"}, {"google", "google"}, {"gcp", "google"},
}

// sisterSellers stand in for each other, as many tables and traces do not tell them apart.
var sisterSellers = map[string]string{"vertex": "google", "google": "vertex"}

var punctuation = regexp.MustCompile(`[^a-z0-9]`)

// sellerOf returns one spelling for the likes of "x_ai", "x-ai" and "xai.chat".
func sellerOf(provider string) string {
	provider = strings.ToLower(provider)
	for _, known := range sellers {
		if strings.Contains(provider, known.word) {
			return known.seller
		}
	}
	provider, _, _ = strings.Cut(provider, ".")
	provider = punctuation.ReplaceAllString(provider, "")
	return strings.TrimSuffix(strings.TrimSuffix(provider, "chat"), "ai")
}

// selfHosted reports whether a provider is a server that people run themselves,
// to which no seller's price applies.
func selfHosted(provider string) bool {
	return slices.Contains([]string{"ollama", "vllm", "hostedvllm", "lmstudio", "llamacpp"}, sellerOf(provider))
}
