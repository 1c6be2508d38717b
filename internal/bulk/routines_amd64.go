package bulk

import "golang.org/x/sys/cpu"

// supported returns the routines that this processor runs, the best first.
func supported() []*routines {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA { // all that have both have F16C too
		return []*routines{plain}
	}
	avx2 := &routines{
		name: "AVX2",
		apply: [operations]func(out, x, y matrix, rows, columns int){
			Add: addAVX2, Sub: subAVX2, Mul: mulAVX2, Div: divAVX2, Max: maxAVX2, Min: minAVX2,
		},
		widen:     [kinds]func(to, from matrix, rows, columns int){F16: widenF16AVX2, BF16: widenBF16AVX2, Uint8: widenUint8AVX2},
		narrow:    [kinds]func(to, from matrix, rows, columns int){F16: narrowF16AVX2, BF16: narrowBF16AVX2, Uint8: narrowUint8AVX2},
		transpose: transposeAVX2,
		prefetch:  prefetchAVX2,
		outer: []outerProduct{
			{6, 16, outer6x16AVX2}, {4, 16, outer4x16AVX2}, {1, 16, outer1x16AVX2},
			{6, 8, outer6x8AVX2}, {4, 8, outer4x8AVX2}, {1, 8, outer1x8AVX2},
		},
		dot: [kinds][dotRows]func(out, a, b matrix, columns, depth int){
			Float32: {dot1Float32AVX2, dot2Float32AVX2, dot3Float32AVX2},
			F16:     {dot1F16AVX2, dot2F16AVX2, dot3F16AVX2},
			BF16:    {dot1BF16AVX2, dot2BF16AVX2, dot3BF16AVX2},
		},
	}
	if !cpu.X86.HasAVX512F {
		return []*routines{avx2, plain}
	}
	// The other routines wait for memory, and gain nothing from longer vectors.
	avx512 := *avx2
	avx512.name, avx512.outer = "AVX-512", []outerProduct{
		{6, 64, outer6x64AVX512}, {4, 64, outer4x64AVX512}, {1, 64, outer1x64AVX512},
		{6, 16, outer6x16AVX512}, {4, 16, outer4x16AVX512}, {1, 16, outer1x16AVX512},
	}
	return []*routines{&avx512, avx2, plain}
}
