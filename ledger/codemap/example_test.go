package codemap_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/codemap"
)

func Example() {
	tree := fstest.MapFS{ // or os.DirFS(dir)
		"main.go":   {Data: []byte("package main\n")},
		"tides.go":  {Data: []byte("package main // edited since\n")},
		"deploy.py": {Data: []byte("pass\n")},
	}
	index := codemap.Index{Files: map[string]string{
		"./main.go":  "06ab7d0f9a35a7d1070711496d6ca1cb892a258f",
		"./tides.go": "06ab7d0f9a35a7d1070711496d6ca1cb892a258f",
	}}

	ctx := context.Background()
	report, err := codemap.Check(ctx, index, tree, codemap.Scope{})
	if err != nil {
		log.Fatal(err)
	}
	for key, label := range report.Labels() {
		ctx = ledger.WithLabel(ctx, key, label)
	}

	fmt.Println(report.Coverage.Indexed, "of", report.Coverage.Files, "files; changed:", report.Changed)
	fmt.Println(ledger.Labels(ctx))
	// Output:
	// 2 of 3 files; changed: [tides.go]
	// map[context:behind coverage:partial coverage.go:full coverage.python:none freshness:behind]
}
