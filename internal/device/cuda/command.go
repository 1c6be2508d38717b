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
	if g, ok := c.(*graph); ok && g.handle == 0 {
		return s.doEach(g.loose)
	} else if l, ok := c.(*device.Launch); ok && l.Module.(*Module).inAnnex() && s.Capturing() {
		if err := s.bringHome(l.Module.(*Module)); err != nil { // a capture has no use for a context that will go
			return err
		}
	}
	s.quiet.pass()
	defer s.quiet.passed()
	switch c := c.(type) {
	case *device.Launch:
		if code := c.Module.(*Module).code.Load(); code.passing {
			return s.launchInAnnex(c, code.home)
		}
		return s.run(c, c.Waits)
	case *graph:
		return s.run(c, c.waits)
	case *device.Call:
		return s.run(c, true)
	case *device.Upload:
		return s.upload(c)
	}
	return s.doInContext(c)
}

func (s *stream) doEach(commands []device.Command) (err error) {
	for i := 0; i < len(commands) && err == nil; i++ {
		err = s.Do(commands[i])
	}
	return err
}

// run queues a launch, a graph or a call.
func (s *stream) run(c device.Command, waits bool) (err error) {
	// A stream knows its context, so a launch can save a call into the driver.
	_, direct := c.(*device.Launch)
	if direct = direct && !s.foreign && !launchNeedsContext.Load(); direct {
		v := visits.Get().(*visit)
		err = v.do(c, s.handle)
		if visits.Put(v); err != nil {
			launchNeedsContext.Store(true)
		}
	}
	if !direct || err != nil {
		err = s.doInContext(c)
	}
	if err == nil && waits {
		err = s.markWaiter()
	}
	return err
}

func (s *stream) doInContext(c device.Command) error {
	v := s.enter()
	defer v.leave()
	return v.do(c, s.handle)
}

// do queues c on a stream. What c points to is on the heap, as it came in an interface.
func (v *visit) do(c device.Command, stream uintptr) error {
	switch c := c.(type) {
	case *device.Launch:
		return v.launch(c, stream, c.Early)
	case *device.Call:
		return c.Queue(stream)
	case *device.Copy:
		return copyRun(c.Host, c.Device.Address, c.ToHost, stream)
	case *device.Move:
		return v.call(cuMemcpyDtoDAsync, uintptr(c.To.Address), uintptr(c.From.Address), uintptr(c.From.Bytes), stream)
	case *device.Zero:
		return v.call(cuMemsetD8Async, uintptr(c.Address), 0, uintptr(c.Bytes), stream)
	case *graph:
		return v.call(cuGraphLaunch, c.handle, stream)
	}
	panic(fmt.Sprintf("cuda: unknown command %T", c))
}

func (v *visit) launch(c *device.Launch, stream uintptr, early bool) error {
	m := c.Module.(*Module)
	function := m.code.Load().function
	v.params = v.params[:0]
	for _, p := range c.Params {
		v.params = append(v.params, &p[0])
	}
	if early {
		v.config = launchConfig{
			grid: [3]uint32{uint32(c.CTAs), 1, 1}, block: [3]uint32{uint32(m.program.Threads), 1, 1}, shared: uint32(m.program.SharedBytes),
			stream: stream, attributes: &startsEarly, count: 1,
		}
		return v.call(cuLaunchKernelEx, uintptr(unsafe.Pointer(&v.config)), function, uintptr(unsafe.Pointer(&v.params[0])), 0)
	}
	return v.call(cuLaunchKernel, function, uintptr(c.CTAs), 1, 1, uintptr(m.program.Threads), 1, 1, uintptr(m.program.SharedBytes),
		stream, uintptr(unsafe.Pointer(&v.params[0])), 0)
}
