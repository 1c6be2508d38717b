package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/cache"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/source"
	"github.com/gotile/gotile/tile"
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
	} else if d.info.Target == "" {
		return false, compiler.Check(k.signature)
	}
	p, fromDisk, err := compile(k.signature, d.info.Target, options, d.disk)
	if err != nil {
		return false, err
	}
	module, err := d.backend.Load(p)
	if err != nil {
		return false, fmt.Errorf("gotile: %w", err)
	}
	if m, ok := module.(*cuda.Module); ok {
		assembled.Store(sha256.Sum256([]byte(p.PTX)), m.Assembly)
	}
	d.compiled.Lock()
	defer d.compiled.Unlock()
	k.recipe, k.module = new(p.Recipe), module
	return fromDisk, nil
}

type hinted interface{ Hints() tile.Hints }

func describe(args *signature.Arguments) (*signature.Signature, error) {
	sig, err := args.Signature()
	if err != nil {
		return nil, err
	}
	t, want := sig.Root.Type, reflect.TypeFor[hinted]()
	if !t.Implements(want) && reflect.PointerTo(t).Implements(want) {
		return nil, fmt.Errorf("gotile: %v has Hints on a pointer receiver: launch a pointer to the kernel, or use a value receiver", t)
	}
	return sig, nil
}

func compile(sig *signature.Signature, target string, options *compiler.Options, disk cache.Dir) (p *abi.Program, fromDisk bool, err error) {
	// Whoever changes or watches the compiler wants it to run.
	if options != nil || os.Getenv("GOTILE_DUMP") != "" || !reflect.ValueOf(compiler.Options{}.WithEnvironment()).IsZero() {
		disk = ""
	}
	if options == nil {
		options = new(compiler.Options)
	}
	key := diskKey("program", target, sig.String())
	if p = new(abi.Program); disk.Get(key, p) {
		fromDisk = true
	} else if p, err = compiler.Compile(sig, target, *options); err != nil {
		return nil, false, err
	} else {
		disk.Put(key, p)
	}
	if dir := os.Getenv("GOTILE_DUMP_PTX"); dir != "" {
		name := fmt.Sprintf("%.8x.%s.ptx", sha256.Sum256([]byte(p.PTX)), target)
		err = errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, name), []byte(p.PTX), 0o666))
	}
	return p, fromDisk, err
}

func diskKey(parts ...string) cache.Key {
	digest := source.Digest()
	return cache.KeyOf(append(parts, string(digest[:]))...)
}

// Compile compiles k with no device.
func Compile(k tile.Kernel, target string) (*abi.Program, error) { return CompileWith(k, target, nil) }

// CompileWith is Compile, without the disk cache if there are options.
func CompileWith(k tile.Kernel, target string, options *compiler.Options) (*abi.Program, error) {
	args, err := pack(k)
	if err != nil {
		return nil, err
	}
	defer args.Release()
	sig, err := describe(args)
	if err != nil {
		return nil, err
	}
	p, _, err := compile(sig, target, options, cache.Default())
	return p, err
}

// locate turns the refusal of a field into a CompileError at its declaration.
func locate(err error, k tile.Kernel) error {
	refusal, ok := errors.AsType[*signature.FieldError](err)
	if !ok || k == nil {
		return fmt.Errorf("gotile: %w", err)
	}
	located := &diag.CompileError{Pos: userPosition(), Message: fmt.Sprintf("kernel %T: %s", k, refusal.Message)}
	if refusal.Owner != nil {
		if t, err := source.TypeOf(refusal.Owner); err == nil {
			located.Pos = source.Position(t.Underlying().(*types.Struct).Field(refusal.Field).Pos())
		}
	}
	return located
}

// assembled maps the hash of each PTX text that this process has loaded on a GPU to its cuda.Assembly.
var assembled sync.Map

// Explain adds to the compiler's account of p what the driver made of it, if that is known.
func Explain(p *abi.Program) string {
	known, ok := assembled.Load(sha256.Sum256([]byte(p.PTX)))
	if !ok {
		return p.Explain
	}
	a := known.(cuda.Assembly)
	return strings.TrimSpace(fmt.Sprintf("%s\nas the driver assembled it: %d registers and %d bytes of local memory a thread\n%s",
		p.Explain, a.Registers, a.LocalBytes, a.Log)) + "\n"
}

// Report is what the driver made of one kernel.
type Report struct {
	Entry string
	cuda.Assembly
}

// Reports covers the kernels that a cuda device has loaded, in no order.
func (d *Device) Reports() (reports []Report) {
	d.compiled.RLock()
	defer d.compiled.RUnlock()
	for _, k := range d.kernels {
		if m, ok := k.module.(*cuda.Module); ok {
			reports = append(reports, Report{k.recipe.Entry, m.Assembly})
		}
	}
	return reports
}

// SetOptions makes d compile every kernel anew, with the given options and without the disk cache.
func (d *Device) SetOptions(options compiler.Options) {
	d.compiled.Lock()
	defer d.compiled.Unlock()
	d.options = &options
	clear(d.kernels)
}
