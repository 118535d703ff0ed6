// Package b uses a name that package a has too.
package b

import "testing"

func BenchmarkPlain(b *testing.B) { b.ReportMetric(700, "ns/op") }
