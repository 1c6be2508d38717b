package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// A kind is the name of a collective.
type kind string

const (
	allReduce     kind = "AllReduce"
	reduceScatter kind = "ReduceScatter"
	allGather     kind = "AllGather"
	allToAll      kind = "AllToAll"
	broadcast     kind = "Broadcast"
	meeting       kind = "Barrier"
)

// A call is a collective with its arguments.
type call struct {
	kind     kind
	dst, src operand
	root     int
}

func callOf[T any](k kind, dst, src tile.Array[T]) call {
	return call{kind: k, dst: operandOf(dst), src: operandOf(src)}
}

func (c call) from(root int) call {
	c.root = root
	return c
}

func (c *call) inPlace() bool { return c.kind == allReduce || c.kind == broadcast }
func (c *call) sums() bool    { return c.kind == allReduce || c.kind == reduceScatter }
func (c *call) empty() bool   { return c.kind == meeting || c.src.bytes() == 0 }

// details is what the ranks must agree on, besides the kind.
func (c *call) details() string {
	switch c.kind {
	case meeting:
		return ""
	case broadcast:
		return fmt.Sprintf("%s from rank %d", describe(c.src.elem, c.src.Shape()), c.root)
	}
	return describe(c.src.elem, c.src.Shape())
}

// describe has the size of an element, since types of two packages or two builds may share a name.
func describe(elem reflect.Type, shape []int) string {
	return fmt.Sprintf("[%v] with shape %v and %d-byte elements", elem, shape, elem.Size())
}

// A transport carries out calls that are checked.
type transport interface {
	launchesOf(c *call) ([]tile.Kernel, error)
	// sever has the rank's collectives fault if they wait for another rank, and reports whether it could.
	sever() bool
	// close gives up the transport's memory. It waits for nothing.
	close()
}

func (g *Group) run(c call) error {
	run := func() error { return nil }
	return g.together(string(c.kind), c.details(), func() (err error) {
		if err = g.check(&c); err == nil && !c.empty() && g.ended() == nil {
			run, err = g.prepare(c)
		}
		return err
	}, func() error { return g.abandon(run()) })
}

// grace is for a rank that leaves once its own kernel is done, a moment before this one's has heard from all.
const grace = time.Second

// prepare comes before the ranks' agreement on a call that blocks, and what it returns after. It loads the kernels,
// since later that would have to wait for those of the ranks on the same GPU, which wait for this one's.
func (g *Group) prepare(c call) (func() error, error) {
	kernels, err := g.transport.launchesOf(&c)
	for _, k := range kernels {
		err = cmp.Or(err, g.engine().Load(k))
	}
	return func() error {
		if err := launchAll(g.device, kernels); err != nil {
			return err
		}
		ctx, cancel := context.WithCancelCause(context.Background())
		defer cancel(nil)
		giveUp := func() {
			if ctx.Err() == nil && !g.transport.sever() {
				cancel(g.ended())
			}
		}
		defer context.AfterFunc(g.member.Over(), func() { time.AfterFunc(grace, giveUp) })()
		return g.endIfGivenUp(g.device.SyncContext(ctx))
	}, err
}

func launchAll(q gotile.Queue, kernels []tile.Kernel) (err error) {
	for i := 0; i < len(kernels) && err == nil; i++ {
		err = q.Launch(kernels[i])
	}
	return err
}

func (g *Group) queue(q gotile.Queue, c call) (err error) {
	switch {
	case g == nil || g.member == nil:
		err = errors.New("it needs a group from Join or Local")
	case q == nil || q.Device() != g.device:
		err = errors.New("the queue is not of the rank's device")
	default:
		var kernels []tile.Kernel
		if err = cmp.Or(g.ended(), g.check(&c)); err == nil {
			kernels, err = g.transport.launchesOf(&c)
		}
		err = cmp.Or(err, launchAll(q, kernels))
	}
	if err != nil {
		return fmt.Errorf("peer: %sAsync: %w", c.kind, err)
	}
	return nil
}

func (g *Group) check(c *call) error {
	if c.kind == meeting {
		return nil
	}
	_, errDst := c.dst.words()
	_, errSrc := c.src.words()
	if err := cmp.Or(g.engine().Check(c.dst.Buffer), g.engine().Check(c.src.Buffer), errDst, errSrc); err != nil {
		return err
	}
	dst, src := c.dst.Shape(), c.src.Shape()
	want := src
	switch {
	case c.root < 0 || c.root >= g.size:
		return fmt.Errorf("the root is %d, and must be a rank from 0 to %d", c.root, g.size-1)
	case c.kind == allToAll && (len(src) == 0 || src[0]%g.size != 0):
		return fmt.Errorf("shape %v cannot be cut into %d equal parts along axis 0", slices.Clone(src), g.size)
	case c.kind == reduceScatter && (len(src) == 0 || src[0] != g.size):
		return fmt.Errorf("src has shape %v, and must have an extent of %d, a part for each rank, on axis 0", slices.Clone(src), g.size)
	case c.kind == reduceScatter:
		want = src[1:]
	case c.kind == allGather:
		want = append([]int{g.size}, src...)
	}
	if !slices.Equal(dst, want) {
		return fmt.Errorf("dst has shape %v, and must have %v for a src of shape %v", slices.Clone(dst), slices.Clone(want), slices.Clone(src))
	}
	for axis, extent := range dst {
		if extent > 1 && c.dst.Strides[axis] == 0 && !c.empty() {
			return fmt.Errorf("the array to write is broadcast along axis %d", axis)
		}
	}
	return nil
}
