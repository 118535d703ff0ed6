// Package proxy has what it takes to lead a command's model calls to flowbench, which records or simulates them.
//
// There are two ways. The SDKs take a base URL from the environment. A fixed https address goes through HTTPS_PROXY,
// whose certificates come from an [Authority] that the command is told to trust.
package proxy

import (
	"io"
	"log"
	"slices"
	"strings"
)

// A Vendor is one whose SDKs take their address from the environment.
type Vendor struct {
	Variables []string
	Usual     string
}

// Vendors are all three.
var Vendors = []Vendor{
	{[]string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, "https://api.openai.com/v1"},
	{[]string{"ANTHROPIC_BASE_URL"}, "https://" + AnthropicHost},
	{[]string{"GOOGLE_GEMINI_BASE_URL"}, "https://generativelanguage.googleapis.com"},
}

// AnthropicHost serves Anthropic's API.
const AnthropicHost = "api.anthropic.com"

// Address returns where the vendor's SDKs would go, and the first of its variables that says so.
func (v Vendor) Address(env Environment) (address, variable string) {
	for _, variable := range v.Variables {
		if value := env[variable]; value != "" {
			return value, variable
		}
	}
	return v.Usual, v.Variables[0]
}

// usualHosts are those of the three vendors, and of the best-known hosts that serve their APIs.
var usualHosts = []string{
	"api.openai.com", AnthropicHost, "generativelanguage.googleapis.com", "aiplatform.googleapis.com", "openai.azure.com", "services.ai.azure.com",
	"openrouter.ai", "ai-gateway.vercel.sh", "api.groq.com", "api.mistral.ai", "api.deepseek.com", "api.x.ai", "api.together.xyz", "api.fireworks.ai", "api.cerebras.ai",
}

// IsProvider reports whether a host is a usual provider's, or one of the others. Each stands for its subdomains too.
func IsProvider(host string, others []string) bool {
	host = strings.ToLower(host)
	if strings.HasSuffix(host, "-aiplatform.googleapis.com") { // Vertex has one for each region
		return true
	}
	return slices.ContainsFunc(slices.Concat(usualHosts, others), func(known string) bool { return strings.HasSuffix("."+host, "."+strings.ToLower(known)) })
}

// IsTelemetry reports whether a path is one to which an SDK sends its traces. That costs nothing.
func IsTelemetry(path string) bool { return strings.Contains(path, "/traces/") }

// Env returns the variables that send https requests through the proxy at that URL, but for those to this machine and to the direct hosts.
// They replace the user's own exceptions, as one for a provider would hide its calls.
func Env(url string, direct ...string) []string {
	exceptions := strings.Join(append([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}, direct...), ",")
	return []string{"HTTPS_PROXY=" + url, "https_proxy=" + url, "NO_PROXY=" + exceptions, "no_proxy=" + exceptions, "NODE_USE_ENV_PROXY=1"}
}

// Established is the answer that opens a tunnel.
const Established = "HTTP/1.1 200 Connection established\r\n\r\n"

// SilentLog is for the servers' own complaints, since standard error is the command's.
var SilentLog = log.New(io.Discard, "", 0)
