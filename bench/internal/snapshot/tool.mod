module flowbench/benchstat

go 1.26.0

require (
	github.com/aclements/go-moremath v0.0.0-20210112150236-f10218a38794
	golang.org/x/perf v0.0.0-20250813145418-2f7363a06fe1
)
