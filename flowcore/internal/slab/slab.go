// Package slab recycles values of one type, allocating them in chunks.
package slab

import "iter"

// Chunks double in size, from 4 values to 512, so that a short run stays small
// and a long one allocates seldom.
const (
	firstChunkSize = 4
	mostDoublings  = 7
)

// Trim leaves a slab of up to smallSlab values alone, and keeps none of over largestKept.
const (
	smallSlab   = 2048
	largestKept = 1 << 17
)

// A Slab hands out pointers to values that it owns. It never moves a value, so a
// pointer stays safe to follow after Put. The zero value is empty. It is not safe
// for concurrent use.
type Slab[T any] struct {
	chunks [][]T
	free   []*T // a stack, so that the value most likely to be in the cache is used next
}

// Get returns a new value, or one as it was when given to Put.
func (s *Slab[T]) Get() *T {
	if len(s.free) == 0 {
		s.grow()
	}
	last := len(s.free) - 1
	v := s.free[last]
	s.free = s.free[:last]
	return v
}

func (s *Slab[T]) grow() {
	chunk := make([]T, firstChunkSize<<min(len(s.chunks), mostDoublings))
	s.chunks = append(s.chunks, chunk)
	for i := len(chunk) - 1; i >= 0; i-- { // backwards, so that Get goes through memory forwards
		s.free = append(s.free, &chunk[i])
	}
}

// Put takes back a value that Get returned. It does not zero it.
func (s *Slab[T]) Put(v *T) { s.free = append(s.free, v) }

// Trim is for when every value has been put back. It empties a slab that is far larger
// than its last user can have needed, which is at most that many values. Otherwise small
// users would keep one large user's memory alive, and search all of it.
func (s *Slab[T]) Trim(needed int64) {
	size := int64(len(s.free))
	if size > largestKept || size > max(smallSlab, 4*needed) {
		*s = Slab[T]{}
	}
}

// All yields every value, whether in use or not.
func (s *Slab[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, chunk := range s.chunks {
			for i := range chunk {
				if !yield(&chunk[i]) {
					return
				}
			}
		}
	}
}
