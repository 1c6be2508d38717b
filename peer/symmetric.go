package peer

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// Symmetric allocates one zeroed, row-major array on every rank, and gives each rank
// all of them, by rank. Any of them may be an argument of this rank's kernels.
// The ranks must be on one machine. The arrays last at least until the group is
// closed. To give them up sooner, each rank calls gotile.Free on its own, after
// a Barrier, and uses none of them again.
func Symmetric[T any](g *Group, shape ...int) (arrays []tile.Array[T], err error) {
	elem := reflect.TypeFor[T]()
	v, bytes, mistake := engine.RowMajor(elem, shape)
	err = g.together("Symmetric", fmt.Sprintf("[%v] with shape %v", elem, shape), mistake, func() error {
		if g.link != nil {
			return errors.New("the ranks are on several machines, which cannot map each other's memory: use AllToAll, AllGather and AllReduce")
		}
		buffers, err := g.allocate(bytes)
		if err != nil {
			return err
		}
		g.kept = append(g.kept, buffers)
		for _, v.Buffer = range buffers {
			arrays = append(arrays, engine.ArrayOf[T](v))
		}
		return nil
	})
	return arrays, err
}

// allocate returns a new buffer of each rank.
func (g *Group) allocate(bytes int) (buffers []*view.Buffer, err error) {
	g.forgetFreed()
	if g.local != nil {
		buffers, err = g.allocateLocal(bytes)
	} else {
		buffers, err = g.allocateMapped(bytes)
	}
	if err != nil {
		g.release(buffers)
		return nil, err
	}
	return buffers, nil
}

// forgetFreed unmaps the other ranks' arrays where this rank has freed its own. A mapping
// keeps their memory taken, and the driver refuses to map a new array at the address of an old one.
func (g *Group) forgetFreed() {
	g.kept = slices.DeleteFunc(g.kept, func(buffers []*view.Buffer) bool {
		freed := g.engine().Check(buffers[g.rank]) != nil
		if freed {
			g.release(buffers)
		}
		return freed
	})
}

func (g *Group) allocateLocal(bytes int) (buffers []*view.Buffer, err error) {
	offers := g.local.offers
	buffers = make([]*view.Buffer, g.size)
	buffers[g.rank], err = g.engine().NewShared(bytes, g.local.devices)
	offers[g.rank] = buffers[g.rank]
	if err := g.confirm(err); err != nil {
		return buffers, err
	}
	return slices.Clone(offers), g.confirm(nil) // before any rank offers again
}

func (g *Group) allocateMapped(bytes int) (buffers []*view.Buffer, err error) {
	d := g.engine()
	buffers = make([]*view.Buffer, g.size)
	var own cuda.Handle
	if buffers[g.rank], err = d.NewShared(bytes, nil); err == nil {
		own, err = d.GPU().Export(buffers[g.rank].Address)
	}
	handles, err := share(g, own, err)
	if err != nil {
		return buffers, err
	}
	for rank, h := range handles {
		if rank != g.rank && err == nil {
			buffers[rank], err = d.Import(h, bytes)
		}
	}
	return buffers, g.confirm(err)
}

// release frees this rank's buffer and its mappings of the others. Its device may have done so already.
func (g *Group) release(buffers []*view.Buffer) {
	for rank, b := range buffers {
		if b != nil && (rank == g.rank || g.local == nil) {
			engine.Free(b)
		}
	}
}
