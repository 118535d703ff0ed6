package cli_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// shows PATTERN is stdout for text whose line breaks depend on measured figures. It also
// matches the output as a terminal of unlimited width would have it.
func shows(ts *testscript.TestScript, negated bool, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	output := ts.ReadFile("stdout")
	found := pattern.MatchString(output) || pattern.MatchString(unwrap(output))
	if found == negated {
		ts.Fatalf("a match for %#q: got %t, want %t", args[0], found, !negated)
	}
}

// unwrap puts each row of a verdict's table, and each sentence, on one line. Rows stay
// apart, so that a pattern cannot take its metric from one and its verdict from the next.
func unwrap(output string) string {
	var blocks []string
	var above []tableRow // the table in the block before this one
	for block := range strings.SplitSeq(strings.TrimSuffix(output, "\n"), "\n\n") {
		lines := strings.Split(block, "\n")
		if lines[0] != "benchmark" && !strings.HasPrefix(lines[0], "benchmark  ") {
			above = nil
			blocks = append(blocks, strings.Join(unwrapSentences(lines), "\n"))
			continue
		}
		if above != nil { // this block has the columns that did not fit there
			blocks = blocks[:len(blocks)-1]
		}
		rows := readRows(lines)
		lines = nil
		for i, row := range rows {
			if at := slices.IndexFunc(above, func(first tableRow) bool { return first.names == row.names }); at >= 0 {
				rows[i].cells = above[at].cells + row.cells
				above = slices.Delete(above, at, at+1)
			}
			lines = append(lines, row.names+rows[i].cells)
		}
		above = rows
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	return strings.Join(blocks, "\n\n")
}

// A tableRow is a row's benchmark and metric, and then the rest of it.
type tableRow struct{ names, cells string }

var noteBelowRow = regexp.MustCompile(`^ {4}\S`)

func readRows(lines []string) (rows []tableRow) {
	namesAreHeadings := lines[0] == "benchmark"
	heading := ""
	metricAt := 0
	for _, line := range lines {
		switch {
		case noteBelowRow.MatchString(line):
			rows[len(rows)-1].cells += " " + strings.TrimSpace(line)
		case namesAreHeadings && !strings.HasPrefix(line, " "):
			heading = line
		default:
			if rows == nil {
				metricAt = strings.Index(line, "metric")
			}
			nameEnd := min(metricAt, len(line))
			metric, cells, _ := strings.Cut(line[nameEnd:], " ")
			rows = append(rows, tableRow{heading + strings.TrimSpace(line[:nameEnd]) + "  " + metric, " " + cells})
		}
	}
	return rows
}

// unwrapSentences joins a line to the one before it if its first word would not have fitted there.
func unwrapSentences(lines []string) (sentences []string) {
	for i, line := range lines {
		word, _, _ := strings.Cut(line, " ")
		switch {
		case i == 0 || word == "" || uniseg.StringWidth(lines[i-1]+" "+word) <= doc.Width:
			sentences = append(sentences, line)
		case uniseg.StringWidth(lines[i-1]) == doc.Width && !strings.Contains(lines[i-1], " "): // a long word was cut
			sentences[len(sentences)-1] += line
		default:
			sentences[len(sentences)-1] += " " + line
		}
	}
	return sentences
}

func TestUnwrapGivesEachRowAndSentenceOneLine(t *testing.T) {
	name := "Benchmark" + strings.Repeat("A", 90)
	long := strings.Repeat("word ", 30) + "end."
	path := "See " + strings.Repeat("folder/", 20)
	for _, figure := range []string{"1", strings.Repeat("1", 85)} { // the second leaves no room for the verdict
		table := doc.NewTable(
			doc.Name.Columns("benchmark", "metric"), doc.Figure.Columns("old"), doc.Word.Columns("verdict"), doc.Remark.Columns("note"),
		)
		table.Add(name, "ns/op", figure, "regressed", long)
		table.Add(name, "", "", "added")
		var d doc.Doc
		d.Table(table)
		d.Say(long, path, "Passed.")

		rows := name + " +ns/op +" + figure + " +regressed " + long + "\n" + name + " +added"
		require.Regexp(t, "^benchmark +metric +old +verdict +note\n"+rows+"\n\n"+long+"\n"+path+"\nPassed.$", unwrap(d.Text()))
	}
}
