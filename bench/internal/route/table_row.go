package route

import (
	"fmt"
	"slices"
	"strings"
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
	return cell{text: Clean(record[at]), file: r.table.Name, line: line, column: column, number: at + 1}
}

func (r *reader) add(record []string) error {
	if err := r.checkLength(record); err != nil {
		return err
	}
	row, err := r.row(record)
	if err != nil {
		return err
	}
	r.models[row.Model] = true
	switch {
	case len(r.models) > MaxModels:
		return fmt.Errorf("%s: there are more than %d models; keep only those that you might use", r.line(), MaxModels)
	case len(r.table.Rows) == MaxRows:
		return fmt.Errorf("%s: there are more than %d rows; keep a sample of the tasks", r.line(), MaxRows)
	case row.Cost > MaxTotal-r.total:
		return fmt.Errorf("%s: the costs add up to over a billion dollars; write them in dollars, not in a smaller unit", r.line())
	}
	r.total += row.Cost
	r.table.Rows = append(r.table.Rows, row)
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

func (r *reader) row(record []string) (Row, error) {
	task := r.cell(record, TaskColumn)
	model := r.cell(record, ModelColumn)
	for _, name := range []cell{task, model} {
		if name.text == "" {
			return Row{}, name.errorf("is empty; name the %s in every row, or remove the row", name.column)
		}
	}
	success := r.cell(record, successColumn)
	cost := r.cell(record, costColumn)
	seconds := r.cell(record, secondsColumn)
	row := Row{
		Task:     task.text,
		Model:    model.text,
		Recorded: success.text != "" && cost.text != "",
		Timed:    seconds.text != "",
	}
	for _, label := range r.table.Labels {
		row.Labels = append(row.Labels, r.cell(record, label).text)
	}

	var err error
	row.Success, err = truth(success)
	if err != nil {
		return row, err
	}
	row.Cost, err = r.dollars(cost)
	if err != nil {
		return row, err
	}
	row.Seconds, err = r.seconds(seconds)
	return row, err
}

func truth(c cell) (bool, error) {
	switch strings.ToLower(c.text) {
	case "true", "yes", "1", "1.0": // pandas writes 1.0 in a column with gaps
		return true, nil
	case "false", "no", "0", "0.0", "":
		return false, nil
	}
	return false, c.errorf("is %.40q; write true or false, 1 or 0, or yes or no, or leave it empty if it is not known", c.text)
}
