// Package conformance holds the tests of the kernel language, written against
// the public API. Each case runs on every device, and must leave the same
// arrays and faults as on cpu, where the Go toolchain gives the kernel its meaning.
// Cases named F1, F2, ... are faults known from other kernel compilers, and also
// spell out the right values.
//
// To run one case on one device:
//
//	GOTILE_DEVICE=sim go test ./internal/conformance -run 'TestMMA/types/bf16'
package conformance
