package route_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/flowbench/flowbench/bench/internal/route"
	"github.com/flowbench/flowbench/ledger"
)

const tableHeader = "task,model,success,cost\n"

func read(text string) (*route.Table, error) {
	return route.Read("t.csv", strings.NewReader(text), nil)
}

func TestSpreadsheetsFormsReadTheSame(t *testing.T) {
	const plain = tableHeader + "x,\"é, b\",true,1.234\ny,c,false,0.000012\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	want := []route.Row{
		{Task: "x", Model: "é, b", Recorded: true, Success: true, Cost: 1_234_000_000},
		{Task: "y", Model: "c", Recorded: true, Cost: 12_000},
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
		require.Equal(t, want, table.Rows, name)
	}
}

func TestCostsAreExact(t *testing.T) {
	table, err := read(tableHeader + "x,a,1,123456789.123456789\nx,b,1,0.30000000000000004\nx,c,1,0.0000000015\nx,d,1,\nx,e,,1\n")
	require.NoError(t, err)
	require.EqualValues(t, 123456789123456789, table.Rows[0].Cost)
	require.Equal(t, 30*ledger.Cent, table.Rows[1].Cost)
	require.EqualValues(t, 2, table.Rows[2].Cost)
	require.Equal(t, 2, table.Rounded)
	require.False(t, table.Rows[3].Recorded)
	require.False(t, table.Rows[4].Recorded)
}

func TestBadTablesSayWhereAndWhy(t *testing.T) {
	manyModels := tableHeader
	for i := range route.MaxModels + 1 {
		manyModels += fmt.Sprintf("x,m%d,1,1\n", i)
	}
	for text, want := range map[string]string{
		"":                                                "t.csv is empty",
		tableHeader:                                       "a header and no rows",
		"task,model,cost\n":                               `t.csv:1: there is no column "success"`,
		"task,Task,model,success,cost\n":                  `two columns are named "task"`,
		tableHeader + "x,a,1,":                            "no row of t.csv has both",
		tableHeader + "\nx,a,maybe,1":                     `t.csv:3: column 3, success, is "maybe"; write true or false`,
		"sep=,\n" + tableHeader + "x,a,1,-$1":             "t.csv:3: column 4, cost, is \"-$1\"; it cannot be negative",
		tableHeader + "x,a,1,NaN":                         `is "NaN"; write dollars such as 0.02`,
		tableHeader + "x,a,1,€2":                          "write dollars",
		tableHeader + "x,a,1,1e99":                        "over a billion dollars",
		tableHeader + "x,a,1,6e8\ny,a,1,6e8":              "t.csv:3: the costs add up",
		tableHeader + `x,a,1,"1,234"`:                     "ambiguous",
		tableHeader + "x,a,1,0,02":                        "more cells than the header",
		tableHeader + "x,a,1":                             "ends before column 4, cost",
		tableHeader + "x,,1,1":                            "column 2, model, is empty",
		tableHeader + "x,\"a,1,1\ny,b,1,1":                "t.csv:2: extraneous or missing",
		"seconds," + tableHeader + "Inf,x,a,1,1":          "column 1, seconds",
		manyModels:                                        "more than 200 models",
		"task;model;success;cost\nx;a;1;0,5\ny;a;1;1.234": `ambiguous as line 3 has "1.234"`,
	} {
		_, err := read(text)
		require.ErrorContains(t, err, want)
	}
}

func TestIntervalsHoldTheTruthNineteenTimesInTwenty(t *testing.T) {
	const samples = 2000
	const share = 0.8
	perSuccess := 1e6 * math.Exp(0.5*0.5/2) / share
	random := rand.New(rand.NewPCG(1, 1))
	holds := func(i *route.Interval, truth float64) float64 {
		if i.Low <= truth && truth <= i.High {
			return 1.0 / samples
		}
		return 0
	}
	var shares, costs float64
	for range samples {
		sample := make(route.Sample, 100)
		for i := range sample {
			solved := random.Float64() < share
			for range 3 { // a task's rows agree, so they are worth only one
				sample[i].Add(solved, ledger.Money(1e6*math.Exp(0.5*random.NormFloat64())))
			}
		}
		intervals := sample.Intervals()
		shares += holds(intervals.Success, share)
		costs += holds(intervals.CostPerSuccess, perSuccess)
	}
	require.InDelta(t, 0.95, shares, 0.02)
	require.InDelta(t, 0.95, costs, 0.02)
}
