package engine

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/signature"
)

// kernel is the code for one Signature on one Device. Its module stays loaded while it is
// reachable: from the Device's recent kernels, a graph, or the log of a stream that may still run it.
type kernel struct {
	once      sync.Once
	err       error
	signature *signature.Signature
	effects   compiler.Effects
	recipe    *abi.Recipe // nil on the cpu device, as is module
	module    device.Module
	launched  atomic.Bool
}

// kernelFor compiles each Signature once, however many goroutines ask. It calls beforeLoading, if it has to load one.
func (d *Device) kernelFor(args *signature.Arguments, beforeLoading func()) (*kernel, error) {
	k, ok := d.kernels.get(args.Key)
	if !ok {
		k = d.kernels.add(args.Key, new(kernel))
	}
	hit := true
	k.once.Do(func() {
		if hit, k.err = d.build(k, args, beforeLoading); k.err != nil {
			d.kernels.remove(args.Key) // its package may yet be registered
		}
	})
	if k.err != nil {
		return nil, k.err
	} else if hit {
		d.hits.Add(1)
	} else {
		d.compiles.Add(1)
	}
	return k, nil
}

func (d *Device) build(k *kernel, args *signature.Arguments, beforeLoading func()) (fromDisk bool, err error) {
	if k.signature, err = describe(args); err != nil {
		return false, err
	} else if d.isNative() {
		k.effects, err = compiler.Analyze(k.signature)
		return false, err
	}
	c, fromDisk, err := compile(k.signature, d.code, d.options.Load(), d.disk)
	if err != nil {
		return false, err
	}
	beforeLoading()
	module, err := d.backend.Load(c.Program)
	if err != nil {
		return false, prefixed(err)
	}
	runtime.AddCleanup(k, d.backend.Unload, module)
	if m, ok := module.(*cuda.Module); ok {
		assembled.add(assemblyKey(c.Program), m.Assembly)
	}
	k.effects, k.recipe, k.module = c.Effects, new(c.Program.Recipe), module
	return fromDisk, nil
}

// SetOptions makes d compile every kernel anew, with the given options and without the disk cache.
func (d *Device) SetOptions(options compiler.Options) {
	d.options.Store(&options)
	d.kernels.clear()
}
