#include "textflag.h"

// func callChain() uint64
TEXT ·callChain(SB), NOSPLIT|NOFRAME, $0-8
	MOVD R29, R1
	MOVD $0x9e3779b97f4a7c15, R2
	MOVD ZR, R0

frame:
	MOVD 8(R1), R3
	EOR  R3, R0
	MUL  R2, R0
	MOVD (R1), R1
	CBNZ R1, frame
	MOVD R0, ret+0(FP)
	RET
