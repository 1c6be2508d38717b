package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
)

// Assembly is what the driver made of a program.
type Assembly struct {
	Registers  int // of a thread, at entry
	LocalBytes int // of a thread's stack: spills, and arrays indexed at run time
	// Log is the assembler's, with its C75xx notes and its count of spills.
	// It may be empty where the driver's own cache had the code: set CUDA_CACHE_DISABLE=1.
	Log string
}

// Module is a loaded kernel.
type Module struct {
	early bool
	Assembly
	function        uintptr
	threads, shared int
	resident        int
}

func (m *Module) Resident() int { return m.resident }

// Values of CUjit_option and CUfunction_attribute.
const (
	jitInfoLog, jitInfoLogSize, jitErrorLog, jitErrorLogSize = 3, 4, 5, 6
	jitVerbose, jitLineInfo                                  = 12, 13

	funcLocalBytes, funcRegisters, funcDynamicShared, funcLargeClusters = 3, 4, 8, 14
)

func (d *Device) Load(p *abi.Program) (device.Module, error) {
	defer d.enter().leave()
	handle, log, err := assemble(p.PTX)
	if err != nil {
		return nil, fmt.Errorf("the driver refuses the PTX of %s: %w", p.Entry, err)
	}
	m := &Module{Assembly: Assembly{Log: log}, threads: p.Threads, shared: p.SharedBytes}
	if err := d.configure(m, handle, &p.Recipe); err != nil {
		cuModuleUnload.call(handle)
		return nil, fmt.Errorf("cannot load %s, with %d threads and %d bytes of shared memory, on %s: %w", p.Entry, p.Threads, p.SharedBytes, d.info.Name, err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.modules = append(d.modules, handle)
	return m, nil
}

func assemble(ptx string) (module uintptr, log string, err error) {
	const room = 32 << 10
	type logs struct{ info, errors [room + 1]byte }
	text, out := append([]byte(ptx), 0), new(logs)
	var pin runtime.Pinner // also keeps out off the stack, which may move
	pin.Pin(out)
	defer pin.Unpin()
	options := [...]uint32{jitInfoLog, jitInfoLogSize, jitErrorLog, jitErrorLogSize, jitVerbose, jitLineInfo}
	values := [...]uintptr{uintptr(unsafe.Pointer(&out.info)), room, uintptr(unsafe.Pointer(&out.errors)), room, 1, 1}
	if err := cuModuleLoadDataEx.call(uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&text[0])),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values))); err != nil {
		return 0, "", fmt.Errorf("%w\n%s", err, strings.TrimSpace(goString(&out.errors[0])))
	}
	return module, strings.TrimSpace(goString(&out.errors[0]) + "\n" + goString(&out.info[0])), nil
}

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

func (d *Device) configure(m *Module, handle uintptr, r *abi.Recipe) error {
	m.early = r.Early
	name := append([]byte(r.Entry), 0)
	if err := cuModuleGetFunction.call(uintptr(unsafe.Pointer(&m.function)), handle, uintptr(unsafe.Pointer(&name[0]))); err != nil {
		return err
	}
	var registers, local, fit int32
	err := errors.Join(
		cuFuncSetAttribute.call(m.function, funcDynamicShared, uintptr(r.SharedBytes)),
		cuFuncGetAttribute.call(uintptr(unsafe.Pointer(&registers)), funcRegisters, m.function),
		cuFuncGetAttribute.call(uintptr(unsafe.Pointer(&local)), funcLocalBytes, m.function))
	if err == nil && r.Cluster > 8 {
		err = cuFuncSetAttribute.call(m.function, funcLargeClusters, 1)
	}
	if err != nil {
		return err
	}
	m.Registers, m.LocalBytes = int(registers), int(local)
	if r.Cluster > 1 {
		const clusterDimension = 4
		config := launchConfig{
			grid: [3]uint32{uint32(r.Cluster * d.info.Multiprocessors), 1, 1}, block: [3]uint32{uint32(r.Threads), 1, 1}, shared: uint32(r.SharedBytes),
			attributes: &launchAttribute{id: clusterDimension, value: [16]uint32{uint32(r.Cluster), 1, 1}}, count: 1,
		}
		err = cuOccupancyMaxActiveClusters.call(uintptr(unsafe.Pointer(&fit)), m.function, uintptr(unsafe.Pointer(&config)))
		m.resident = int(fit) * r.Cluster
	} else {
		err = cuOccupancyMaxActiveBlocks.call(uintptr(unsafe.Pointer(&fit)), m.function, uintptr(r.Threads), uintptr(r.SharedBytes))
		m.resident = int(fit) * d.info.Multiprocessors
	}
	if err == nil && fit == 0 {
		return fmt.Errorf("not one block fits, at %d registers a thread", registers)
	}
	return err
}

// encoding is the room, on the heap, for one call of cuTensorMapEncodeTiled.
type encoding struct {
	device.TensorMap
	steps [5]uint32
	out   []byte // the driver wants it aligned
}

var encodings = sync.Pool{New: func() any {
	return &encoding{steps: [5]uint32{1, 1, 1, 1, 1}, out: device.Aligned(device.TensorMapBytes)}
}}

func (d *Device) EncodeTensorMap(dst []byte, m *device.TensorMap) error {
	const noInterleave, promote128, promote256, fillZero = 0, 2, 3, 0
	promotion := uintptr(promote128) // how much L2 fetches at once
	if (m.Address|m.Strides[1])%256 == 0 {
		promotion = promote256
	}
	unsigned := [...]uintptr{1: 0, 2: 1, 4: 2, 8: 4}[m.ElemSize]
	swizzle := [...]uintptr{0: 0, 1: 1, 2: 2, 4: 3}[m.Swizzle/32]
	e := encodings.Get().(*encoding)
	defer encodings.Put(e)
	e.TensorMap = *m
	v := d.enter()
	defer v.leave()
	err := v.call(cuTensorMapEncodeTiled, uintptr(unsafe.Pointer(&e.out[0])), unsigned, uintptr(e.Rank), uintptr(e.Address),
		uintptr(unsafe.Pointer(&e.Dims)), uintptr(unsafe.Pointer(&e.Strides[1])), uintptr(unsafe.Pointer(&e.Box)), uintptr(unsafe.Pointer(&e.steps)),
		noInterleave, swizzle, promotion, fillZero)
	copy(dst, e.out)
	return err
}
