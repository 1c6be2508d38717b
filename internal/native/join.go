package native

import (
	"fmt"
	"go/token"
	"sync"

	"github.com/gotile/gotile/internal/diag"
)

// joins holds the parts of the groups of blocks that have yet to be complete.
type joins struct {
	mu     sync.Mutex
	groups map[[3]int]*group // by the ID of the first block
	pos    token.Position
}

type group struct {
	parts   []any
	arrived int
	latest  [3]int
}

// Join leaves a part, and returns those of all the block's group if it was the last.
func (b Block) Join(axis int, part any) []any {
	Poll()
	w := current()
	if w == nil {
		diag.Fail("Join works only in a kernel that a device has launched")
	}
	w.memory.keep()
	j, id := &w.launch.joins, b.ID.array()
	first := id
	first[axis] = 0
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.groups == nil {
		j.groups, j.pos = map[[3]int]*group{}, userPosition()
	}
	g := j.groups[first]
	if g == nil {
		g = &group{parts: make([]any, w.launch.Counts[axis])}
		j.groups[first] = g
	}
	g.parts[id[axis]], g.latest = part, id
	if g.arrived++; g.arrived < len(g.parts) {
		return nil
	}
	delete(j.groups, first)
	return g.parts
}

// incomplete returns the fault of some group that is left waiting once all blocks have ended, or nil.
func (j *joins) incomplete() *diag.Fault {
	for _, g := range j.groups {
		return &diag.Fault{Pos: j.pos, Message: fmt.Sprintf(diag.PartialJoin, g.arrived, len(g.parts)), Block: g.latest, Thread: -1}
	}
	return nil
}
