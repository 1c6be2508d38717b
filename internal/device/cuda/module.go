package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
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

// Module is a loaded kernel. All Devices on a GPU share it, so that a rank never has to load what another already runs.
type Module struct {
	Assembly
	key      moduleKey
	program  *abi.Program
	resident int
	code     atomic.Pointer[code]

	loading sync.Mutex // held while code changes
	users   int        // under gpu.mu
}

// code is a Module in one context.
type code struct {
	*home
	module, function uintptr
	Assembly
	resident int
}

func (m *Module) Resident() int { return m.resident }
func (m *Module) inAnnex() bool { return m.code.Load().passing }

// Values of CUjit_option and CUfunction_attribute.
const (
	jitInfoLog, jitInfoLogSize, jitErrorLog, jitErrorLogSize = 3, 4, 5, 6
	jitVerbose, jitLineInfo                                  = 12, 13

	funcLocalBytes, funcRegisters, funcDynamicShared, funcLargeClusters = 3, 4, 8, 14
)

// portableCluster is the largest cluster that needs no permission.
const portableCluster = 8

func (d *Device) Load(p *abi.Program) (device.Module, error) {
	m := d.shareModule(p)
	m.loading.Lock()
	defer m.loading.Unlock()
	if m.code.Load() == nil {
		c, err := d.loadSomewhere(m)
		if err != nil {
			d.dropModule(m, 1)
			return nil, err
		}
		m.Assembly, m.resident = c.Assembly, c.resident
		m.code.Store(c)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.loaded[m]++
	return m, nil
}

func (d *Device) Unload(module device.Module) {
	m := module.(*Module)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.loaded[m] == 0 {
		return
	} else if d.loaded[m]--; d.loaded[m] == 0 {
		delete(d.loaded, m)
	}
	d.dropModule(m, 1)
}

func (g *gpu) shareModule(p *abi.Program) *Module {
	g.mu.Lock()
	defer g.mu.Unlock()
	key := moduleKey{p.PTX, p.Threads, p.SharedBytes, p.ClusterCTAs}
	if g.modules[key] == nil {
		g.modules[key] = &Module{program: p, key: key}
	}
	g.modules[key].users++
	return g.modules[key]
}

// moduleKey is all that tells one Module from another.
type moduleKey struct {
	ptx                      string
	threads, shared, cluster int
}

// dropModule undoes so many calls of shareModule.
func (g *gpu) dropModule(m *Module, times int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.users -= times; m.users > 0 {
		return
	}
	delete(g.modules, m.key)
	g.later(func() {
		if c := m.code.Swap(nil); c != nil {
			g.unload(c)
		}
	})
}

// loadIn needs a context in which no kernel runs.
func (g *gpu) loadIn(h *home, p *abi.Program) (c *code, err error) {
	defer h.enter().leave()
	c = &code{home: h}
	if c.module, c.Log, err = assemble(p.PTX); err != nil {
		return nil, fmt.Errorf("the driver refuses the PTX of %s: %w", p.Entry, err)
	}
	if err := g.configure(c, &p.Recipe); err != nil {
		cuModuleUnload.call(c.module)
		return nil, fmt.Errorf("cannot load %s, with %d threads and %d bytes of shared memory, on %s: %w", p.Entry, p.Threads, p.SharedBytes, g.info.Name, err)
	}
	g.growStacks(c.LocalBytes)
	return c, nil
}

// growStacks makes room for a kernel's local memory, which its first launch would wait for the whole GPU to do.
// If there is none, that launch says so.
func (g *gpu) growStacks(bytes int) {
	const stackSize = 0 // CUlimit
	g.quiet.growing.Lock()
	defer g.quiet.growing.Unlock()
	var size uintptr
	if cuCtxGetLimit.call(uintptr(unsafe.Pointer(&size)), stackSize) == nil && size < uintptr(bytes) {
		cuCtxSetLimit.call(stackSize, uintptr(bytes))
	}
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

func (g *gpu) configure(c *code, r *abi.Recipe) error {
	name := append([]byte(r.Entry), 0)
	if err := cuModuleGetFunction.call(uintptr(unsafe.Pointer(&c.function)), c.module, uintptr(unsafe.Pointer(&name[0]))); err != nil {
		return err
	}
	var registers, local int32
	err := errors.Join(
		cuFuncSetAttribute.call(c.function, funcDynamicShared, uintptr(r.SharedBytes)),
		cuFuncGetAttribute.call(uintptr(unsafe.Pointer(&registers)), funcRegisters, c.function),
		cuFuncGetAttribute.call(uintptr(unsafe.Pointer(&local)), funcLocalBytes, c.function))
	if err == nil && r.ClusterCTAs > portableCluster {
		err = cuFuncSetAttribute.call(c.function, funcLargeClusters, 1)
	}
	if err != nil {
		return err
	}
	c.Registers, c.LocalBytes = int(registers), int(local)
	if c.resident, err = g.resident(c.function, r); err == nil && c.resident == 0 {
		return fmt.Errorf("not one block fits, at %d registers a thread", registers)
	}
	return err
}

// resident is the number of CTAs of a function that the GPU holds at once.
func (g *gpu) resident(function uintptr, r *abi.Recipe) (int, error) {
	var fit int32
	if r.ClusterCTAs <= 1 {
		err := cuOccupancyMaxActiveBlocks.call(uintptr(unsafe.Pointer(&fit)), function, uintptr(r.Threads), uintptr(r.SharedBytes))
		return int(fit) * g.info.Multiprocessors, err
	}
	const clusterDimension = 4
	config := launchConfig{
		grid: [3]uint32{uint32(r.ClusterCTAs * g.info.Multiprocessors), 1, 1}, block: [3]uint32{uint32(r.Threads), 1, 1}, shared: uint32(r.SharedBytes),
		attributes: &launchAttribute{id: clusterDimension, value: [16]uint32{uint32(r.ClusterCTAs), 1, 1}}, count: 1,
	}
	err := cuOccupancyMaxActiveClusters.call(uintptr(unsafe.Pointer(&fit)), function, uintptr(unsafe.Pointer(&config)))
	return int(fit) * r.ClusterCTAs, err
}
