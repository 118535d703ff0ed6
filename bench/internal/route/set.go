package route

import (
	"iter"
	"math/bits"
)

// A set holds trials, a bit for each. Sets that meet in an operation have the same length.
type set []uint64

func newSet(size int) set { return make(set, (size+63)/64) }

func (s set) add(i int)      { s[i/64] |= 1 << (i % 64) }
func (s set) has(i int) bool { return s[i/64]&(1<<(i%64)) != 0 }

// intersect makes s what is in both a and b. It may be one of them.
func (s set) intersect(a, b set) {
	for i := range s {
		s[i] = a[i] & b[i]
	}
}

// subtract makes s what is in a and not in b. It may be one of them.
func (s set) subtract(a, b set) {
	for i := range s {
		s[i] = a[i] &^ b[i]
	}
}

func (s set) within(other set) bool {
	for i, word := range s {
		if word&^other[i] != 0 {
			return false
		}
	}
	return true
}

func (s set) count() int { return s.shared(s) }

// shared counts what is in both sets.
func (s set) shared(other set) (n int) {
	for i, word := range s {
		n += bits.OnesCount64(word & other[i])
	}
	return n
}

func (s set) members() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
