package trial

import "testing"

func BenchmarkHash(b *testing.B) {
	for b.Loop() {
		Hash()
	}
}

func BenchmarkSort(b *testing.B) {
	for b.Loop() {
		Sort()
	}
}

func BenchmarkIndex(b *testing.B) {
	for b.Loop() {
		Index()
	}
}

func BenchmarkFormat(b *testing.B) {
	for b.Loop() {
		Format()
	}
}
