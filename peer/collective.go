package peer

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// AllReduce replaces each rank's a, which may be any view, by the sum of all of them.
// Within a machine it adds in the order of the ranks, and narrow floats as float32.
func AllReduce[T tile.Number](g *Group, a tile.Array[T]) error { return g.run(callOf(allReduce, a, a)) }

// ReduceScatter sets the dst of rank r to the sum of src[r] over all ranks. src has the shape [Size, dst's shape...].
// It adds in the order of the ranks, and narrow floats as float32. They may be any views, and may overlap.
func ReduceScatter[T tile.Number](g *Group, dst, src tile.Array[T]) error {
	return g.run(callOf(reduceScatter, dst, src))
}

// AllGather sets dst[r], on every rank, to the src of rank r. dst has the shape
// [Size, src's shape...]. They may be any views, and may overlap.
func AllGather[T any](g *Group, dst, src tile.Array[T]) error {
	return g.run(callOf(allGather, dst, src))
}

// AllToAll cuts dst and src, which have one shape, into Size equal parts along axis 0,
// and sets part r of rank q's dst to part q of rank r's src. They may be any views, and may overlap.
func AllToAll[T any](g *Group, dst, src tile.Array[T]) error {
	return g.run(callOf(allToAll, dst, src))
}

// Broadcast sets each rank's a, which may be any view, to that of the rank root.
func Broadcast[T any](g *Group, a tile.Array[T], root int) error {
	return g.run(callOf(broadcast, a, a).from(root))
}

// Barrier returns when the work that every rank has queued on its device is done and visible.
func (g *Group) Barrier() error { return g.run(call{kind: meeting}) }

// AllReduceAsync queues an [AllReduce].
func AllReduceAsync[T tile.Number](q gotile.Queue, g *Group, a tile.Array[T]) error {
	return g.queue(q, callOf(allReduce, a, a))
}

// ReduceScatterAsync queues a [ReduceScatter].
func ReduceScatterAsync[T tile.Number](q gotile.Queue, g *Group, dst, src tile.Array[T]) error {
	return g.queue(q, callOf(reduceScatter, dst, src))
}

// AllGatherAsync queues an [AllGather].
func AllGatherAsync[T any](q gotile.Queue, g *Group, dst, src tile.Array[T]) error {
	return g.queue(q, callOf(allGather, dst, src))
}

// AllToAllAsync queues an [AllToAll].
func AllToAllAsync[T any](q gotile.Queue, g *Group, dst, src tile.Array[T]) error {
	return g.queue(q, callOf(allToAll, dst, src))
}

// BroadcastAsync queues a [Broadcast].
func BroadcastAsync[T any](q gotile.Queue, g *Group, a tile.Array[T], root int) error {
	return g.queue(q, callOf(broadcast, a, a).from(root))
}

// BarrierAsync holds back the later work of q until the work that every rank has queued ahead of its own call is done and visible.
func BarrierAsync(q gotile.Queue, g *Group) error { return g.queue(q, call{kind: meeting}) }
