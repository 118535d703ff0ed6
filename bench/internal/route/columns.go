package route

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger/input"
)

// The columns that have a meaning of their own. Any other is a label.
const (
	taskColumn    = "task"
	modelColumn   = "model"
	successColumn = "success"
	costColumn    = "cost"
	secondsColumn = "seconds"
)

var required = []string{taskColumn, modelColumn, successColumn, costColumn}

var meanings = append(slices.Clip(required), secondsColumn)

// A keyColumn is a column that rows can be split by: the task, the model or a label.
type keyColumn struct {
	name  string
	value func(*outcome) string
}

// key joins a row's values in the columns. Keys sort as those values do.
func (row *outcome) key(columns []keyColumn) (key string) {
	for _, column := range columns {
		key += column.value(row) + "\x00" // no cell holds a zero byte, and it sorts first
	}
	return key
}

// columns returns all that rows can be split by.
func (t *Table) columns() []keyColumn {
	columns := []keyColumn{
		{name: modelColumn, value: func(r *outcome) string { return r.model }},
		{name: taskColumn, value: func(r *outcome) string { return r.task }},
	}
	for i, name := range t.labels {
		columns = append(columns, keyColumn{name: name, value: func(r *outcome) string { return r.labels[i] }})
	}
	return columns
}

// selectColumns returns the named columns, each once.
func (t *Table) selectColumns(names []string) ([]keyColumn, error) {
	all := t.columns()
	var known []string
	for _, column := range all {
		known = append(known, column.name)
	}
	var selected []keyColumn
	for _, typed := range names {
		name := heading(typed)
		if !slices.Contains(meanings, name) {
			name = t.mapping.rename(name)
		}
		at := slices.Index(known, name)
		switch {
		case name == successColumn || name == costColumn || name == secondsColumn:
			return nil, fmt.Errorf("%s is a result of a try, so it cannot explain one; %s", name, input.OneOf(known))
		case at < 0:
			return nil, fmt.Errorf("%s has no column %q; %s", t.name, typed, input.Suggest(name, known))
		case !slices.ContainsFunc(selected, func(c keyColumn) bool { return c.name == name }):
			selected = append(selected, all[at])
		}
	}
	return selected, nil
}

// clean returns a name as tables hold it, so that names that look the same are the same.
func clean(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

func heading(cell string) string { return strings.ToLower(clean(cell)) }

// A Mapping gives a file's own heading for the task, the model, the success, the cost or the seconds.
type Mapping map[string]string

// ParseMapping reads pairs such as "task=task_id", as --column takes them.
func ParseMapping(pairs []string) (Mapping, error) {
	m := Mapping{}
	for _, pair := range pairs {
		meaning, name, _ := strings.Cut(pair, "=")
		meaning, name = heading(meaning), heading(name)
		switch {
		case name == "":
			return nil, fmt.Errorf("--column is %q; write a meaning and your column's name, as in task=task_id", pair)
		case !slices.Contains(meanings, meaning):
			return nil, fmt.Errorf("--column is %q, and %q is no meaning; the meaning comes first: %s", pair, meaning, input.OneOf(meanings))
		case m[meaning] != "" && m[meaning] != name:
			return nil, fmt.Errorf("--column gives both %q and %q as the %s; keep one", m[meaning], name, meaning)
		case m[meaning] == "" && slices.Contains(slices.Collect(maps.Values(m)), name):
			return nil, fmt.Errorf("--column gives %q two meanings; keep one", name)
		}
		m[meaning] = name
	}
	return m, nil
}

// rename returns what a table calls the column with a heading.
func (m Mapping) rename(heading string) string {
	for meaning, name := range m {
		if name == heading {
			return meaning
		}
	}
	if m[heading] != "" { // another column has taken its meaning, so it is a label
		return "original_" + heading
	}
	return heading
}

func (r *reader) readHeader() error {
	record, err := nextRecord(r.csv)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is empty; the first row must name the columns task, model, success and cost", r.table.name)
	}
	if err != nil {
		return r.explain(err)
	}
	for !filled(record[len(record)-1]) {
		record = record[:len(record)-1]
	}
	r.at = map[string]int{}
	for i, cell := range record {
		name := r.table.mapping.rename(heading(cell))
		r.header = append(r.header, heading(cell))
		if name == "" { // such as the row numbers that pandas writes
			continue
		}
		if _, taken := r.at[name]; taken {
			return fmt.Errorf("%s: two columns are named %q; rename or remove one", r.line(), heading(cell))
		}
		r.at[name] = i
		if !slices.Contains(meanings, name) {
			r.table.labels = append(r.table.labels, name)
		}
	}
	return r.checkColumns(strings.Join(record, string(r.csv.Comma)))
}

// checkColumns refuses a header that lacks a mapped or a required column. It proposes
// a mapping and never applies it, since a wrong guess would give wrong figures in silence.
func (r *reader) checkColumns(header string) error {
	var missing, proposed []string
	for _, meaning := range meanings {
		_, found := r.at[meaning]
		switch name := r.table.mapping[meaning]; {
		case !found && name != "":
			return fmt.Errorf("%s: there is no column %q, which --column gives as the %s; %s", r.line(), name, meaning, input.Suggest(name, r.header))
		case !found && slices.Contains(required, meaning):
			missing = append(missing, fmt.Sprintf("%q", meaning))
			proposed = append(proposed, meaning+"="+likelyColumn(meaning, r.table.labels))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	flag := strings.Join(proposed, ",")
	if strings.Contains(flag, " ") {
		flag = "'" + flag + "'"
	}
	return fmt.Errorf("%s: there is no column %s in %.80q; name the columns in the first row, or say which is which, as in --column %s",
		r.line(), strings.Join(missing, " or "), header, flag)
}

// usualWords are those that people's headings have for each required column, the likeliest first.
var usualWords = map[string][]string{
	taskColumn:    {"task", "instance", "problem", "question", "case", "example", "sample", "item"},
	modelColumn:   {"model", "llm", "engine"},
	successColumn: {"success", "solved", "resolved", "pass", "correct"},
	costColumn:    {"cost", "usd", "dollars", "spend"},
}

// unfit matches a heading in another unit, or with a character that a shell or the flag would read.
var unfit = regexp.MustCompile(`(^|[_ -])(per|rate)($|[_ -])|cents|micro|nano|[^\pL\pN_. -]`)

// likelyColumn returns the shortest of the labels that has a usual word for the meaning, or else "NAME".
func likelyColumn(meaning string, labels []string) string {
	for _, word := range usualWords[meaning] {
		fit := stats.Filter(labels, func(label string) bool { return strings.Contains(label, word) && !unfit.MatchString(label) })
		if len(fit) > 0 {
			return slices.MinFunc(fit, func(a, b string) int { return len(a) - len(b) })
		}
	}
	return "NAME"
}
