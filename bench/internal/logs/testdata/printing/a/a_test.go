// Package a has benchmarks that print, log and skip. Their times are fixed.
package a

import (
	"fmt"
	"testing"
)

func TestSkipped(t *testing.T) { t.Skip("the reason of a test") }

func BenchmarkBare(b *testing.B) { b.SkipNow() }

func BenchmarkPlain(b *testing.B) { b.ReportMetric(100, "ns/op") }

func BenchmarkLogs(b *testing.B) {
	b.Log("earlier:\nBenchmarkLogs  \t       3\t         4 ns/op")
	b.ReportMetric(200, "ns/op")
}

func BenchmarkSkips(b *testing.B) {
	b.Log("probing")
	b.Skip("needs a GPU\nand a driver")
}

func BenchmarkPrints(b *testing.B) {
	fmt.Println("BenchmarkPrints: warming up")
	fmt.Println("BenchmarkPrints 3 items loaded")
	fmt.Println(b.Name(), b.N)
	fmt.Println(b.Name())
	fmt.Println("12:00:00 FAIL over to the second server")
	fmt.Println(`{"Action":"fail"}`)
	b.ReportMetric(300, "ns/op")
}

func BenchmarkDots(b *testing.B) {
	fmt.Print(".")
	b.ReportMetric(400, "ns/op")
}

func BenchmarkProgress(b *testing.B) {
	fmt.Print("\r50%\r100")
	b.ReportMetric(500, "ns/op")
}

func BenchmarkSub(b *testing.B) {
	b.Log("from the parent")
	b.Run("size-2", func(b *testing.B) { b.SkipNow() })
	b.Run("n=1", func(b *testing.B) {
		fmt.Println(b.Name(), "done")
		b.ReportMetric(600, "ns/op")
	})
	b.Run("size-4", func(b *testing.B) {
		fmt.Print(".")
		b.Skip("too big")
	})
	b.Skip("no more")
}
