// Package gotile runs kernels written in Go on NVIDIA GPUs.
//
// A kernel is a struct with the methods of [tile.Kernel]. Its package calls
// [Register], so that the first launch can compile its source. Open a [Device],
// put arrays on it with [New] or [FromSlice], [Device.Run] the kernel, and fetch
// the result with [ToSlice]. The same program runs on the "cpu" device, natively,
// and on "sim", which simulates and checks the code that a GPU would get.
//
// All of it is safe to use from many goroutines.
package gotile

import (
	"io/fs"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/engine"
	sources "github.com/gotile/gotile/internal/source"
	"github.com/gotile/gotile/tile"
)

// Register makes the calling package's source available to the compiler. Call
// it from init, in each package that holds kernel code:
//
//	//go:embed *.go
//	var source embed.FS
//
//	func init() { gotile.Register(source) }
//
// That source ships in the binary. To leave out host code and tests, name the files
// in place of *.go: those with kernel code, and the one that calls Register.
//
// The source must be the package's own [embed.FS], since only that is sure to be
// what was built. With any other, the package's kernels are refused.
func Register(source fs.FS) { sources.Register(source, 1) }

// CompileError is a refusal of kernel code, with its Pos in the user's file and
// a Message. It is returned as a pointer, for [errors.As]. If the kernel has
// further mistakes, its Error shows them too, and its Unwrap returns them.
type CompileError = diag.CompileError

// Fault is a failed check in a running kernel, with its Pos in the user's file,
// a Message, and the Block and Thread (-1 in tile code) that met it. It is returned
// as a pointer, for [errors.As]. The arrays that the launch writes are then
// unspecified; nothing else has changed, and the device is usable.
type Fault = diag.Fault

// Program is a compiled kernel, to be looked at. Launches compile for themselves.
type Program struct{ program abi.Program }

// Compile compiles k for one of [Targets], such as "sm_90a". It needs no GPU, and k's arrays may be on any device.
func Compile(k tile.Kernel, target string) (*Program, error) {
	p, err := engine.Compile(k, target)
	if err != nil {
		return nil, err
	}
	return &Program{*p}, nil
}

// PTX returns the text that the driver would get.
func (p *Program) PTX() string { return p.program.PTX }

// Explain tells what each source line became, and why a fast path was missed. Once this
// process has launched the same code on a GPU, it ends with the registers that it got there.
func (p *Program) Explain() string { return engine.Explain(&p.program) }
