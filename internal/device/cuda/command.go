package cuda

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

// launchConfig is CUlaunchConfig.
type launchConfig struct {
	grid, block [3]uint32
	shared      uint32
	stream      uintptr
	attributes  *launchAttribute
	count       uint32
}

// launchAttribute is CUlaunchAttribute.
type launchAttribute struct {
	id, _ uint32
	value [16]uint32
}

// startsEarly is CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, switched on.
var startsEarly = launchAttribute{id: 6, value: [16]uint32{1}}

// launchNeedsContext is set once the driver has refused a launch from a thread without the stream's context.
var launchNeedsContext atomic.Bool

func (s *stream) Do(c device.Command) error {
	// A stream knows its context, so a launch can save a call into the driver.
	if _, ok := c.(*device.Launch); ok && !s.foreign && !launchNeedsContext.Load() {
		v := visits.Get().(*visit)
		err := v.do(c, s.handle)
		if visits.Put(v); err == nil {
			return nil
		}
		launchNeedsContext.Store(true)
	}
	v := s.enter()
	defer v.leave()
	return v.do(c, s.handle)
}

// do queues c on a stream. What c points to is on the heap, as it came in an interface.
func (v *visit) do(c device.Command, stream uintptr) error {
	switch c := c.(type) {
	case *device.Launch:
		return v.launch(c, stream)
	case *device.Copy:
		return copyRun(c.Host, c.Device.Address, c.ToHost, stream)
	case *device.Upload:
		// The driver has taken pageable memory by the time it returns.
		return copyRun(c.Data, c.To.Address, false, stream)
	case *device.Move:
		return v.call(cuMemcpyDtoDAsync, uintptr(c.To.Address), uintptr(c.From.Address), uintptr(c.From.Bytes), stream)
	case *device.Zero:
		return v.call(cuMemsetD8Async, uintptr(c.Address), 0, uintptr(c.Bytes), stream)
	case *graph:
		return v.call(cuGraphLaunch, c.handle, stream)
	}
	panic(fmt.Sprintf("cuda: unknown command %T", c))
}

func (v *visit) launch(c *device.Launch, stream uintptr) error {
	m := c.Module.(*Module)
	v.params = v.params[:0]
	for _, p := range c.Params {
		v.params = append(v.params, &p[0])
	}
	if m.early {
		v.config = launchConfig{
			grid: [3]uint32{uint32(c.CTAs), 1, 1}, block: [3]uint32{uint32(m.threads), 1, 1}, shared: uint32(m.shared),
			stream: stream, attributes: &startsEarly, count: 1,
		}
		return v.call(cuLaunchKernelEx, uintptr(unsafe.Pointer(&v.config)), m.function, uintptr(unsafe.Pointer(&v.params[0])), 0)
	}
	return v.call(cuLaunchKernel, m.function, uintptr(c.CTAs), 1, 1, uintptr(m.threads), 1, 1, uintptr(m.shared),
		stream, uintptr(unsafe.Pointer(&v.params[0])), 0)
}
