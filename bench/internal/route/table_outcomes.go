// Package outcomes reads a table of recorded tries: which model tried which task, whether it
// succeeded, and what it cost. It also adds tries up, with intervals.
package route

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/input"
)

// The limits of a table. MaxTotal leaves room in 64 bits for the checker's bill.
const (
	MaxBytes  = 256 << 20
	MaxRows   = 1_000_000
	MaxModels = 200
	MaxTotal  = 1_000_000_000 * ledger.Dollar
)

// The columns that have a meaning of their own. Any other is a label.
const (
	TaskColumn    = "task"
	ModelColumn   = "model"
	successColumn = "success"
	costColumn    = "cost"
	secondsColumn = "seconds"
)

var required = []string{TaskColumn, ModelColumn, successColumn, costColumn}

var meanings = append(slices.Clip(required), secondsColumn)

// A Table is the rows of a file, in the file's order.
type Table struct {
	Name   string
	Labels []string // the names of the other columns, in lower case
	Rows   []Row
	// Rounded counts the costs that were finer than a nano-dollar.
	Rounded int

	mapping Mapping
}

// A Row is one try.
type Row struct {
	Task, Model string
	// Recorded is false if the success or the cost is empty. Neither then means anything.
	Recorded bool
	Success  bool
	Cost     ledger.Money
	Timed    bool
	Seconds  float64
	Labels   []string // in the order of the table's
}

// A Column is one that rows can be split by: the task, the model or a label.
type Column struct {
	Name  string
	Value func(*Row) string
}

// Columns returns all that rows can be split by.
func (t *Table) Columns() []Column {
	columns := []Column{
		{Name: ModelColumn, Value: func(r *Row) string { return r.Model }},
		{Name: TaskColumn, Value: func(r *Row) string { return r.Task }},
	}
	for i, name := range t.Labels {
		columns = append(columns, Column{Name: name, Value: func(r *Row) string { return r.Labels[i] }})
	}
	return columns
}

// Select returns the named columns, each once.
func (t *Table) Select(names []string) ([]Column, error) {
	all := t.Columns()
	var known []string
	for _, column := range all {
		known = append(known, column.Name)
	}
	var selected []Column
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
			return nil, fmt.Errorf("%s has no column %q; %s", t.Name, typed, input.Suggest(name, known))
		case !slices.ContainsFunc(selected, func(c Column) bool { return c.Name == name }):
			selected = append(selected, all[at])
		}
	}
	return selected, nil
}

// Clean returns a name as tables hold it, so that names that look the same are the same.
func Clean(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

func heading(cell string) string { return strings.ToLower(Clean(cell)) }
