package route

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:generate go test -run TestTheExampleTableIsGenerated -update

var update = flag.Bool("update", false, "write docs/examples/outcomes.csv again")

const examplePath = "../../../docs/examples/outcomes.csv"

// exampleTable makes up outcomes. Each task has a difficulty that all models share, so they fail on
// the same tasks. A stale index of the code makes a task much harder for all of them.
func exampleTable() string {
	models := []struct {
		name                    string
		skill, dollars, seconds float64
	}{
		{name: "tiny", skill: 0.62, dollars: 0.03, seconds: 50}, // the lowest list price, but it rambles
		{name: "small", skill: 0.78, dollars: 0.01, seconds: 12},
		{name: "medium", skill: 0.88, dollars: 0.05, seconds: 20},
		{name: "large", skill: 1.1, dollars: 0.3, seconds: 35},
	}
	random := rand.New(rand.NewPCG(1, 2))
	var table strings.Builder
	table.WriteString("task,model,success,cost,seconds,index,source\n")
	for task := range 120 {
		difficulty := 0.65 * random.Float64()
		index := "current"
		if task%4 == 3 {
			index = "stale"
			difficulty += 0.55
		}
		for _, model := range models {
			success := model.skill+0.4*(random.Float64()-0.5) > difficulty
			effort := (0.5 + difficulty) * math.Exp(0.6*(random.Float64()-0.5))
			fmt.Fprintf(&table, "t%03d,%s,%t,%.4f,%.1f,%s,generated\n",
				task+1, model.name, success, model.dollars*effort, model.seconds*effort, index)
		}
	}
	return table.String()
}

func TestTheExampleTableIsGenerated(t *testing.T) {
	if *update {
		require.NoError(t, os.WriteFile(examplePath, []byte(exampleTable()), 0o644))
	}
	stored, err := os.ReadFile(examplePath)
	require.NoError(t, err)
	require.Equal(t, exampleTable(), string(stored), "run go generate in this folder")
}
