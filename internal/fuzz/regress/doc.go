// Package regress holds the kernels on which the fuzzer has found a fault, shrunk.
// Its test tries each on every device, and without each optional pass.
package regress
