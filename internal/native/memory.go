package native

import (
	"sync"
	"unsafe"

	"github.com/gotile/gotile/internal/bulk"
	"github.com/gotile/gotile/internal/view"
)

// memory is what a worker's blocks use in turn. Tiles hold no pointers and end with their block,
// so they are cut from one arena, which stays in the cache and is nothing to the collector.
type memory struct {
	arena   []line
	used    int
	scratch *bulk.Scratch
	layouts [256]*view.Layout // of recent views
}

type line [8]uint64

const (
	lineBytes  = int(unsafe.Sizeof(line{}))
	leastArena = 64 << 10 / lineBytes
	mostArena  = 16 << 20 / lineBytes // what a block needs beyond this is left to the collector
)

var memories = sync.Pool{New: func() any { return new(memory) }}

// Allocate returns room for data without pointers, until the calling block ends. It is not zeroed.
func Allocate(bytes int) unsafe.Pointer {
	lines := max(1, (bytes+lineBytes-1)/lineBytes)
	if w := current(); w != nil {
		if m := w.memory; m.used+lines <= len(m.arena) || m.grow(lines) {
			m.used += lines
			return unsafe.Pointer(&m.arena[m.used-lines])
		}
	}
	return unsafe.Pointer(&make([]line, lines)[0])
}

// grow starts a larger arena. The old one lasts as long as its tiles.
func (m *memory) grow(lines int) bool {
	if len(m.arena) == mostArena || lines > mostArena {
		return false
	}
	m.arena, m.used = make([]line, min(max(2*len(m.arena), 2*lines, leastArena), mostArena)), 0
	return true
}

// keep lets what has been allocated so far outlast the block.
func (m *memory) keep() { m.arena, m.used = m.arena[m.used:], 0 }

// Scratch returns the calling block's room for one product at a time.
func Scratch() *bulk.Scratch {
	w := current()
	if w == nil {
		return new(bulk.Scratch)
	} else if w.memory.scratch == nil {
		w.memory.scratch = new(bulk.Scratch)
	}
	return w.memory.scratch
}

// Pack is View.Pack. A kernel cannot compare views, so its workers share no layouts, and never wait for each other.
func Pack(v *view.View) view.Packed {
	if v.Host != nil {
		if w := current(); w != nil {
			l := &w.memory.layouts[v.Hash()%uint64(len(w.memory.layouts))]
			if !v.Is(*l) {
				*l = new(v.Layout)
			}
			return view.Packed{Buffer: v.Buffer, Host: v.Host, Offset: v.Offset, Layout: *l}
		}
	}
	return v.Pack()
}
