package gotile_test

import (
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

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
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		batches(b, bareLaunch(b, dev, k))
	})
	b.Run("value", func(b *testing.B) { batches(b, func() { dev.Launch(k) }) })
	b.Run("pointer", func(b *testing.B) { batches(b, func() { dev.Launch(&k) }) })
	b.Run("and Sync", func(b *testing.B) { batches(b, func() { dev.Run(k) }) })
}

// bareLaunch returns one call of cuLaunchKernel on k's code, for a block whose arrays are empty.
func bareLaunch(b *testing.B, dev *gotile.Device, k tile.Kernel) func() {
	driver := must(purego.Dlopen("libcuda.so.1", purego.RTLD_NOW))
	succeed := func(result, _, _ uintptr) {
		if uint32(result) != 0 {
			b.Fatalf("driver error %d", uint32(result))
		}
	}
	symbol := func(name string) uintptr { return must(purego.Dlsym(driver, name)) }
	ptx := must(gotile.Compile(k, dev.Info().Target)).PTX()
	text := append([]byte(ptx), 0)
	entry := append([]byte(regexp.MustCompile(`\.entry\s+([^\s(]+)`).FindStringSubmatch(ptx)[1]), 0)
	threads := must(strconv.Atoi(regexp.MustCompile(`\.(?:req|max)ntid\s+(\d+)`).FindStringSubmatch(ptx)[1]))
	var context, module, function uintptr
	succeed(purego.SyscallN(symbol("cuDevicePrimaryCtxRetain"), uintptr(unsafe.Pointer(&context)), 0))
	succeed(purego.SyscallN(symbol("cuCtxSetCurrent"), context))
	succeed(purego.SyscallN(symbol("cuModuleLoadDataEx"), uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&text[0])), 0, 0, 0))
	succeed(purego.SyscallN(symbol("cuModuleGetFunction"), uintptr(unsafe.Pointer(&function)), module, uintptr(unsafe.Pointer(&entry[0]))))
	params := &[2]*[64]uint32{{1, 1, 1, 1}, {}}
	var pin runtime.Pinner
	pin.Pin(params)
	b.Cleanup(pin.Unpin)
	launch, args := symbol("cuLaunchKernel"), []uintptr{function, 1, 1, 1, uintptr(threads), 1, 1, 0, dev.Handle(), uintptr(unsafe.Pointer(params)), 0}
	return func() { succeed(purego.SyscallN(launch, args...)) }
}
