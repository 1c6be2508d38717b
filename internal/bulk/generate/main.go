// Generate writes package bulk's assembly, with avo. It is a module of its own, so that gotile does not require avo.
// The routines are described in ../routines.go, and listed in ../routines_amd64.go.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func main() {
	Package(".") // for matrix
	for _, op := range operations {
		apply(op)
	}
	for _, f := range []format{f16, bf16, u8} {
		widen(f)
		narrow(f)
	}
	transpose()
	prefetch()
	for _, rows := range []int{6, 4, 1} {
		outer(avx2, rows, 2)
		outer(avx2, rows, 1)
		outer(avx512, rows, 4)
		outer(avx512, rows, 1)
	}
	for _, f := range []format{f32, f16, bf16} {
		for rows := 1; rows <= 3; rows++ {
			dot(f, rows)
		}
	}
	Generate()
}

// matrix stands for package bulk's, in signatures.
type matrix struct {
	data         *byte
	down, across int
}

// routine writes a function with the given body.
func routine(name, signature string, body func()) {
	TEXT(name, NOSPLIT, signature)
	body()
	VZEROUPPER()
	RET()
}

func param(name string) Register { return Load(Param(name), GP64()) }

func field(matrix, name string) Register { return Load(Param(matrix).Field(name), GP64()) }

func copyOf(r Register) Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// loop repeats body, which runs at least once, and takes step off count each time.
func loop(label string, count Register, step uint8, body func()) {
	Label(label)
	body()
	SUBQ(U8(step), count)
	JG(LabelRef(label))
}

// repeated returns a vector whose every word is bits.
func repeated(bits uint32) VecVirtual {
	r, v := GP32(), YMM()
	MOVL(U32(bits), r)
	VMOVD(r, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}

// strided addresses up to three rows from each of a few pointers.
type strided struct {
	pointers []Register
	stride   Register
}

func rowsFrom(first, stride Register, rows int) strided {
	s := strided{[]Register{first}, stride}
	for ; rows > 3; rows -= 3 {
		next := GP64()
		LEAQ(Mem{Base: s.pointers[len(s.pointers)-1], Index: stride, Scale: 2}, next)
		ADDQ(stride, next)
		s.pointers = append(s.pointers, next)
	}
	return s
}

func (s strided) row(i int) Mem {
	if i%3 == 0 {
		return Mem{Base: s.pointers[i/3]}
	}
	return Mem{Base: s.pointers[i/3], Index: s.stride, Scale: uint8(i % 3)}
}

func (s strided) advance(bytes Op) {
	for _, p := range s.pointers {
		ADDQ(bytes, p)
	}
}
