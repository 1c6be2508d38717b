package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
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
	Assembly
	function        uintptr
	threads, shared int
	resident        int
	early           bool // abi.Recipe.Early
}

func (m *Module) Resident() int { return m.resident }

// Values of CUjit_option and CUfunction_attribute.
const (
	jitInfoLog, jitInfoLogSize, jitErrorLog, jitErrorLogSize = 3, 4, 5, 6
	jitVerbose, jitLineInfo                                  = 12, 13

	funcLocalBytes, funcRegisters, funcDynamicShared, funcLargeClusters = 3, 4, 8, 14
)

// portableCluster is the largest cluster that needs no permission.
const portableCluster = 8

func (d *Device) Load(p *abi.Program) (device.Module, error) {
	defer d.enter().leave()
	handle, log, err := assemble(p.PTX)
	if err != nil {
		return nil, fmt.Errorf("the driver refuses the PTX of %s: %w", p.Entry, err)
	}
	m := &Module{Assembly: Assembly{Log: log}, threads: p.Threads, shared: p.SharedBytes, early: p.Early}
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

func (d *Device) configure(m *Module, handle uintptr, r *abi.Recipe) error {
	name := append([]byte(r.Entry), 0)
	if err := cuModuleGetFunction.call(uintptr(unsafe.Pointer(&m.function)), handle, uintptr(unsafe.Pointer(&name[0]))); err != nil {
		return err
	}
	var registers, local int32
	err := errors.Join(
		cuFuncSetAttribute.call(m.function, funcDynamicShared, uintptr(r.SharedBytes)),
		cuFuncGetAttribute.call(uintptr(unsafe.Pointer(&registers)), funcRegisters, m.function),
		cuFuncGetAttribute.call(uintptr(unsafe.Pointer(&local)), funcLocalBytes, m.function))
	if err == nil && r.Cluster > portableCluster {
		err = cuFuncSetAttribute.call(m.function, funcLargeClusters, 1)
	}
	if err != nil {
		return err
	}
	m.Registers, m.LocalBytes = int(registers), int(local)
	if m.resident, err = d.resident(m.function, r); err == nil && m.resident == 0 {
		return fmt.Errorf("not one block fits, at %d registers a thread", registers)
	}
	return err
}

// resident is the number of CTAs of a function that the GPU holds at once.
func (d *Device) resident(function uintptr, r *abi.Recipe) (int, error) {
	var fit int32
	if r.Cluster <= 1 {
		err := cuOccupancyMaxActiveBlocks.call(uintptr(unsafe.Pointer(&fit)), function, uintptr(r.Threads), uintptr(r.SharedBytes))
		return int(fit) * d.info.Multiprocessors, err
	}
	const clusterDimension = 4
	config := launchConfig{
		grid: [3]uint32{uint32(r.Cluster * d.info.Multiprocessors), 1, 1}, block: [3]uint32{uint32(r.Threads), 1, 1}, shared: uint32(r.SharedBytes),
		attributes: &launchAttribute{id: clusterDimension, value: [16]uint32{uint32(r.Cluster), 1, 1}}, count: 1,
	}
	err := cuOccupancyMaxActiveClusters.call(uintptr(unsafe.Pointer(&fit)), function, uintptr(unsafe.Pointer(&config)))
	return int(fit) * r.Cluster, err
}
