package engine

import (
	"slices"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/view"
)

// earlyReads decides which launches of a graph may start early though they read before they wait.
// In a stream none may, since what still runs there is not known.
type earlyReads struct {
	written map[*allocation]bool // by the graph
	first   *device.Launch
}

func newEarlyReads(written []*view.Buffer) *earlyReads {
	r := &earlyReads{written: map[*allocation]bool{}}
	for _, b := range written {
		r.written[allocationOf(b)] = true
	}
	return r
}

// allow takes the graph's launches in order. If it lets one start early, the first waits in full for what came before the graph.
func (r *earlyReads) allow(l *launch, command *device.Launch) {
	mayChange := func(v *view.View) bool { // memory that others know may have other names
		a := allocationOf(v.Buffer)
		return r.written[a] || a.foreign || a.exposed.Load()
	}
	anyMayChange := func(array int) bool {
		_, views := l.args.Array(array)
		return slices.ContainsFunc(views, mayChange)
	}
	if r.first == nil {
		r.first = command
	} else if reads := l.recipe.ReadsEarly; len(reads) > 0 && !slices.ContainsFunc(reads, anyMayChange) {
		command.Early, r.first.Early = true, false
	}
}
