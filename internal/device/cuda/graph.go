package cuda

import (
	"errors"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

// relaxed is the CUstreamCaptureMode that forbids no call.
const relaxed = 2

var errCapturing = errors.New("nothing can wait for a stream that is being captured")

func (s *stream) Capturing() bool {
	// The legacy stream cannot be captured, and the owner may have destroyed a closed one.
	if !s.foreign || s.handle == 0 || s.Closed() {
		return false
	}
	v := s.enter()
	defer v.leave()
	return v.call(cuStreamIsCapturing, s.handle, uintptr(unsafe.Pointer(&v.answer))) == nil && v.answer != 0
}

type graph struct {
	*gpu
	handle uintptr
	waits  bool             // as a Launch does
	loose  []device.Command // in place of handle, where a kernel is in an annex
}

// NewGraph captures on a stream that nothing else sees, and in relaxed mode,
// so that no other call in the process is affected.
func (g *gpu) NewGraph(commands []device.Command) (device.Graph, error) {
	made := &graph{gpu: g}
	for _, c := range commands {
		if _, ok := c.(*device.Call); ok {
			made.waits = true
		} else if l, ok := c.(*device.Launch); ok {
			made.waits = made.waits || l.Waits
			if l.Module.(*Module).inAnnex() {
				made.loose = commands
				return made, nil
			}
		}
	}
	v := g.enter()
	defer v.leave()
	stream, err := g.takeStream()
	if err != nil {
		return nil, err
	}
	defer g.putStream(stream)
	if err = cuStreamBeginCapture.call(stream, relaxed); err != nil {
		return nil, err
	}
	var captured uintptr
	for i := 0; i < len(commands) && err == nil; i++ {
		err = v.do(commands[i], stream)
	}
	err = errors.Join(err, cuStreamEndCapture.call(stream, uintptr(unsafe.Pointer(&captured))))
	if captured != 0 {
		defer cuGraphDestroy.call(captured)
	}
	if err != nil {
		return nil, err
	}
	if err := cuGraphInstantiateWithFlags.call(uintptr(unsafe.Pointer(&made.handle)), captured, 0); err != nil {
		return nil, err
	}
	return made, nil
}

func (g *graph) Close() error {
	if g.handle == 0 {
		return nil
	}
	return g.call(cuGraphExecDestroy, g.handle)
}
