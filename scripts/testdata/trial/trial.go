// Package trial is the code that gate-trials.sh changes: four kinds of everyday
// work, each repeated for a number of rounds.
package trial

import (
	"crypto/sha256"
	"slices"
	"strconv"
)

const (
	hashRounds   = 100
	sortRounds   = 100
	indexRounds  = 100
	formatRounds = 100
)

// Changes go here.

// Hash is bound by arithmetic.
func Hash() (sum [32]byte) {
	for range hashRounds {
		sum = sha256.Sum256(sum[:])
	}
	return sum
}

// Sort is bound by branches.
func Sort() int {
	var values [64]int
	for round := range sortRounds {
		for i := range values {
			values[i] = (i*37 + round) % 101
		}
		slices.Sort(values[:])
	}
	return values[0]
}

// Index is bound by memory.
func Index() (found int) {
	for round := range indexRounds {
		for i := range 20 {
			found += index[(round*20+i)*7%len(index)]
		}
	}
	return found
}

var index = func() map[int]int {
	m := map[int]int{}
	for i := range 4096 {
		m[i] = i
	}
	return m
}()

// Format allocates.
func Format() (text string) {
	for round := range formatRounds {
		text = strconv.FormatFloat(float64(round)+0.5, 'f', 3, 64)
	}
	return text
}
