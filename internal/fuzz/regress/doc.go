// Package regress holds the kernels on which the fuzzer has found a fault, shrunk.
// Its test tries each on every device.
package regress
