// Flowbench measures the time, cost and value of running many waiting tasks at
// once. Run "flowbench --help" for its commands.
package main

import (
	"os"

	"github.com/flowbench/flowbench/bench/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
