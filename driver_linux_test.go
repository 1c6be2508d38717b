package gotile_test

import (
	"errors"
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

func TestLaunchWhileTheOwnerCaptures(t *testing.T) {
	dev := gpu(t)
	cu, x := openDriver(t), ints(t, dev, 0)
	const nonBlocking, strictestMode = 1, 0
	var stream, graph, replay uintptr
	cu.do("cuStreamCreate", uintptr(unsafe.Pointer(&stream)), nonBlocking)
	cu.do("cuStreamBeginCapture_v2", stream, strictestMode)
	s, err := dev.WrapStream(stream)
	if err == nil {
		err = errors.Join(s.Launch(deal{[]hand{{x, []int32{1, 2}}}}), s.Launch(deal{[]hand{{x, []int32{10}}}}), s.Launch(poke{x, 4, 0}))
		wantError(t, s.Sync(), "capturing")
	}
	cu.do("cuStreamEndCapture", stream, uintptr(unsafe.Pointer(&graph)))
	check(t, err)
	cu.do("cuGraphInstantiateWithFlags", uintptr(unsafe.Pointer(&replay)), graph, 0)
	for range 2 {
		cu.do("cuGraphLaunch", replay, stream)
		wantFault(t, s.Sync(), "index 4")
	}
	gotiletest.Equal(t, x, []int32{26})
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
