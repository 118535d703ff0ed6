package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// A pageFlag is the file of -o, for a command that also writes its result as a page.
type pageFlag struct{ path string }

func (f *pageFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.path, "output", "o", "", "also write an HTML page to `FILE`")
}

// check is called before any time is spent. The inputs are the files that the command reads.
func (f *pageFlag) check(a *app, inputs ...string) error {
	if f.path == "" {
		return nil
	}
	if err := refuseToOverwrite(f.path, inputs...); err != nil {
		return err
	}
	if slices.Contains([]string{".json", ".md", ".txt", ".svg"}, strings.ToLower(filepath.Ext(f.path))) {
		return fmt.Errorf("-o writes an HTML page, and %s is not named as one; for another format use --format and > FILE", f.path)
	}
	return a.checkWritable(f.path)
}

// write writes the page, if one was asked for. Whoever asks for a page gets the prompts in it.
func (f *pageFlag) write(a *app, title string, content func(*doc.Doc)) error {
	if f.path == "" {
		return nil
	}
	d := doc.Doc{ShowsPrompts: true}
	content(&d)
	page, err := d.HTML(title)
	if err != nil {
		return err
	}
	return a.writeFile(f.path, page)
}

func (a *app) promptsFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.showsPrompts, "prompts", false, "quote prompts in Markdown too, as text and a page do")
}
