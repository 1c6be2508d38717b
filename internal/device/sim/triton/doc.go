// Package triton holds sim to code that is known to work on real cards, in which gotile's compiler has no part.
//
// Its tests have Triton compile the kernels in testdata, which takes no GPU. They run the PTX on sim,
// and compare what it computes with plain Go. So sim and the compiler cannot share a misreading of PTX.
package triton
