package route

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/input"
)

// The limits of a table. maxTotal leaves room in 64 bits for the checker's bill.
const (
	maxBytes  = 256 << 20
	maxRows   = 1_000_000
	maxModels = 200
	maxTotal  = 1_000_000_000 * ledger.Dollar
)

// A Table is the rows of a file, in the file's order.
type Table struct {
	name   string
	labels []string // the names of the other columns, in lower case
	rows   []outcome
	models map[string]bool
	// rounded counts the costs that were finer than a nano-dollar.
	rounded int

	mapping Mapping
}

// An outcome is one row of a table: a model's try of a task.
type outcome struct {
	task, model string
	// recorded is false if the success or the cost is empty. Neither then means anything.
	recorded bool
	success  bool
	cost     ledger.Money
	timed    bool
	seconds  float64
	labels   []string // in the order of the table's
}

// A reader turns records into rows.
type reader struct {
	csv    *csv.Reader
	table  *Table
	header []string
	at     map[string]int // where each column is in a record
	marks  decimalMarks
	total  ledger.Money
}

// Read reads a CSV file as spreadsheets save it. The name is for messages. The mapping may be nil.
func Read(name string, file io.Reader, mapping Mapping) (*Table, error) {
	text, err := decode(name, file)
	if err != nil {
		return nil, err
	}
	r := &reader{csv: newCSV(separate(text, mapping)), table: &Table{name: name, mapping: mapping, models: map[string]bool{}}}
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	for {
		record, err := nextRecord(r.csv)
		if errors.Is(err, io.EOF) {
			return r.table, r.finish()
		}
		if err != nil {
			return nil, r.explain(err)
		}
		if err := r.add(record); err != nil {
			return nil, err
		}
	}
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode returns the file in UTF-8, with Unix line ends.
func decode(name string, file io.Reader) (string, error) {
	data, err := input.ReadText(file, maxBytes)
	if errors.Is(err, input.ErrTooLarge) {
		return "", fmt.Errorf("%s: %w; keep a sample of its tasks", name, err)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w; give a CSV file", name, err)
	}
	return lineEnds.Replace(string(data)), nil
}

// sepLine is how a file tells Excel its separator.
var sepLine = regexp.MustCompile(`^(?i)"?sep=([,;\t|])"?[,;\t ]*\n`)

// separate returns the separator that the text names, or else the one that gives the header the
// most required columns, and then the most cells. A sep= line is left blank, so that the lines keep their numbers.
func separate(text string, mapping Mapping) (rest string, separator rune) {
	if match := sepLine.FindStringSubmatch(text); match != nil {
		return text[len(match[0])-1:], rune(match[1][0])
	}
	separator = ','
	most, widest := 0, 0
	for _, candidate := range ",;\t" {
		record, _ := nextRecord(newCSV(text, candidate)) // with the wrong separator, quotes look misplaced
		found := 0
		for _, cell := range record {
			if slices.Contains(required, mapping.rename(heading(cell))) {
				found++
			}
		}
		if found > most || found == most && len(record) > widest {
			separator = candidate
			most, widest = found, len(record)
		}
	}
	return text, separator
}

func newCSV(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
	return r
}

// nextRecord skips the records that have only empty cells.
func nextRecord(r *csv.Reader) ([]string, error) {
	for {
		record, err := r.Read()
		if err != nil || slices.ContainsFunc(record, filled) {
			return record, err
		}
	}
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

func (r *reader) explain(err error) error {
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		const fix = `put the whole cell in quotes, and write a quote inside it as ""`
		return fmt.Errorf("%s:%d: %w; %s", r.table.name, parse.StartLine, parse.Err, fix)
	}
	return err
}

// line says where the last record began.
func (r *reader) line() string {
	line, _ := r.csv.FieldPos(0)
	return fmt.Sprintf("%s:%d", r.table.name, line)
}

func (r *reader) finish() error {
	if len(r.table.rows) == 0 {
		return fmt.Errorf("%s has a header and no rows; add a row for each try of a task by a model", r.table.name)
	}
	if !slices.ContainsFunc(r.table.rows, func(row outcome) bool { return row.recorded }) {
		return fmt.Errorf("no row of %s has both a success and a cost; "+
			"a ledger leaves the cost empty if the usage was not metered or the model has no price, so meter and price it, "+
			"or fill them in, with 0 for a try that was free", r.table.name)
	}
	return r.marks.check(r.csv.Comma)
}
