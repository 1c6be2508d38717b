package peer_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

// replays has an odd number of meetings in its graph, so that each replay finds the slots the other way round.
func replays(g *peer.Group) error {
	dev, size := g.Device(), g.Size()
	a, want := must(gotile.FromSlice(dev, series(5000, func(i int) int { return i }))), 1
	step := must(dev.Capture(func(q gotile.Queue) error {
		return errors.Join(peer.AllReduceAsync(q, g, a), peer.BarrierAsync(q, g), peer.AllReduceAsync(q, g, a))
	}))
	var err error
	for range 5 {
		err, want = errors.Join(err, step.Launch(dev)), want*size*size
	}
	return expect("replays", errors.Join(err, g.Barrier(), step.Close()), a, func(i int) int { return want * i })
}

// warm returns ranks that have compiled their kernels, and then wait only briefly, each with an array.
func warm(t *testing.T, name string, size int, timeout time.Duration) ([]*peer.Group, []tile.Array[int]) {
	groups := local(t, name, size)
	arrays := series(size, func(rank int) tile.Array[int] { return gotiletest.New[int](t, groups[rank].Device(), 4096) })
	onEach(t, groups, func(g *peer.Group) error {
		defer g.SetTimeout(timeout)
		return errors.Join(peer.BarrierAsync(g.Device(), g), peer.AllReduce(g, arrays[g.Rank()]))
	})
	return groups, arrays
}

// onDevices leaves out the other targets, whose code for waiting is the same.
func onDevices(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range gotiletest.Devices() {
		if !strings.Contains(name, ":sm_") {
			t.Run(name, func(t *testing.T) { test(t, name) })
		}
	}
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Error(err)
	}
}

func TestOneGoroutineQueuesForAllRanks(t *testing.T) {
	onDevices(t, func(t *testing.T, name string) {
		groups, arrays := warm(t, name, 3, time.Minute)
		for _, g := range groups {
			check(t, gotile.Write(arrays[g.Rank()], series(4096, func(i int) int { return i })))
		}
		for _, g := range groups {
			before := g.Device().Stats().Launches
			if check(t, peer.AllReduceAsync(g.Device(), g, arrays[g.Rank()])); g.Device().Stats().Launches != before+1 {
				t.Error("a collective takes several launches")
			}
		}
		for _, g := range groups {
			check(t, expect("AllReduce", g.Device().Sync(), arrays[g.Rank()], func(i int) int { return 3 * i }))
		}
	})
}

func TestTwoShots(t *testing.T) {
	peer.SetChannels(t, 2)
	onDevices(t, func(t *testing.T, name string) {
		onEach(t, local(t, name, 3), func(g *peer.Group) error {
			a := must(gotile.FromSlice(g.Device(), series(70_001, func(i int) int { return i << g.Rank() })))
			return errors.Join(expect("AllReduce", peer.AllReduce(g, a), a, func(i int) int { return 7 * i }), replays(g))
		})
	})
}

// One rank fills its queue while the other sleeps, and reads between its calls.
func TestARankRunsFarAhead(t *testing.T) {
	for _, name := range gotiletest.Devices() {
		if strings.HasPrefix(name, "sim") {
			continue
		}
		groups, arrays := warm(t, name, 2, 20*time.Second)
		onEach(t, groups, func(g *peer.Group) (err error) {
			a := arrays[g.Rank()].Slice(0, 0, 2)
			for i := 0; i < 2500 && err == nil; i++ {
				if err = peer.AllReduceAsync(g.Device(), g, a); g.Rank() == 1 && i < 3 {
					time.Sleep(100 * time.Millisecond)
					err = expect("AllReduce", err, a, func(int) int { return 0 })
				}
			}
			return errors.Join(err, g.Barrier())
		})
	}
}

func TestQueuedCallsDisagree(t *testing.T) {
	peer.SetChannels(t, 3)
	onDevices(t, func(t *testing.T, name string) {
		for _, other := range []func(q gotile.Queue, g *peer.Group, a tile.Array[int]) error{
			func(q gotile.Queue, g *peer.Group, a tile.Array[int]) error { return peer.BarrierAsync(q, g) },
			func(q gotile.Queue, g *peer.Group, a tile.Array[int]) error { return peer.BroadcastAsync(q, g, a, 0) },
			func(q gotile.Queue, g *peer.Group, a tile.Array[int]) error {
				return peer.AllReduceAsync(q, g, a.Reshape(2, 2048))
			},
		} {
			groups, arrays := warm(t, name, 3, time.Minute)
			onEach(t, groups, func(g *peer.Group) error {
				dev, a, call := g.Device(), arrays[g.Rank()], peer.AllReduceAsync[int]
				if g.Rank() == 2 {
					call = other
				}
				err := call(dev, g, a)
				_, read := gotile.ToSlice(a)
				if g.Rank() != 2 {
					err = errors.Join(err, refused(read, "disagree"))
				}
				return errors.Join(err, refused(dev.Sync(), "disagree"), peer.BarrierAsync(dev, g), refused(dev.Sync(), "disagree"))
			})
		}
	})
}

func TestARankIsLateForQueuedCalls(t *testing.T) {
	onDevices(t, func(t *testing.T, name string) {
		groups, arrays := warm(t, name, 2, 200*time.Millisecond)
		first, dev, start := groups[0], groups[0].Device(), time.Now()
		for range 100 {
			check(t, peer.AllReduceAsync(dev, first, arrays[0]))
		}
		fault, _ := errors.AsType[*gotile.Fault](dev.Sync())
		if took := time.Since(start); fault == nil || fault.Thread != 1 || took < 200*time.Millisecond || took > 15*time.Second {
			t.Fatalf("got %v after %v", fault, took)
		}
		// The late rank finds its first call served, and is told at its second.
		late := groups[1]
		late.SetTimeout(time.Hour)
		check(t, refused(fault, "did not come to a collective"), usable(dev),
			peer.AllReduceAsync(late.Device(), late, arrays[1]), late.Device().Sync(),
			peer.AllReduceAsync(late.Device(), late, arrays[1]), refused(late.Device().Sync(), "did not come"))
	})
}

func TestABarrierNamesTheLateRank(t *testing.T) {
	onDevices(t, func(t *testing.T, name string) {
		groups, _ := warm(t, name, 2, 100*time.Millisecond)
		check(t, peer.BarrierAsync(groups[0].Device(), groups[0]),
			refused(groups[0].Barrier(), "rank 1 did not arrive within 100ms"), refused(groups[1].Barrier(), "rank 1 did not arrive"))
	})
}

func TestACancelledCollectiveIsTheLast(t *testing.T) {
	onDevices(t, func(t *testing.T, name string) {
		groups, arrays := warm(t, name, 2, time.Minute)
		first, second := groups[0], groups[1]
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		check(t, peer.AllReduceAsync(first.Device(), first, arrays[0]))
		if err := first.Device().SyncContext(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		first.Device().Sync() // on a busy machine the cancelling may still go on
		check(t, peer.BarrierAsync(first.Device(), first), refused(first.Device().Sync(), "cancelled"), usable(first.Device()),
			peer.AllReduceAsync(second.Device(), second, arrays[1]), peer.BarrierAsync(second.Device(), second), refused(second.Device().Sync(), "cancelled"))
	})
}

func TestACollectiveIsCancelledBeforeItStarts(t *testing.T) {
	onDevices(t, func(t *testing.T, name string) {
		for _, captured := range []bool{false, true} {
			groups, arrays := warm(t, name, 2, time.Minute)
			first, second, dev := groups[0], groups[1], groups[0].Device()
			step := func(q gotile.Queue) error { return peer.AllReduceAsync(q, first, arrays[0]) }
			if captured {
				step = must(dev.Capture(step)).Launch
			}
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			check(t, dev.Launch(await{gotiletest.New[int](t, dev, 1)}), step(dev), refused(dev.SyncContext(ctx), "cancelled"))
			dev.Sync() // on a busy machine the cancelling may still go on
			check(t, step(dev), peer.AllReduceAsync(second.Device(), second, arrays[1]), peer.BarrierAsync(second.Device(), second),
				refused(dev.Sync(), "before its last one ended"), refused(second.Device().Sync(), "before its last one ended"))
		}
	})
}

func TestCollectivesOnTwoQueuesAtOnce(t *testing.T) {
	groups, _ := warm(t, "cpu", 2, time.Minute)
	g, dev := groups[0], groups[0].Device()
	other := must(dev.NewStream())
	check(t, peer.BarrierAsync(dev, g), peer.BarrierAsync(other, g), refused(dev.Sync(), "before its last one ended"), refused(other.Sync(), "before its last"))
}

func TestQueuedCallsAreChecked(t *testing.T) {
	groups, arrays := warm(t, "cpu", 2, time.Minute)
	g, dev, a := groups[0], groups[0].Device(), arrays[0]
	check(t,
		refused(peer.BarrierAsync(nil, g), "BarrierAsync", "not of the rank's device"),
		refused(peer.BarrierAsync(groups[1].Device(), g), "not of the rank's device"),
		refused(peer.BarrierAsync(dev, nil), "Join or Local"),
		refused(peer.AllReduceAsync(dev, g, arrays[1]), "another device"),
		refused(peer.AllGatherAsync(dev, g, a, a), "must have [2 4096]"),
		refused(peer.BroadcastAsync(dev, g, a, -1), "the root is -1"))
	onEach(t, groups, replays) // none of which has queued anything
	graph := must(dev.Capture(func(q gotile.Queue) error { return peer.BarrierAsync(q, g) }))
	check(t, groups[1].Close(), refused(peer.BarrierAsync(dev, g), "rank 1 has closed"), refused(graph.Launch(dev), "rank 1 has closed"))
}

// Half of the ranks are late, so that the others hold all the hardware queues that they can: each frees an array behind its collective.
func TestManyRanksOnOneDevice(t *testing.T) {
	for _, name := range gotiletest.Devices() {
		if strings.HasPrefix(name, "sim") {
			continue
		}
		groups, _ := warm(t, name, 16, time.Minute)
		onEach(t, groups, func(g *peer.Group) error {
			time.Sleep(time.Duration(g.Rank()/8) * 100 * time.Millisecond)
			a := must(gotile.New[int](g.Device(), 2))
			return errors.Join(peer.AllReduceAsync(g.Device(), g, a), gotile.Free(a), replays(g), rings(g))
		})
	}
}

// The driver's table of streams and graphs must not have to grow while a kernel waits.
func TestGraphsAreBuiltWhileARankWaits(t *testing.T) {
	onDevices(t, func(t *testing.T, name string) {
		groups, _ := warm(t, name, 2, 20*time.Second)
		onEach(t, groups, func(g *peer.Group) (err error) {
			dev := g.Device()
			for i := 0; i < 50 && err == nil; i++ {
				graph := must(dev.Capture(func(q gotile.Queue) error { return peer.BarrierAsync(q, g) }))
				defer graph.Close()
				time.Sleep(time.Duration(g.Rank()) * time.Millisecond)
				stream := must(dev.NewStream())
				err = errors.Join(graph.Launch(stream), stream.Sync())
			}
			return err
		})
	})
}

func TestHardwareQueues(t *testing.T) {
	t.Setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32")
	check(t, peer.CheckQueues(16), refused(peer.CheckQueues(17), "serve 16"))
	t.Setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1")
	check(t, peer.CheckQueues(1), refused(peer.CheckQueues(2), "raise CUDA_DEVICE_MAX_CONNECTIONS"))
}

func TestRun(t *testing.T) {
	t.Setenv("RANK", "")
	err := peer.Run(func(g *peer.Group) error {
		if g.Rank() == 1 {
			return errors.New("no data")
		}
		return g.Barrier()
	}, "cpu", "cpu")
	check(t, refused(err, "rank 1: no data", "rank 0: peer: Barrier: rank 1 has closed"), refused(peer.Run(nil, "cpu", "tpu"), `"tpu"`), refused(peer.Run(nil), "at least one"))
}
