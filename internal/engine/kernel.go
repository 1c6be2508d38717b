package engine

import (
	"crypto/sha256"
	"sync"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/signature"
)

// kernel is the code for one Signature on one Device.
type kernel struct {
	once      sync.Once
	err       error
	signature *signature.Signature
	recipe    *abi.Recipe // nil on the cpu device, as is module
	module    device.Module
}

// kernelFor compiles each Signature once, however many goroutines ask.
func (d *Device) kernelFor(args *signature.Arguments) (*kernel, error) {
	d.compiled.RLock()
	k, options := d.kernels[string(args.Key)], d.options
	d.compiled.RUnlock()
	if k == nil {
		d.compiled.Lock()
		if k = d.kernels[string(args.Key)]; k == nil {
			k = new(kernel)
			d.kernels[string(args.Key)] = k
		}
		d.compiled.Unlock()
	}
	hit := true
	k.once.Do(func() {
		if hit, k.err = d.build(k, args, options); k.err != nil {
			d.compiled.Lock()
			defer d.compiled.Unlock()
			delete(d.kernels, string(args.Key)) // its package may yet be registered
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

func (d *Device) build(k *kernel, args *signature.Arguments, options *compiler.Options) (fromDisk bool, err error) {
	if k.signature, err = describe(args); err != nil {
		return false, err
	} else if d.isNative() {
		return false, compiler.Check(k.signature)
	}
	p, fromDisk, err := compile(k.signature, d.info.Target, options, d.disk)
	if err != nil {
		return false, err
	}
	module, err := d.backend.Load(p)
	if err != nil {
		return false, prefixed(err)
	}
	if m, ok := module.(*cuda.Module); ok {
		assembled.Store(sha256.Sum256([]byte(p.PTX)), m.Assembly)
	}
	k.recipe, k.module = new(p.Recipe), module
	return fromDisk, nil
}

// SetOptions makes d compile every kernel anew, with the given options and without the disk cache.
func (d *Device) SetOptions(options compiler.Options) {
	d.compiled.Lock()
	defer d.compiled.Unlock()
	d.options = &options
	clear(d.kernels)
}
