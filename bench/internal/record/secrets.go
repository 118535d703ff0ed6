package record

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/flowbench/flowbench/bench/internal/proxy"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// Only these headers and keys of a query are stored.
var (
	harmlessHeaders = []string{
		"Content-Type", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta", "X-Vertex-Ai-Llm-Shared-Request-Type", recording.AgentHeader,
		"Openai-Processing-Ms", "X-Envoy-Upstream-Service-Time", "Server-Timing", "Retry-After",
	}
	harmlessQueryKeys = []string{"alt", "$alt", "api-version", "beta"}
)

// secrets are the values that must be in no body. A value is one if it was sent or kept as a credential.
type secrets map[string]bool

// shortestSecret keeps a dummy key such as "test" from blanking that word in every prompt.
const shortestSecret = 8

var (
	credentialName = regexp.MustCompile(`(?i)auth|api-?key|(^|[-_])key$|token|secret|passw|cookie|signature|^sig$|credential`)
	// dummyKey is a word such as "placeholder", which a local server takes for a key.
	dummyKey = regexp.MustCompile(`^[a-z]{1,15}$`)
	// keyShapes are the vendors' keys, and a few that tools often handle. They are removed even if nothing sent them as a credential.
	keyShapes = regexp.MustCompile(`(?:\b|\\[nt])(sk-[\w-]{20,}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|gsk_\w{20,}|xai-\w{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|` +
		`xox[abpr]-[\w-]{20,}|AKIA[A-Z0-9]{16}|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})`)
	// credentialMember is how a request hands the provider a key to another server, such as one for MCP.
	credentialMember = regexp.MustCompile(`(?i)"(?:authorization(?:_token)?|(?:x-)?api[-_]?key)"\s*:\s*"([^"\\]+)"|"headers"\s*:\s*(\{[^{}]*\})`)
)

func secretsIn(env proxy.Environment) secrets {
	s := secrets{}
	for name, value := range env {
		if samples.IsKey(name, value) {
			s.add(value)
		}
		if samples.NamesPassword(name) {
			s.addPassword(value)
		}
		if u, err := url.Parse(value); err == nil && u.Host != "" {
			s.addFrom(nil, u)
		}
	}
	return s
}

// add takes a credential with or without its scheme, such as Bearer.
func (s secrets) add(value string) {
	value = strings.TrimSpace(value)
	if scheme, rest, _ := strings.Cut(value, " "); slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		value = strings.TrimSpace(rest)
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && strings.EqualFold(scheme, "basic") {
			_, password, _ := strings.Cut(string(decoded), ":")
			s.addPassword(password)
		}
	}
	if !dummyKey.MatchString(value) {
		s.addPassword(value)
	}
}

// addPassword takes it in each way that a URL or JSON may spell it, and JSON inside JSON, as a tool's arguments are.
func (s secrets) addPassword(value string) {
	if len(value) < shortestSecret {
		return
	}
	s[url.QueryEscape(value)] = true
	for _, once := range inJSON(value) {
		for _, twice := range inJSON(once) {
			s[twice] = true
		}
	}
}

// inJSON returns a text as it is, and as the usual encoders write it in a string.
func inJSON(text string) []string {
	least, _ := jsontext.AppendQuote(nil, text) // it replaces what is no UTF-8
	forHTML, _ := json.Marshal(text)            // Go's
	plain := string(least[1 : len(least)-1])
	var ascii strings.Builder // Python's
	for _, unit := range utf16.Encode([]rune(plain)) {
		if unit < utf8.RuneSelf {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return []string{text, plain, string(forHTML[1 : len(forHTML)-1]), ascii.String(), strings.ReplaceAll(ascii.String(), "/", `\/`)}
}

func (s secrets) addFrom(header http.Header, u *url.URL) {
	for _, fields := range []map[string][]string{header, u.Query()} {
		for name, values := range fields {
			if credentialName.MatchString(name) && !strings.EqualFold(name, "Idempotency-Key") {
				for _, value := range values {
					s.add(value)
				}
			}
		}
	}
	if u.User != nil {
		password, _ := u.User.Password()
		s.addPassword(cmp.Or(password, u.User.Username()))
	}
}

func (s secrets) addFromBody(body []byte) {
	for _, found := range credentialMember.FindAllSubmatch(body, -1) {
		s.add(string(found[1]))
		var headers map[string]string
		_ = json.Unmarshal(found[2], &headers) // what is no such map has no headers
		for name, value := range headers {
			if credentialName.MatchString(name) {
				s.add(value)
			}
		}
	}
}

// clean returns the exchanges as they may be stored, and how many times a secret was removed.
func (s secrets) clean(exchanges []*recording.Exchange) (cleaned []recording.Exchange, removed int) {
	for _, x := range exchanges {
		clean := *x
		// A body that cannot be read cannot be searched for keys, and is dropped.
		clean.Request.Body, _ = x.Request.Plain()
		clean.Response.Body, _ = x.Response.Plain()
		if len(clean.Response.Body) != len(x.Response.Body) {
			clean.Chunks = nil // their offsets are those of the compressed body
		}
		s.addFromBody(clean.Request.Body)
		cleaned = append(cleaned, clean)
	}
	for i := range cleaned {
		x := &cleaned[i]
		u, _ := url.Parse(x.URL) // it was made from a URL
		query := url.Values(s.keep(u.Query(), harmlessQueryKeys))
		address := []byte((&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawQuery: query.Encode()}).String())
		removed += s.mask(address) + s.mask(x.Request.Body) + s.mask(x.Response.Body) + s.maskAcrossDeltas(x.Response.Body)
		x.URL = string(address)
		x.Request.Header, x.Response.Header = s.keep(x.Request.Header, harmlessHeaders), s.keep(x.Response.Header, harmlessHeaders)
	}
	return cleaned, removed
}

func (s secrets) keep(fields map[string][]string, names []string) map[string][]string {
	kept := map[string][]string{}
	for _, name := range names {
		for _, value := range fields[name] {
			text := []byte(value)
			s.mask(text)
			kept[name] = append(kept[name], string(text))
		}
	}
	return kept
}

// mask overwrites each secret with as many stars, so that a prompt keeps its size and a chunk its offset.
func (s secrets) mask(text []byte) int {
	var places [][2]int
	for secret := range s {
		for from := 0; ; {
			at := bytes.Index(text[from:], []byte(secret))
			if at < 0 {
				break
			}
			from += at + len(secret)
			places = append(places, [2]int{from - len(secret), from})
		}
	}
	for _, found := range keyShapes.FindAllSubmatchIndex(text, -1) {
		places = append(places, [2]int{found[2], found[3]})
	}
	removed := 0
	for _, place := range places {
		if text[place[0]] != '*' {
			removed++
		}
		// A number stays one, or the body would be no JSON.
		filler := byte('*')
		if len(bytes.Trim(text[place[0]:place[1]], "0123456789")) == 0 {
			filler = '1'
		}
		copy(text[place[0]:place[1]], bytes.Repeat([]byte{filler}, place[1]-place[0]))
	}
	return removed
}

var stringMember = regexp.MustCompile(`"(\w+)"\s*:\s*"((?:[^"\\]|\\.)*)"`)

// maskAcrossDeltas finds a secret that a model has repeated in a stream, where each event has only a few of its characters.
// It joins the values of each key, such as "content", and masks them as one text.
func (s secrets) maskAcrossDeltas(body []byte) (removed int) {
	pieces := map[string][][]byte{}
	for _, found := range stringMember.FindAllSubmatch(body, -1) {
		pieces[string(found[1])] = append(pieces[string(found[1])], found[2])
	}
	for _, values := range pieces {
		joined := bytes.Join(values, nil)
		removed += s.mask(joined)
		for _, value := range values { // each is a slice of the body
			joined = joined[copy(value, joined):]
		}
	}
	return removed
}
