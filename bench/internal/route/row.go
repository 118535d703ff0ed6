package route

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/ledger"
)

// A cell is a text that knows its place, for messages.
type cell struct {
	text   string
	file   string
	line   int
	column string
	number int // of the column, from 1
}

func (c cell) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: column %d, %s, %s", c.file, c.line, c.number, c.column, fmt.Sprintf(format, args...))
}

// cell returns an empty one for a column that the file or the record lacks.
func (r *reader) cell(record []string, column string) cell {
	at, found := r.at[column]
	if !found || at >= len(record) {
		return cell{}
	}
	line, _ := r.csv.FieldPos(at)
	return cell{text: clean(record[at]), file: r.table.name, line: line, column: column, number: at + 1}
}

func (r *reader) add(record []string) error {
	if err := r.checkLength(record); err != nil {
		return err
	}
	row, err := r.row(record)
	if err != nil {
		return err
	}
	r.table.models[row.model] = true
	switch {
	case len(r.table.models) > maxModels:
		return fmt.Errorf("%s: there are more than %d models; keep only those that you might use", r.line(), maxModels)
	case len(r.table.rows) == maxRows:
		return fmt.Errorf("%s: there are more than %d rows; keep a sample of the tasks", r.line(), maxRows)
	case row.cost > maxTotal-r.total:
		return fmt.Errorf("%s: the costs add up to over a billion dollars; write them in dollars, not in a smaller unit", r.line())
	}
	r.total += row.cost
	r.table.rows = append(r.table.rows, row)
	return nil
}

func (r *reader) checkLength(record []string) error {
	if len(record) > len(r.header) && slices.ContainsFunc(record[len(r.header):], filled) {
		return fmt.Errorf("%s: the row has more cells than the header's %d; name the other columns, or put quotes around a cell that holds %q",
			r.line(), len(r.header), r.csv.Comma)
	}
	for _, name := range required {
		if r.at[name] >= len(record) {
			return fmt.Errorf("%s: the row ends before column %d, %s; give it all its cells, with %q between them",
				r.line(), r.at[name]+1, name, r.csv.Comma)
		}
	}
	return nil
}

func (r *reader) row(record []string) (outcome, error) {
	task := r.cell(record, taskColumn)
	model := r.cell(record, modelColumn)
	for _, name := range []cell{task, model} {
		if name.text == "" {
			return outcome{}, name.errorf("is empty; name the %s in every row, or remove the row", name.column)
		}
	}
	success := r.cell(record, successColumn)
	cost := r.cell(record, costColumn)
	seconds := r.cell(record, secondsColumn)
	row := outcome{
		task:     task.text,
		model:    model.text,
		recorded: success.text != "" && cost.text != "",
		timed:    seconds.text != "",
	}
	for _, label := range r.table.labels {
		row.labels = append(row.labels, r.cell(record, label).text)
	}

	var err error
	row.success, err = readSuccess(success)
	if err != nil {
		return row, err
	}
	row.cost, err = r.dollars(cost)
	if err != nil {
		return row, err
	}
	row.seconds, err = r.seconds(seconds)
	return row, err
}

func readSuccess(c cell) (bool, error) {
	switch strings.ToLower(c.text) {
	case "true", "yes", "1", "1.0": // pandas writes 1.0 in a column with gaps
		return true, nil
	case "false", "no", "0", "0.0", "":
		return false, nil
	}
	return false, c.errorf("is %.40q; write true or false, 1 or 0, or yes or no, or leave it empty if it is not known", c.text)
}

// thousands matches a number whose comma may be a decimal one, or may stand between thousands.
var thousands = regexp.MustCompile(`^\+?[1-9]\d{0,2},\d{3}$`)

// decimalMarks reads numbers with a decimal point or a decimal comma, as spreadsheets write either.
// It keeps the first cell with each, since only the whole file shows whether a mark is ambiguous.
type decimalMarks struct {
	point, comma cell
	settled      bool // by a comma that can only be a decimal one
}

// read returns the exact value of a cell's number. The example is for the error.
func (m *decimalMarks) read(c cell, number, example string) (*big.Rat, error) {
	value, ok := ledger.ParseDecimal(strings.Replace(strings.TrimPrefix(number, "+"), ",", ".", 1))
	switch {
	case strings.HasPrefix(number, "-") || strings.HasPrefix(number, "("):
		return nil, c.errorf("is %.40q; it cannot be negative, so write 0 or more, or leave it empty if it is not known", c.text)
	case !ok:
		return nil, c.errorf("is %.40q; write %s, with no thousands separator, or leave it empty if it is not known", c.text, example)
	case strings.Contains(number, ","):
		m.settled = m.settled || !thousands.MatchString(number)
		m.comma = cmp.Or(m.comma, c)
	case strings.Contains(number, "."):
		m.point = cmp.Or(m.point, c)
	}
	return value, nil
}

// check refuses a file in which a mark could stand between thousands.
func (m *decimalMarks) check(separator rune) error {
	const fix = "use one decimal mark in the whole file, and no thousands separator"
	switch {
	case m.comma.text == "":
		return nil
	case m.point.text != "":
		return m.comma.errorf("is %q, which is ambiguous as line %d has %q; %s", m.comma.text, m.point.line, m.point.text, fix)
	case !m.settled && separator != ';':
		return m.comma.errorf("is %q, which is ambiguous; write a decimal point, and no thousands separator", m.comma.text)
	}
	return nil
}

// dollars reads a cost exactly. A program that added floats may have written 0.30000000000000004,
// so what is finer than a nano-dollar is rounded, and counted.
func (r *reader) dollars(c cell) (ledger.Money, error) {
	if c.text == "" {
		return 0, nil
	}
	nanos, err := r.marks.read(c, strings.TrimSpace(strings.Trim(c.text, "$")), "dollars such as 0.02")
	if err != nil {
		return 0, err
	}
	nanos.Mul(nanos, big.NewRat(int64(ledger.Dollar), 1))
	if !nanos.IsInt() {
		r.table.rounded++
		nanos.Add(nanos, big.NewRat(1, 2))
	}
	whole := new(big.Int).Quo(nanos.Num(), nanos.Denom())
	if !whole.IsInt64() {
		return 0, c.errorf("is %.40q, which is over a billion dollars; write it in dollars, not in a smaller unit", c.text)
	}
	return ledger.Money(whole.Int64()), nil
}

func (r *reader) seconds(c cell) (float64, error) {
	if c.text == "" {
		return 0, nil
	}
	number, err := r.marks.read(c, c.text, "a number of seconds such as 1.5")
	if err != nil {
		return 0, err
	}
	seconds, _ := number.Float64() // the nearest is good enough
	return seconds, nil
}
