// Package regress holds the kernels on which the fuzzer has found a fault, shrunk.
// Its test tries each on every device, and for sm_90a without each pass that changes it.
package regress
