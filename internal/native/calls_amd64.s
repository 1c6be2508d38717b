#include "textflag.h"

// func callChain() uint64
TEXT ·callChain(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ BP, SI
	MOVQ $0x9e3779b97f4a7c15, DX
	XORL AX, AX

frame:
	XORQ  8(SI), AX
	IMULQ DX, AX
	MOVQ  (SI), SI
	TESTQ SI, SI
	JNE   frame
	MOVQ  AX, ret+0(FP)
	RET
