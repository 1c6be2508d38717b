package gotile_test

import (
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// driver stands for another library that calls CUDA, from the thread of the test.
type driver struct {
	testing.TB
	library uintptr
}

func openDriver(t testing.TB) driver {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	cu := driver{t, must(purego.Dlopen("libcuda.so.1", purego.RTLD_NOW))}
	var context uintptr
	cu.do("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&context)), 0)
	cu.do("cuCtxSetCurrent", context)
	return cu
}

func (cu driver) symbol(name string) uintptr { return must(purego.Dlsym(cu.library, name)) }

//go:uintptrescapes
func (cu driver) do(name string, args ...uintptr) {
	cu.Helper()
	if result, _, _ := purego.SyscallN(cu.symbol(name), args...); uint32(result) != 0 {
		cu.Fatalf("%s: error %d", name, uint32(result))
	}
}

func init() {
	gpuMemory = func(t *testing.T, dev *gotile.Device) int64 {
		var free, total int64
		if dev.Handle() != 0 {
			openDriver(t).do("cuMemGetInfo_v2", uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
		}
		return total - free
	}
}

// capture records what f queues on a new stream, in the strictest mode, and returns a call that replays it.
func (cu driver) capture(f func(stream uintptr)) (replay func()) {
	const nonBlocking, strictestMode = 1, 0
	var stream, graph, built uintptr
	cu.do("cuStreamCreate", uintptr(unsafe.Pointer(&stream)), nonBlocking)
	cu.do("cuStreamBeginCapture_v2", stream, strictestMode)
	func() { // a test that fails must end its capture too, or no later one could use the GPU
		defer func() { cu.do("cuStreamEndCapture", stream, uintptr(unsafe.Pointer(&graph))) }()
		f(stream)
	}()
	cu.do("cuGraphInstantiateWithFlags", uintptr(unsafe.Pointer(&built)), graph, 0)
	return func() { cu.do("cuGraphLaunch", built, stream) }
}

func TestLaunchWhileTheOwnerCaptures(t *testing.T) {
	dev := gpu(t)
	x, pinned := ints(t, dev, 0), must(gotile.NewPinned[int32](dev, 1))
	work := slow(t, dev, x)
	var s *gotile.Stream
	replay := openDriver(t).capture(func(stream uintptr) {
		s = must(dev.WrapStream(stream))
		check(t, s.Launch(deal{[]hand{{x, []int32{1, 2}}}}), s.Launch(work), s.Launch(deal{[]hand{{x, []int32{10}}}}), s.Launch(poke{x, 4, 0}))
		for _, err := range []error{s.Sync(), s.Close(), s.WaitFor(dev), gotile.ReadAsync(s, pinned, x)} {
			wantError(t, err, "capturing")
		}
	})
	for _, want := range []int32{14, 28} {
		replay()
		gotiletest.Equal(t, x, []int32{want}) // reading waits for the replay
		wantFault(t, s.Sync(), "index 4")
	}
}

func TestATemporaryOutlastsItsCapture(t *testing.T) {
	dev := gpu(t)
	x, y := ints(t, dev, 3), ints(t, dev, 0)
	var s *gotile.Stream
	replay := openDriver(t).capture(func(stream uintptr) {
		s = must(dev.WrapStream(stream))
		temporary := must(gotile.Empty[int32](dev, 1))
		check(t, s.Launch(axpy{x, temporary, 0, 64}), s.Launch(axpy{temporary, y, 10, 64}), gotile.Free(temporary))
	})
	runtime.GC()
	next := ints(t, dev, -1) // would take the temporary's place
	replay()
	gotiletest.Equal(t, y, []int32{3})
	gotiletest.Equal(t, next, []int32{-1})
	check(t, s.Close(), gotile.Free(x), gotile.Free(y), gotile.Free(next))
	awaitBytesInUse(t, dev, 0)
}

func TestCollectingSpoilsNoCapture(t *testing.T) {
	dev := gpu(t)
	garbage := []tile.Array[int32]{ints(t, dev, 1), ints(t, dev, 2)}
	openDriver(t).capture(func(uintptr) {
		clear(garbage)
		awaitBytesInUse(t, dev, 0)
	})
}

// BenchmarkLaunch gives the host's time for a cached launch, beside that of the driver's call alone.
func BenchmarkLaunch(b *testing.B) {
	dev := gpu(b)
	k := axpy{must(gotile.New[int32](dev, 1)), must(gotile.New[int32](dev, 1)), 1, 64}
	check(b, dev.Run(k), dev.Run(&k))
	batches := func(b *testing.B, launch func()) {
		b.ReportAllocs()
		for i := 1; b.Loop(); i++ {
			if launch(); i%500 == 0 { // before the driver's queue is full
				b.StopTimer()
				check(b, dev.Sync())
				b.StartTimer()
			}
		}
	}
	b.Run("driver", func(b *testing.B) {
		batches(b, bareLaunch(b, dev, k))
	})
	b.Run("value", func(b *testing.B) { batches(b, func() { dev.Launch(k) }) })
	b.Run("pointer", func(b *testing.B) { batches(b, func() { dev.Launch(&k) }) })
	b.Run("and Sync", func(b *testing.B) { batches(b, func() { dev.Run(k) }) })
}

// bareLaunch returns one call of cuLaunchKernel on k's code, for a block whose arrays are empty.
func bareLaunch(b *testing.B, dev *gotile.Device, k tile.Kernel) func() {
	cu := openDriver(b)
	ptx := must(gotile.Compile(k, dev.Info().Target)).PTX()
	text := append([]byte(ptx), 0)
	entry := append([]byte(regexp.MustCompile(`\.entry\s+([^\s(]+)`).FindStringSubmatch(ptx)[1]), 0)
	threads := must(strconv.Atoi(regexp.MustCompile(`\.(?:req|max)ntid\s+(\d+)`).FindStringSubmatch(ptx)[1]))
	var module, function uintptr
	cu.do("cuModuleLoadDataEx", uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&text[0])), 0, 0, 0)
	cu.do("cuModuleGetFunction", uintptr(unsafe.Pointer(&function)), module, uintptr(unsafe.Pointer(&entry[0])))
	params := &[2]*[64]uint32{{1, 1, 1, 1}, {}}
	var pin runtime.Pinner
	pin.Pin(params)
	b.Cleanup(pin.Unpin)
	launch, args := cu.symbol("cuLaunchKernel"), []uintptr{function, 1, 1, 1, uintptr(threads), 1, 1, 0, dev.Handle(), uintptr(unsafe.Pointer(params)), 0}
	return func() {
		if result, _, _ := purego.SyscallN(launch, args...); uint32(result) != 0 {
			b.Fatalf("error %d", uint32(result))
		}
	}
}
