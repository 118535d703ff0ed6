package logs

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

var (
	failure = regexp.MustCompile(`^\s*--- FAIL|--- FAIL: Benchmark\S*$|^FAIL(\s|$)|^panic: |^fatal error: `)
	// setting is a "key: value" line that a set keeps, or a Unit line.
	setting = regexp.MustCompile(`^(pkg|` + strings.Join(samples.MachineKeys, "|") + `):|^Unit\s.*=`)
	// packageEdge is printed before or after all of a package's benchmarks.
	packageEdge = regexp.MustCompile(`^(PASS\s*$|ok  \t|goarch: )`)
	// prefixedSetting shows that something stands before every line.
	prefixedSetting = regexp.MustCompile(`\S\s*goarch: \w+\s*$`)
	commentedOut    = regexp.MustCompile(`^\s*(#|//)\s*$`)
	firstResult     = regexp.MustCompile(`^\s*Benchmark\S*\s+\d+\s+\S+ ns/op`)
)

// A sifter picks the results and settings out of a run's output, which it shares with all that the benchmarks print.
type sifter struct {
	kept     []line // results and settings, in the form that benchfmt reads
	messages messageReader

	tabbed   bool   // the results are laid out as go test does it
	margin   string // the indent of the whole output, as in a Markdown code block
	prefixed bool   // the lines start with something that is not understood

	announced map[string]bool // names that stood alone on a line, as -v prints them
	running   string          // the latest of those
	lone      []line          // names that stood alone where -v would not have put them
	waiting   *line           // a name whose figures have yet to come
	nameless  *line           // figures that followed no name
}

// sift fails on a result that it cannot read for sure, and on output that reports a failure.
func sift(lines []line) (*sifter, error) {
	// A failure comes first, as it explains any result that it cut short.
	if i := slices.IndexFunc(lines, func(l line) bool { return failure.MatchString(l.text) }); i >= 0 {
		return nil, lines[i].errorf("the run failed (%s); fix that and run the benchmarks again",
			strings.TrimSpace(lines[i].text))
	}
	s := &sifter{announced: map[string]bool{}}
	s.tabbed = slices.ContainsFunc(lines, func(l line) bool { return head.MatchString(l.text) })
	if i := slices.IndexFunc(lines, func(l line) bool { return firstResult.MatchString(l.text) }); i >= 0 {
		s.margin = lines[i].indent()
	}
	for _, l := range lines {
		if err := s.read(l); err != nil {
			return nil, err
		}
	}
	if err := s.checkNothingIsLeft(); err != nil {
		return nil, err
	}
	return s, checkEnd(lines)
}

func (s *sifter) read(l line) error {
	// While a name waits, the testing package holds its messages back.
	if s.waiting == nil && s.messages.readMessage(l) {
		return nil
	}
	if m := outcomeLine.FindStringSubmatch(l.text); m != nil {
		s.messages.readOutcome(m[1], m[2], s.announced)
		if m[1] == "SKIP" && s.waiting != nil && withoutProcs(s.waiting.text) == withoutProcs(m[2]) {
			s.waiting = nil
		}
		return nil
	}
	if at := head.FindStringSubmatchIndex(l.text); at != nil {
		return s.readHead(l, l.text[:at[0]], l.text[at[2]:at[3]], l.text[at[1]:])
	}
	if s.takeFigures(l.text) {
		return nil
	}
	if text := strings.TrimSpace(l.text); nameAtStart.MatchString(text) {
		name := strings.Fields(text)[0]
		return s.readNamed(l, name, strings.TrimPrefix(text, name))
	}
	return s.readOther(l)
}

// readHead takes a line in which go test began a result.
func (s *sifter) readHead(l line, before, name, rest string) error {
	switch {
	case commentedOut.MatchString(before):
		return nil
	case s.prefixed && strings.TrimSpace(before) != "":
		// The results could be read, but not the lines that say whose they are.
		return l.errorf("the lines start with text such as %q, which go test did not print; remove it", before)
	case areFigures(rest):
		return s.keepResult(l, name, rest)
	case countAtStart.MatchString(rest) || head.MatchString(rest):
		return damagedResult(l, name)
	}
	if err := s.checkNothingIsLeft(); err != nil {
		return err
	}
	s.messages.forget()
	s.waiting = new(l.with(name))
	s.takeFigures(rest)
	return nil
}

// takeFigures reports whether the text completed the result that was waiting.
func (s *sifter) takeFigures(text string) bool {
	if s.waiting == nil {
		return false
	}
	figures, found := figuresAfterPrinting(text)
	if found {
		s.kept = append(s.kept, s.waiting.with(s.waiting.text+" "+figures))
		s.waiting = nil
	}
	return found
}

// readNamed takes a line that starts with a benchmark's name, and has no head.
func (s *sifter) readNamed(l line, name, rest string) error {
	if meantAsResult(name, rest, s.tabbed) {
		if !areFigures(rest) {
			return damagedResult(l, name)
		}
		return s.keepResult(l, name, rest)
	}
	if rest != "" || s.waiting != nil {
		return nil
	}
	if procsSuffix.MatchString(name) && !s.announced[samples.Function(name)] {
		s.lone = append(s.lone, l.with(name))
		return nil
	}
	s.announced[name] = true
	s.running = name
	s.messages.forget()
	return s.checkNothingIsLeft()
}

func (s *sifter) readOther(l line) error {
	text := strings.TrimSpace(l.text)
	if s.nameless == nil && strings.Contains(text, "ns/op") && timedFigures.MatchString(l.text) {
		s.nameless = &l
	}
	if strings.Contains(text, "goarch") && prefixedSetting.MatchString(text) {
		s.prefixed = true
	}
	if indent := l.indent(); indent != "" && indent != s.margin {
		return nil
	}
	if setting.MatchString(text) {
		s.kept = append(s.kept, l.with(text))
	}
	if packageEdge.MatchString(text) {
		s.messages.forget()
		return s.checkNothingIsLeft()
	}
	return nil
}

func (s *sifter) keepResult(l line, name, figures string) error {
	// With -v a result comes whole, so figures before it were the benchmark's own printing.
	if name == s.running || withoutProcs(name) == s.running {
		s.nameless = nil
	}
	s.messages.forget()
	s.kept = append(s.kept, l.with(name+" "+figures))
	return s.checkNothingIsLeft()
}

// checkNothingIsLeft is called where no half of a result can find its other half any more.
func (s *sifter) checkNothingIsLeft() error {
	const remedy = "if the benchmark printed into its own result line, silence it or run it with -v"
	if s.waiting != nil {
		return s.waiting.errorf("the result of %s is damaged or cut off; %s", s.waiting.text, remedy)
	}
	if s.nameless != nil {
		return s.nameless.errorf("these figures belong to no benchmark; %s", remedy)
	}
	return nil
}

// checkEnd fails if the output stops at a benchmark's name, or within it.
func checkEnd(lines []line) error {
	for _, l := range slices.Backward(lines) {
		fields := strings.Fields(l.text)
		if len(fields) == 0 {
			continue
		}
		//nolint:gocritic // the line may stop within the prefix, so the order of the arguments is meant
		if len(fields) == 1 && (nameAtStart.MatchString(fields[0]) || strings.HasPrefix(samples.NamePrefix, fields[0])) {
			return damagedResult(l, fields[0])
		}
		break
	}
	return nil
}

func damagedResult(l line, name string) error {
	return l.errorf("the result of %s is damaged or cut off; it needs a count, and then values with units, "+
		`as in "1000 52.5 ns/op"`, name)
}
