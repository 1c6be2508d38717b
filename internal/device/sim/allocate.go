package sim

import (
	"cmp"
	"slices"
)

// allocate gives each register a slot, shared with others that are never live
// with it. Compilers use each name once, and without this a warp would fill
// megabytes, and every cache.
func (d *decoder) allocate() {
	type interval struct {
		*value
		start, end int32
	}
	flow := newFlow(d.code)
	var intervals []interval
	for _, v := range d.registers {
		if len(v.mentions) == 0 {
			continue
		}
		start, end := flow.liveRange(v)
		if start < 0 {
			d.inputs = append(d.inputs, v)
		}
		intervals = append(intervals, interval{v, start, end})
	}
	slices.SortStableFunc(intervals, func(a, b interval) int { return cmp.Compare(a.start, b.start) })

	d.slots = 1 // the sink's
	var free []int32
	freedAfter, next := make([][]int32, len(d.code)), int32(0)
	for _, v := range intervals {
		for ; next < v.start; next++ {
			free = append(free, freedAfter[next]...)
		}
		if n := len(free) - 1; n >= 0 {
			v.slot, free = free[n], free[:n]
		} else {
			v.slot = int32(d.slots)
			d.slots++
		}
		freedAfter[v.end] = append(freedAfter[v.end], v.slot)
	}
}

// flow is the graph of basic blocks.
type flow struct {
	code    []instr
	blockOf []*basicBlock
}

type basicBlock struct {
	first, last    int32
	from           []*basicBlock
	writes, liveIn *value // the last registers of which each was found true
}

func newFlow(code []instr) *flow {
	leads := make([]bool, len(code)+1)
	for pc := range code {
		if in := &code[pc]; in.branches() {
			leads[pc+1], leads[in.target] = true, true
		}
	}
	f := &flow{code, make([]*basicBlock, len(code)+1)}
	for pc := range f.blockOf {
		if pc == 0 || leads[pc] {
			f.blockOf[pc] = &basicBlock{first: int32(pc)}
		} else {
			f.blockOf[pc] = f.blockOf[pc-1]
		}
		f.blockOf[pc].last = int32(pc)
	}
	edge := func(from, to int) { f.blockOf[to].from = append(f.blockOf[to].from, f.blockOf[from]) }
	for pc := range code {
		in := &code[pc]
		if in.branches() {
			edge(pc, int(in.target))
		}
		if leads[pc+1] && !(in.branches() && in.guard == always) {
			edge(pc, pc+1)
		}
	}
	return f
}

// liveRange spans the instructions at which v is mentioned or live. It starts
// at -1 if v is live on entry.
func (f *flow) liveRange(v *value) (start, end int32) {
	start, end = v.mentions[0].pc, v.mentions[len(v.mentions)-1].pc
	var work []*basicBlock
	written := int32(0) // where the block's first unguarded write is
	for _, m := range v.mentions {
		b := f.blockOf[m.pc]
		switch {
		case m.write && b.writes != v && f.code[m.pc].guard == always:
			b.writes, written = v, m.pc
		case !m.write && b.liveIn != v && (b.writes != v || written == m.pc):
			b.liveIn, work = v, append(work, b)
		}
	}
	for len(work) > 0 {
		b := work[len(work)-1]
		work = work[:len(work)-1]
		start = min(start, b.first)
		if b.first == 0 {
			start = -1
		}
		for _, from := range b.from {
			end = max(end, from.last)
			if from.writes != v && from.liveIn != v {
				from.liveIn, work = v, append(work, from)
			}
		}
	}
	return start, end
}
