package explore

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger/input"
)

// The errors of parseSetting and parseAxis follow the flag and its text, as in `--set "limit" needs a key...`.

func parseSetting(text string) (fixtures.Setting, error) {
	path, value, found := cutKey(text)
	if !found {
		return fixtures.Setting{}, errors.New("needs a key and a value; write it as in --set limit=8")
	}
	if value == "" {
		return fixtures.Setting{}, fmt.Errorf("has no value; give one, or write %s=none to take the key out", path)
	}
	return fixtures.Setting{Path: path, Value: value}, nil
}

// thousands matches what is left of a number such as 10,000 when it is split at its comma.
var thousands = regexp.MustCompile(`^0\d\d$`)

func parseAxis(text string) (gridAxis, error) {
	path, list, found := cutKey(text)
	if !found {
		return gridAxis{}, errors.New("needs a key and values; write it as in --vary limit=4,8,16")
	}
	if list == "" {
		return gridAxis{}, fmt.Errorf("has no values; list them, as in %s=A,B,C", path)
	}
	values, err := splitList(list)
	if err != nil {
		return gridAxis{}, err
	}
	for i, value := range values {
		if value == "" {
			return gridAxis{}, errors.New("has an empty value; remove the comma, or write none to take the key out")
		}
		if i > 0 && thousands.MatchString(value) {
			return gridAxis{}, fmt.Errorf("splits %s,%s in two; write %[1]s%[2]s", values[i-1], value)
		}
	}
	return gridAxis{Path: path, Values: values}, nil
}

// namedKey matches a setting whose path has a name in it. The name may have an = of its own.
var namedKey = regexp.MustCompile(`(?s)^((?:tasks|agents|models)\..+?\.[\w-]+)\s*=(.*)`)

func cutKey(text string) (path, value string, found bool) {
	if match := namedKey.FindStringSubmatch(text); match != nil {
		return match[1], strings.TrimSpace(match[2]), true
	}
	path, value, found = strings.Cut(text, "=")
	path = strings.TrimSpace(path)
	return path, strings.TrimSpace(value), found && path != ""
}

// listToken matches a quoted text, a run of plain text, or else one character. A quote within
// plain text, as in o'clock, is plain, as it is in YAML.
var listToken = regexp.MustCompile(`(?s)"(\\.|[^"\\])*"|'[^']*'|[^\s,:{}\[\]"'][^,:{}\[\]]*|.`)

// splitList splits at the commas that are outside all brackets and quotes.
func splitList(list string) ([]string, error) {
	var values []string
	var value strings.Builder
	depth := 0
	for _, token := range listToken.FindAllString(list+",", -1) {
		switch token {
		case "{", "[":
			depth++
		case "}", "]":
			depth--
		case `"`, "'":
			return nil, errors.New("has a quote that is never closed; close it")
		}
		if token != "," || depth != 0 {
			value.WriteString(token)
			continue
		}
		values = append(values, strings.TrimSpace(value.String()))
		value.Reset()
	}
	if depth != 0 {
		return nil, errors.New("has brackets that do not match; close each one, and put the list in quotes for the shell")
	}
	return values, nil
}

// ParseP95 reads the value of --p95.
func ParseP95(text string) (time.Duration, error) {
	d, err := input.Parse("--p95", text, input.Field.Duration)
	if err == nil && d > 0 {
		return d, nil
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return 0, fmt.Errorf("--p95 is %q, which has no unit; write %[2]ss or %[2]sms", text, text)
	}
	return 0, fmt.Errorf("--p95 is %q; write a duration above 0, such as 20s or 500ms", text)
}

// smaller reports whether a's settings are below b's. The first axis on which they differ in
// size decides. Values that have no size, such as the names of models, are passed over.
func smaller(a, b *gridRow) bool {
	for i := range a.Varied {
		sizeA, hasA := sizeOf(a.Varied[i])
		sizeB, hasB := sizeOf(b.Varied[i])
		if hasA && hasB && sizeA != sizeB {
			return sizeA < sizeB
		}
	}
	return false
}

var (
	// unbounded lists the keys for which 0, or no value, means no limit or never.
	unbounded = []string{"limit", "deadline", "budget", "capacity", "rpm", "tpm", "open", "timeout", "hedge"}
	// naming lists those whose value is a name, even if it looks like a number.
	naming = []string{"model", "agent", "workflow"}

	numberMarks = strings.NewReplacer("$", "", ",", "", "_", "", `"`, "", "'", "")
)

// sizeOf reads a setting as a number, a share, a duration or a rate.
func sizeOf(s fixtures.Setting) (size float64, ok bool) {
	key := lastKey(canonical(s.Path))
	if slices.Contains(naming, key) {
		return 0, false
	}
	size, ok = quantity(s.Value)
	if ok && size == 0 && slices.Contains(unbounded, key) {
		return math.Inf(1), true
	}
	return size, ok
}

func quantity(text string) (float64, bool) {
	if strings.EqualFold(text, "none") {
		return 0, true
	}
	if n, err := strconv.ParseFloat(numberMarks.Replace(text), 64); err == nil {
		return n, true
	}
	if share, err := input.Parse("", text, input.Field.Share); err == nil {
		return share, true
	}
	if d, err := input.Parse("", text, input.Field.Duration); err == nil {
		return float64(d), true
	}
	perMinute, err := input.Parse("", text, input.Field.PerMinute)
	return perMinute, err == nil
}
