//go:build !purego

#include "textflag.h"

// The AVX2 version of measureLargestChangeGo, for a multiple of eight values. It gives the same bits.
TEXT ·measureLargestChangeAVX2(SB), NOSPLIT, $0-60
	MOVQ         before_base+0(FP), SI
	MOVQ         before_len+8(FP), CX
	MOVQ         after_base+24(FP), DI
	VBROADCASTSS rounding+48(FP), Y3
	VPCMPEQD     Y4, Y4, Y4
	VPSRLD       $1, Y4, Y4 // clears the sign
	VXORPS       Y0, Y0, Y0
	JMP          next

loop:
	VMOVUPS (DI)(CX*4), Y1
	VSUBPS  (SI)(CX*4), Y1, Y2
	VANDPS  Y4, Y1, Y1
	VANDPS  Y4, Y2, Y2
	VMULPS  Y3, Y1, Y1
	VSUBPS  Y1, Y2, Y2
	VMAXPS  Y0, Y2, Y0 // in this order a NaN is ignored

next:
	SUBQ         $8, CX
	JGE          loop
	VEXTRACTF128 $1, Y0, X1
	VMAXPS       X1, X0, X0
	VMOVHLPS     X0, X0, X1
	VMAXPS       X1, X0, X0
	VMOVSHDUP    X0, X1
	VMAXSS       X1, X0, X0
	VMOVSS       X0, ret+56(FP)
	VZEROUPPER
	RET
