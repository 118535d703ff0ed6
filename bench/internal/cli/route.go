package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/route"
)

func (a *app) route() *cobra.Command {
	var f routeFlags
	cmd := &cobra.Command{
		Use:   "route OUTCOMES.csv",
		Short: "Find the order of models that costs least for a success, from recorded outcomes",
		Long: `route replays recorded tries under every policy: an order of models, tried until a
checker accepts an answer. The best is the one that costs least for a success,
among those that solve the share of tasks that --floor asks for. If none does,
it names the one that comes nearest, and still exits with 0.

The file has a row for each try, with the columns task, model, success and cost
(in dollars), and perhaps seconds and others. If yours have other names, say which
is which with --column. The file - is standard input.`,
		Example: `  flowbench route outcomes.csv --floor 95% -o route.html
  flowbench route outcomes.csv --policy small,large --check-cost 0.01
  flowbench route outcomes.csv --floor 95% --online 5000
  flowbench route outcomes.csv --by model,index
  flowbench route runs.csv --column task=task_id,cost=total_cost`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args[0]) },
	}
	f.add(cmd)
	a.formatFlag(cmd, formatHTML)
	return cmd
}

func (f *routeFlags) run(a *app, cmd *cobra.Command, file string) error {
	options, err := f.options(cmd)
	if err != nil {
		return err
	}
	by, err := nameList("--by", f.by)
	if err != nil {
		return err
	}
	mapping, err := f.mapping()
	if err != nil {
		return err
	}
	if err := f.checkOutput(a, file); err != nil {
		return err
	}
	table, err := a.readOutcomes(file, mapping)
	if err != nil {
		return err
	}
	columns, err := table.Select(by)
	if err != nil {
		return fmt.Errorf("--by: %w", err)
	}

	result := &route.Routes{File: table.Name, Rounded: table.Rounded}
	if len(columns) > 0 {
		result.Split, err = route.By(table, columns)
		if err != nil {
			return err
		}
	}
	matrix, err := route.NewMatrix(table, columns)
	if err != nil {
		return err
	}
	result.Replay, err = matrix.Replay(cmd.Context(), options)
	if err != nil {
		return err
	}
	return f.write(a, result)
}

func (a *app) readOutcomes(path string, mapping route.Mapping) (*route.Table, error) {
	if path == "-" {
		return route.Read("standard input", a.stdin, mapping)
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %q; give a CSV file with the columns task, model, success and cost", path)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return route.Read(path, file, mapping)
}

func (f *routeFlags) wantsSVG() bool { return strings.EqualFold(filepath.Ext(f.output), ".svg") }

func (f *routeFlags) checkOutput(a *app, input string) error {
	if f.output == "" {
		return nil
	}
	if err := refuseToOverwrite(f.output, input); err != nil {
		return err
	}
	switch strings.ToLower(filepath.Ext(f.output)) {
	case "", ".html", ".htm", ".svg":
		return a.checkWritable(f.output)
	}
	return fmt.Errorf("-o writes a page or a plot, and %s is not named .html or .svg; for another format use --format and > FILE", f.output)
}

// write prints before it saves, so that a file that cannot be written does not cost the result.
func (f *routeFlags) write(a *app, result *route.Routes) error {
	if err := a.printRoutes(result); err != nil || f.output == "" {
		return err
	}
	draw := route.Page
	if f.wantsSVG() {
		draw = route.Plot
	}
	drawn, err := draw(result)
	if err != nil {
		return err
	}
	return a.writeFile(f.output, drawn)
}

func (a *app) printRoutes(result *route.Routes) error {
	if a.format != formatHTML {
		return a.print(result)
	}
	page, err := route.Page(result)
	if err != nil {
		return err
	}
	_, err = a.stdout.Write(page)
	return err
}
