package route

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/flowbench/flowbench/ledger"
)

const header = "task,model,success,cost\n"

func read(text string) (*Table, error) {
	return Read("t.csv", strings.NewReader(text), nil)
}

func TestSpreadsheetsFormsReadTheSame(t *testing.T) {
	const plain = header + "x,\"é, b\",true,1.234\ny,c,false,0.000012\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	want := []outcome{
		{task: "x", model: "é, b", recorded: true, success: true, cost: 1_234_000_000},
		{task: "y", model: "c", recorded: true, cost: 12_000},
	}
	for name, text := range map[string]string{
		"plain":       plain,
		"BOM":         "\ufeff" + plain,
		"UTF-16":      wide,
		"CRLF":        strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(plain, "\n", "\r"),
		"decomposed":  strings.ReplaceAll(plain, "é", "e\u0301"),
		"semicolons":  "task;model;success;cost\nx;é, b;1;1,234\ny;c;0;1,2E-05",
		"tabs":        "\ttask\tmodel\tsuccess\tcost\n\tx\té, b\tYes\t1,234\n\ty\tc\tno\t0,000012",
		"sep line":    "sep=|\ntask|model|success|cost\nx|é, b|1|1.234\ny|c|0|1.2E-05",
		"untidy":      ",,,,\n Cost , MODEL,Task ,Success,,\n\n$1.234 , \"é, b\",x,TRUE,,\n,,,,,\n $ .000012,c,y,FALSE\n",
		"all in text": "\"task\";\"model\";\"success\";\"cost\"\n\"x\";\"é, b\";\"1\";\"1.234\"\n\"y\";\"c\";\"0\";\"0.000012\"",
	} {
		table, err := read(text)
		require.NoError(t, err, name)
		require.Equal(t, want, table.rows, name)
	}
}

func TestCostsAreExact(t *testing.T) {
	table, err := read(header + "x,a,1,123456789.123456789\nx,b,1,0.30000000000000004\nx,c,1,0.0000000015\nx,d,1,\nx,e,,1\n")
	require.NoError(t, err)
	require.EqualValues(t, 123456789123456789, table.rows[0].cost)
	require.Equal(t, 30*ledger.Cent, table.rows[1].cost)
	require.EqualValues(t, 2, table.rows[2].cost)
	require.Equal(t, 2, table.rounded)
	require.False(t, table.rows[3].recorded)
	require.False(t, table.rows[4].recorded)
}

func TestBadTablesSayWhereAndWhy(t *testing.T) {
	manyModels := header
	for i := range maxModels + 1 {
		manyModels += fmt.Sprintf("x,m%d,1,1\n", i)
	}
	for text, want := range map[string]string{
		"":                                  "t.csv is empty",
		header:                              "a header and no rows",
		"task,model,cost\n":                 `t.csv:1: there is no column "success"`,
		"task,Task,model,success,cost\n":    `two columns are named "task"`,
		header + "x,a,1,":                   "no row of t.csv has both",
		header + "\nx,a,maybe,1":            `t.csv:3: column 3, success, is "maybe"; write true or false`,
		"sep=,\n" + header + "x,a,1,-$1":    "t.csv:3: column 4, cost, is \"-$1\"; it cannot be negative",
		header + "x,a,1,NaN":                `is "NaN"; write dollars such as 0.02`,
		header + "x,a,1,€2":                 "write dollars",
		header + "x,a,1,1e99":               "over a billion dollars",
		header + "x,a,1,6e8\ny,a,1,6e8":     "t.csv:3: the costs add up",
		header + `x,a,1,"1,234"`:            "ambiguous",
		header + "x,a,1,0,02":               "more cells than the header",
		header + "x,a,1":                    "ends before column 4, cost",
		header + "x,,1,1":                   "column 2, model, is empty",
		header + "x,\"a,1,1\ny,b,1,1":       "t.csv:2: extraneous or missing",
		"seconds," + header + "Inf,x,a,1,1": "column 1, seconds",
		manyModels:                          "more than 200 models",
		"task;model;success;cost\nx;a;1;0,5\ny;a;1;1.234": `ambiguous as line 3 has "1.234"`,
	} {
		_, err := read(text)
		require.ErrorContains(t, err, want)
	}
}

func TestAFloatMayBeWrittenOutInFull(t *testing.T) {
	table, err := read("seconds," + header + "+1.5e1,x,a,1,+0.1000000000000000055511151231257827021181583404541015625\n")
	require.NoError(t, err)
	require.Equal(t, 10*ledger.Cent, table.rows[0].cost)
	require.Equal(t, 15.0, table.rows[0].seconds)
}
