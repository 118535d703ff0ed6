package prices

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/ledger/input"
)

var (
	// A Bedrock id is [REGION.]VENDOR.MODEL[-vN:M].
	bedrockRegion  = regexp.MustCompile(`^(us|us-gov|eu|apac|au|ca|jp|global)\.`)
	bedrockVendor  = regexp.MustCompile(`^(anthropic|amazon|meta|mistral|cohere|ai21|deepseek|openai|qwen|writer|google)\.`)
	bedrockVersion = regexp.MustCompile(`-v\d+:\d+$`)
	// Only a whole date goes. Four digits, as in gpt-4-0613, mark models whose
	// prices differ from the undated one's.
	date = regexp.MustCompile(`[-@](20\d\d-\d\d-\d\d|20\d{6}|latest)$`)
	// A tuned model is ft:BASE:OWNER:SUFFIX:ID, and costs more than its base.
	tuned = regexp.MustCompile(`^ft:[^:]+`)
	// Pydantic AI and LangChain write PROVIDER:MODEL. Ollama and OpenRouter write
	// MODEL:VARIANT, so only known providers count.
	providerColon = regexp.MustCompile(`^(openai|anthropic|google|azure|bedrock|groq|mistral|cohere|deepseek|xai|openrouter)[a-z_-]*:`)
)

// splitProvider cuts the first prefix off a name such as "azure/gpt-4o".
func splitProvider(name string) (prefix, rest string) {
	if found := providerColon.FindString(name); found != "" {
		return strings.TrimSuffix(found, ":"), name[len(found):]
	}
	if prefix, rest, ok := strings.Cut(name, "/"); ok {
		return prefix, rest
	}
	return "", name
}

// withoutPrefixes returns a name in lower case, and then with one prefix fewer each time.
func withoutPrefixes(name string) []string {
	forms := []string{strings.ToLower(strings.TrimSpace(name))}
	for {
		last := forms[len(forms)-1]
		_, rest := splitProvider(last)
		if rest == last {
			return forms
		}
		forms = append(forms, rest)
	}
}

// soughtForms returns the names to try for a call's model, the most exact first.
func soughtForms(name string) []string {
	forms := withoutPrefixes(name)
	last := forms[len(forms)-1]
	if base := tuned.FindString(last); base != "" {
		return append(forms, base)
	}
	for _, part := range []*regexp.Regexp{bedrockRegion, bedrockVendor, bedrockVersion} {
		last = part.ReplaceAllString(last, "")
		forms = append(forms, last)
	}
	for _, form := range slices.Clone(forms) {
		forms = append(forms, date.ReplaceAllString(form, ""))
	}
	return slices.Compact(forms)
}

// spelling makes claude-sonnet-4.5 and claude-sonnet-4-5 one name.
func spelling(name string) string { return strings.ReplaceAll(name, ".", "-") }

// BaseName returns a model's name without its provider, region, version and date,
// so that two records of one call can be seen to name the same model.
func BaseName(model string) string {
	forms := soughtForms(model)
	return spelling(forms[len(forms)-1])
}

// CheckProviders refuses a name that is none of the table's providers.
func (t *Table) CheckProviders(names ...string) error {
	for _, name := range names {
		if t.format == ownFormat || len(t.named(name)) > 0 {
			continue
		}
		var ids []string
		for _, p := range t.providers {
			ids = append(ids, p.id)
		}
		slices.Sort(ids)
		return fmt.Errorf("the %s table has no provider %q; %s", t.format, name, input.Suggest(name, ids))
	}
	return nil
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
