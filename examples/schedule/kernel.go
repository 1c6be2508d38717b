package main

import (
	"fmt"
	"iter"

	"github.com/gotile/gotile/tile"
)

// Plan shares out work items. Thread t takes Start+t, and from there every
// Step-th item short of End. The items are laid out in rows of Size.
type Plan struct{ Start, End, Step, Size int }

func (p Plan) has(id int) bool { return p.Step > 0 && id < p.End || p.Step < 0 && id > p.End }

func (p Plan) items(t tile.Thread) iter.Seq[int] {
	return func(yield func(int) bool) {
		for id := p.Start + t.ID(); p.has(id); id += p.Step {
			if !yield(id) {
				return
			}
		}
	}
}

// Place is where a work item lies.
type Place struct{ Row, Column int }

func locate(t tile.Thread, id, size int) (row, column int) {
	fmt.Printf("thread %d: item %d is at (%d, %d)\n", t.ID(), id, id/size, id%size)
	return id / size, id % size
}

// Schedule follows a Plan with each of three forms of loop. They agree, as in any Go.
type Schedule struct {
	Plan
	Visits tile.Array[Place] // [threads, 3 forms, trips]
}

func (k Schedule) Grid() tile.Grid { return tile.Blocks(1) }

func (k Schedule) Run(b tile.Block) {
	b.Threads(k.Visits.Dim(0), func(t tile.Thread) {
		var trips [3]int
		visit := func(form, id int) {
			row, column := locate(t, id, k.Size)
			k.Visits.Set(Place{row, column}, t.ID(), form, trips[form])
			trips[form]++
		}

		for id := k.Start + t.ID(); k.has(id); id += k.Step {
			visit(0, id)
		}

		next := k.Start + t.ID()
		for k.has(next) {
			visit(1, next)
			next += k.Step
		}

		for id := range k.items(t) {
			visit(2, id)
		}
	})
}
