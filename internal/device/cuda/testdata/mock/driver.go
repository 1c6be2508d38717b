package mock

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/host"
	"github.com/gotile/gotile/internal/device/sim"
)

// Values of CUresult.
const success, invalidValue, invalidHandle, notReady, notSupported = 0, 1, 400, 600, 801

const primary, relaxed = 1, 2

type thread struct {
	context, below uintptr
	mode           uint32
}

type stream struct {
	device.Stream
	context  uintptr
	captured atomic.Pointer[[]device.Command]
	strict   bool
}

type event struct {
	context uintptr
	done    atomic.Pointer[chan struct{}]
}

type module struct {
	context uintptr
	ptx     string
	shared  int
	once    sync.Once
	loaded  device.Module
}

var (
	card    = must(strconv.Atoi(cmp.Or(os.Getenv("GOTILE_TEST_MOCK_CARD"), "80"))) // its compute capability
	gpu     = host.Simulated(must(sim.New("sm_" + strconv.Itoa(card))))
	fault   = os.Getenv("GOTILE_TEST_MOCK_FAULT")
	threads sync.Map // by id
	objects sync.Map // by handle
	handles atomic.Uintptr
	memory  sync.Map // of allocations and pinned ranges, by address
	strict  atomic.Int32
	stalled sync.Mutex // held while a call waits for a whole context
	legacy  = sync.OnceValue(func() uintptr { return newStream(primary) })
)

func add(object any) uintptr {
	handle := 16 + handles.Add(1)
	objects.Store(handle, object)
	return handle
}

func get[T any](handle uintptr) T {
	object, _ := objects.Load(handle)
	v, ok := object.(T)
	require(ok, "%d is no %T, or has been destroyed", handle, v)
	return v
}

func streamAt(handle uintptr) *stream {
	if handle <= 1 {
		handle = legacy()
	}
	return get[*stream](handle)
}

// live returns a stream for a call that cannot be captured.
func live(handle uintptr) *stream {
	s := streamAt(handle)
	require(s.captured.Load() == nil, "a call spoils the capture of stream %d", handle)
	return s
}

func newStream(context uintptr) uintptr {
	return add(&stream{Stream: must(gpu.NewStream()), context: context})
}

var (
	everStreams sync.Map // those that are destroyed may still run
	// Only a thread in relaxed mode may make these calls while another captures strictly.
	unsafeCalls = regexp.MustCompile(`Synchronize|Query|^cuMem(Alloc|Free|Host|Pool)|^cuModule(Load|Unload)`)
	waitingCall = regexp.MustCompile(`^(cuModuleLoadDataEx|cuModuleUnload|cuMemFree_v2|cuMemHostUnregister|cuMemPoolTrimTo|cuCtxSetLimit)$`)
	kinds       = map[string]struct{ unsafe, waits bool }{}
)

func init() {
	for name := range functions {
		kinds[name] = struct{ unsafe, waits bool }{unsafeCalls.MatchString(name), waitingCall.MatchString(name)}
	}
}

func call(name string, a args) uintptr {
	f, kind := functions[name], kinds[name]
	require(f != nil, "there is no %s", name)
	known, ok := threads.Load(syscall.Gettid())
	if !ok {
		known, _ = threads.LoadOrStore(syscall.Gettid(), new(thread))
	}
	t := known.(*thread)
	require(!kind.unsafe || strict.Load() == 0 || t.mode == relaxed, "%s spoils another's capture", name)
	stalled.Lock()
	if kind.waits {
		waitFor(t.context)
	}
	stalled.Unlock()
	return f(t, a)
}

func waitFor(context uintptr) {
	for key := range everStreams.Range {
		if s := key.(*stream); s.context == context {
			s.Wait()
		}
	}
}

func (s *stream) do(c device.Command) uintptr {
	if commands := s.captured.Load(); commands != nil {
		*commands = append(*commands, c)
		return success
	}
	everStreams.Store(s, nil)
	s.Do(c)
	return s.sound()
}

func (s *stream) sound() uintptr {
	failure := s.Failure()
	require(failure == nil, "%v", failure)
	return success
}

func (s *stream) run(f func()) uintptr {
	return s.do(&device.Native{Run: func(context.Context) error { f(); return nil }})
}

func (s *stream) copy(to, from, n, onHost uintptr) uintptr {
	require(onHost == 0 || kindOf(onHost) == pinned || !s.Busy(), "a copy of ordinary memory is queued behind other work")
	return s.run(func() {
		if target := bytesAt(to, n); n == 4 && to%4 == 0 { // as to a word that a kernel polls
			atomic.StoreUint32((*uint32)(unsafe.Pointer(&target[0])), binary.NativeEndian.Uint32(bytesAt(from, n)))
		} else {
			copy(target, bytesAt(from, n))
		}
	})
}

// Values of CUmemorytype.
const pinned, onDevice = 1, 2

type region struct {
	data []byte
	kind uint32
}

func allocate(result, n uintptr, kind uint32) uintptr {
	data := device.Aligned(int(n))
	copy(data, bytes.Repeat([]byte{0xee}, int(n)))
	device.Map(data)
	memory.Store(uintptr(device.AddressOf(data)), region{data, kind})
	return give(result, device.AddressOf(data))
}

func free(address uintptr) uintptr {
	r, ok := memory.LoadAndDelete(address)
	require(ok, "%#x is not allocated", address)
	device.Unmap(r.(region).data)
	return success
}

func kindOf(address uintptr) uint32 {
	base, _ := device.Resolve(uint64(address))
	if r, ok := memory.Load(uintptr(base)); ok {
		return r.(region).kind
	}
	return 0
}

// MapAll lets kernels use any of the process's memory, as if another library had put it on the GPU.
func MapAll() { device.MapForeign(bytesAt(4096, 1<<47)) }

func give[T any](result uintptr, v T) uintptr { *at[T](result) = v; return success }

func when(failed bool, code uintptr) uintptr {
	if failed {
		return code
	}
	return success
}

func (e *event) wait() {
	if done := e.done.Load(); done != nil {
		<-*done
	}
}

var parameter = regexp.MustCompile(`\.param[^,\[)]*(?:\[(\d+)\])?[,\s)]`)

func launch(a args) uintptr {
	m, s := get[*module](a[0]), streamAt(a[8])
	if m.context != s.context {
		return invalidHandle
	}
	entry := regexp.MustCompile(`\.entry\s+([^\s(]+)([^)]*\))`).FindStringSubmatch(m.ptx)
	m.once.Do(func() {
		m.loaded = must(gpu.Load(&abi.Program{PTX: m.ptx, Recipe: abi.Recipe{Entry: entry[1], Threads: int(a[4]), SharedBytes: m.shared}}))
	})
	l := &device.Launch{Module: m.loaded, CTAs: int(a[1])}
	for i, p := range parameter.FindAllStringSubmatch(entry[2], -1) {
		l.Params = append(l.Params, slices.Clone(bytesAt(*at[uintptr](a[9] + 8*uintptr(i)), uintptr(must(strconv.Atoi(p[1]))))))
	}
	return s.do(l)
}

func nothing(*thread, args) uintptr { return success }

func destroy(_ *thread, a args) uintptr {
	get[any](a[0])
	objects.Delete(a[0])
	return success
}

func createStream(t *thread, a args) uintptr { return give(a[0], newStream(t.context)) }

var functions = map[string]func(t *thread, a args) uintptr{
	"cuInit": nothing, "cuGetErrorName": nothing, "cuGetErrorString": nothing, "cuDeviceGetName": nothing, "cuDeviceGet": nothing,
	"cuCtxEnablePeerAccess": nothing, "cuCtxGetDevice": nothing, "cuCtxGetLimit": nothing, "cuCtxSetLimit": nothing,
	"cuMemPoolSetAttribute": nothing, "cuMemPoolTrimTo": nothing, "cuStreamGetGreenCtx": nothing, "cuFuncGetAttribute": nothing,
	"cuStreamDestroy_v2": destroy, "cuEventDestroy_v2": destroy, "cuModuleUnload": destroy, "cuGraphDestroy": destroy, "cuGraphExecDestroy": destroy,

	"mockAllocations": func(*thread, args) (count uintptr) {
		for range memory.Range {
			count++
		}
		return count
	},

	"cuDriverGetVersion":  func(_ *thread, a args) uintptr { return give[int32](a[0], 13000) },
	"cuDeviceGetCount":    func(_ *thread, a args) uintptr { return give[int32](a[0], 1) },
	"cuDeviceTotalMem_v2": func(_ *thread, a args) uintptr { return give(a[0], 1<<30) },
	"cuDeviceGetAttribute": func(_ *thread, a args) uintptr {
		const multiprocessors, major, minor, pools = 16, 75, 76, 115
		return give(a[0], map[uintptr]int32{multiprocessors: 3, major: int32(card / 10), minor: int32(card % 10), pools: int32(when(fault != "no pools", 1))}[uintptr(uint32(a[1]))])
	},

	"cuDevicePrimaryCtxRetain": func(_ *thread, a args) uintptr { return give[uintptr](a[0], primary) },
	"cuCtxGetCurrent":          func(t *thread, a args) uintptr { return give(a[0], t.context) },
	"cuCtxSetCurrent":          func(t *thread, a args) uintptr { t.context = a[0]; return success },
	"cuCtxPopCurrent_v2":       func(t *thread, _ args) uintptr { t.context = t.below; return success },
	"cuCtxSynchronize":         func(t *thread, _ args) uintptr { waitFor(t.context); return success },
	"cuCtxCreate_v2": func(t *thread, a args) uintptr {
		t.context, t.below = add("context"), t.context
		return give(a[0], t.context)
	},
	"cuCtxDestroy_v2": func(t *thread, a args) uintptr {
		if waitFor(a[0]); t.context == a[0] {
			t.context = t.below
		}
		return destroy(t, a)
	},
	"cuThreadExchangeStreamCaptureMode": func(t *thread, a args) uintptr {
		t.mode, *at[uint32](a[0]) = *at[uint32](a[0]), t.mode
		return success
	},

	"cuModuleLoadDataEx": func(t *thread, a args) uintptr {
		n := uintptr(0)
		for *at[byte](a[1] + n) != 0 {
			n++
		}
		return give(a[0], add(&module{context: t.context, ptx: string(bytesAt(a[1], n))}))
	},
	"cuModuleGetFunction":                         func(_ *thread, a args) uintptr { return give(a[0], a[1]) },
	"cuFuncSetAttribute":                          func(_ *thread, a args) uintptr { get[*module](a[0]).shared = int(a[2]); return success },
	"cuOccupancyMaxActiveBlocksPerMultiprocessor": func(_ *thread, a args) uintptr { return give[int32](a[0], 1) },
	"cuLaunchKernel":                              func(_ *thread, a args) uintptr { return launch(a) },

	"cuMemPoolCreate": func(_ *thread, a args) uintptr { return give(a[0], 1) + when(fault != "", notSupported) },
	"cuMemAlloc_v2":   func(_ *thread, a args) uintptr { return allocate(a[0], a[1], onDevice) },
	"cuMemHostAlloc":  func(_ *thread, a args) uintptr { return allocate(a[0], a[1], pinned) },
	"cuMemFree_v2":    func(_ *thread, a args) uintptr { return free(a[0]) },
	"cuMemFreeAsync":  func(_ *thread, a args) uintptr { return live(a[1]).run(func() { free(a[0]) }) },
	"cuMemAllocFromPoolAsync": func(_ *thread, a args) uintptr {
		live(a[3])
		return allocate(a[0], a[1], onDevice)
	},
	"cuMemHostUnregister": func(_ *thread, a args) uintptr { return free(a[0]) },
	"cuMemHostRegister_v2": func(_ *thread, a args) uintptr {
		device.Map(bytesAt(a[0], a[1]))
		memory.Store(a[0], region{bytesAt(a[0], a[1]), pinned})
		return success
	},
	"cuPointerGetAttribute":  func(_ *thread, a args) uintptr { return when(kindOf(a[2]) == 0, invalidValue) },
	"cuPointerGetAttributes": func(_ *thread, a args) uintptr { return give(*at[uintptr](a[2]), kindOf(a[3])) },
	"cuMemcpyHtoDAsync_v2":   func(_ *thread, a args) uintptr { return streamAt(a[3]).copy(a[0], a[1], a[2], a[1]) },
	"cuMemcpyDtoHAsync_v2":   func(_ *thread, a args) uintptr { return streamAt(a[3]).copy(a[0], a[1], a[2], a[0]) },
	"cuMemcpyDtoDAsync_v2":   func(_ *thread, a args) uintptr { return streamAt(a[3]).copy(a[0], a[1], a[2], 0) },
	"cuMemcpy2DAsync_v2": func(_ *thread, a args) uintptr {
		type end struct{ _, _, _, host, address, _, pitch uintptr }
		rows := *at[struct {
			from, to      end
			width, height uintptr
		}](a[0])
		row := func(e end, i uintptr) []byte { return bytesAt(e.host+e.address+i*e.pitch, rows.width) }
		return streamAt(a[1]).run(func() {
			for i := range rows.height {
				copy(row(rows.to, i), row(rows.from, i))
			}
		})
	},
	"cuMemsetD8Async": func(_ *thread, a args) uintptr { return streamAt(a[3]).run(func() { clear(bytesAt(a[0], a[2])) }) },

	"cuStreamCreate": createStream, "cuStreamCreateWithPriority": createStream,
	"cuStreamGetCtx":      func(_ *thread, a args) uintptr { return give(a[1], live(a[0]).context) },
	"cuStreamQuery":       func(_ *thread, a args) uintptr { return cmp.Or(when(live(a[0]).Busy(), notReady), live(a[0]).sound()) },
	"cuStreamSynchronize": func(_ *thread, a args) uintptr { live(a[0]).Wait(); return live(a[0]).sound() },
	"cuStreamWaitEvent": func(_ *thread, a args) uintptr {
		now := new(event)
		now.done.Store(get[*event](a[1]).done.Load())
		return live(a[0]).run(now.wait)
	},

	"cuEventCreate":      func(t *thread, a args) uintptr { return give(a[0], add(&event{context: t.context})) },
	"cuEventSynchronize": func(_ *thread, a args) uintptr { get[*event](a[0]).wait(); return success },
	"cuEventRecord": func(_ *thread, a args) uintptr {
		e, s, done := get[*event](a[0]), live(a[1]), make(chan struct{})
		if e.context != s.context {
			return invalidHandle
		}
		defer e.done.Store(&done)
		return s.run(func() { close(done) })
	},
	"cuEventQuery": func(_ *thread, a args) uintptr {
		if done := get[*event](a[0]).done.Load(); done != nil {
			select {
			case <-*done:
			default:
				return notReady
			}
		}
		return success
	},

	"cuStreamIsCapturing": func(_ *thread, a args) uintptr {
		return give(a[1], uint32(when(streamAt(a[0]).captured.Load() != nil, 1)))
	},
	"cuStreamBeginCapture_v2": func(_ *thread, a args) uintptr {
		s := live(a[0])
		if s.strict = uint32(a[1]) != relaxed; s.strict {
			strict.Add(1)
		}
		s.captured.Store(new([]device.Command))
		return success
	},
	"cuStreamEndCapture": func(_ *thread, a args) uintptr {
		s := streamAt(a[0])
		if s.strict {
			strict.Add(-1)
		}
		return give(a[1], add(*s.captured.Swap(nil)))
	},
	"cuGraphInstantiateWithFlags": func(_ *thread, a args) uintptr {
		return give(a[0], add(must(gpu.NewGraph(get[[]device.Command](a[1])))))
	},
	"cuGraphLaunch": func(_ *thread, a args) uintptr { return live(a[1]).do(get[device.Graph](a[0])) },
}
