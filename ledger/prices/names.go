package prices

import (
	"regexp"
	"slices"
	"strings"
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

// listedForms returns the spellings under which a table's name is found, the
// most exact first.
func listedForms(name string) (forms []string) {
	for _, form := range withoutPrefixes(name) {
		forms = append(forms, spelling(form))
	}
	return forms
}

// spelling makes claude-sonnet-4.5 and claude-sonnet-4-5 one name.
func spelling(name string) string { return strings.ReplaceAll(name, ".", "-") }

// BaseName returns a model's name without its provider, region, version and date,
// so that two records of one call can be seen to name the same model.
func BaseName(model string) string {
	forms := soughtForms(model)
	return spelling(forms[len(forms)-1])
}
