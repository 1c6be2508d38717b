// Package conformance holds the tests of the kernel language, written against
// the public API. Each case runs on every device, and must leave the same
// arrays and faults as on cpu, where the Go toolchain gives the kernel its meaning.
//
// A file holds one suite of cases and their kernels. A case makes its arrays with the
// functions of arrays_test.go, which note them for that comparison, and runs its kernels
// through a rig (rig_test.go). A new suite also goes into the corpus of hardware_test.go.
//
// Two files do more with kernels than run them: cancel_test.go ends those that would run
// for ever, and text_test.go passes the corpus through the compiler's IR as text.
// report_test.go runs the corpus on a user's card, for "gotile report".
//
// Cases named F1, F2, ... are faults known from other kernel compilers, and also
// spell out the right values. Those of the compile cache, of Tune and of launch
// limits are among the tests of package gotile.
//
// To run one case on one device:
//
//	GOTILE_DEVICE=sim go test ./internal/conformance -run 'TestMMA/types/bf16'
package conformance
