package flowcore

import (
	"iter"
	"sync"
)

// runMemory holds a run's packets and attempts. One run owns it from Start to
// Await and then leaves it to the next, so that a warm run allocates none.
type runMemory struct {
	packets  slab[packet]
	attempts slab[attempt]
	spec     Spec // passed to Describe, since a local one would escape to the heap
}

var spareMemory pool[runMemory]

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

// A slab recycles values of one type, which it allocates in chunks. It never moves a value,
// so a pointer stays safe to follow after Put. The zero value is empty. It is not safe
// for concurrent use.
type slab[T any] struct {
	chunks [][]T
	free   []*T // a stack, so that the value most likely to be in the cache is used next
}

// Get returns a new value, or one as it was when given to Put.
func (s *slab[T]) Get() *T {
	if len(s.free) == 0 {
		s.grow()
	}
	last := len(s.free) - 1
	v := s.free[last]
	s.free = s.free[:last]
	return v
}

func (s *slab[T]) grow() {
	chunk := make([]T, firstChunkSize<<min(len(s.chunks), mostDoublings))
	s.chunks = append(s.chunks, chunk)
	for i := len(chunk) - 1; i >= 0; i-- { // backwards, so that Get goes through memory forwards
		s.free = append(s.free, &chunk[i])
	}
}

// Put takes back a value that Get returned. It does not zero it.
func (s *slab[T]) Put(v *T) { s.free = append(s.free, v) }

// Trim is for when every value has been put back. It empties a slab that is far larger
// than its last user can have needed, which is at most that many values. Otherwise small
// users would keep one large user's memory alive, and search all of it.
func (s *slab[T]) Trim(needed int64) {
	size := int64(len(s.free))
	if size > largestKept || size > max(smallSlab, 4*needed) {
		*s = slab[T]{}
	}
}

// All yields every value, whether in use or not.
func (s *slab[T]) All() iter.Seq[*T] {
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

// A pool passes large values from one run to the next, and lets the collector
// have them when they lie idle. The zero value is empty.
type pool[T any] struct{ idle sync.Pool }

// A placeholder fills the one slot that sync.Pool keeps private to each
// processor. A value in that slot would be missed by the next run whenever it
// starts on another processor, and that run would allocate all its memory anew.
type placeholder struct{}

// Get returns a value that was put back, or a new one.
func (p *pool[T]) Get() *T {
	for {
		switch v := p.idle.Get().(type) {
		case *T:
			return v
		case nil:
			return new(T)
		case *placeholder: // look again
		}
	}
}

// Put gives a value back.
func (p *pool[T]) Put(v *T) {
	p.idle.Put((*placeholder)(nil))
	p.idle.Put(v)
}
