// Package slab recycles values of one type, allocating them in chunks.
package slab

import (
	"iter"
	"slices"
)

// Chunks double in size, from 4 values to 512, so that a short run stays small
// and a long one allocates seldom.
const (
	firstChunkSize = 4
	mostDoublings  = 7
)

// A slab keeps the chunks that its last user needed, within these bounds: about 1,500
// and 130,000 values. Otherwise small runs would keep one large run's memory alive.
const (
	fewestKeptChunks = 9
	mostKeptChunks   = 264
)

// A Slab hands out pointers to values that it owns. It never moves a
// value, so a pointer stays safe to follow after Put. The zero value is empty.
// It is not safe for concurrent use.
type Slab[T any] struct {
	chunks [][]T
	inUse  int  // how many chunks have been drawn on since the last Reset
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
	if s.inUse == len(s.chunks) {
		s.chunks = append(s.chunks, make([]T, firstChunkSize<<min(s.inUse, mostDoublings)))
	}
	chunk := s.chunks[s.inUse]
	s.inUse++
	for i := len(chunk) - 1; i >= 0; i-- { // backwards, so that Get goes through memory forwards
		s.free = append(s.free, &chunk[i])
	}
}

// Put takes back a value that Get returned. It does not zero it.
func (s *Slab[T]) Put(v *T) { s.free = append(s.free, v) }

// Reset readies the slab for its next user. Every value must have been put back.
func (s *Slab[T]) Reset() {
	keep := min(max(s.inUse, fewestKeptChunks), mostKeptChunks)
	s.free = s.free[:0]
	if keep < len(s.chunks) {
		s.chunks = slices.Clone(s.chunks[:keep])
		s.free = nil // it points into the others
	}
	s.inUse = 0
}

// All yields the values that are in use and some that are not, in time that depends
// only on what has been taken since the last Reset.
func (s *Slab[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, chunk := range s.chunks[:s.inUse] {
			for i := range chunk {
				if !yield(&chunk[i]) {
					return
				}
			}
		}
	}
}
