//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The AVX2 version of correctStencilsGo, which it equals up to rounding. For the spread, the lanes are the
// stencil's vertices. For the move they are four axes, or the central and the limited slope along each of those.

// The 32 bytes at masks+32-4n select the first n lanes.
DATA masks<>+0(SB)/8, $-1
DATA masks<>+8(SB)/8, $-1
DATA masks<>+16(SB)/8, $-1
DATA masks<>+24(SB)/8, $-1
GLOBL masks<>(SB), RODATA|NOPTR, $64
DATA pairs<>+0(SB)/8, $0x0000000000000000
DATA pairs<>+8(SB)/8, $0x0000000100000001
DATA pairs<>+16(SB)/8, $0x0000000200000002
DATA pairs<>+24(SB)/8, $0x0000000300000003
GLOBL pairs<>(SB), RODATA|NOPTR, $32
DATA scalars<>+0(SB)/4, $0x7fffffff
DATA scalars<>+4(SB)/4, $1.0
DATA scalars<>+8(SB)/4, $0.5
GLOBL scalars<>(SB), RODATA|NOPTR, $12

#define MAGNITUDE scalars<>+0(SB)
#define ONE scalars<>+4(SB)
#define HALF scalars<>+8(SB)
#define FILTER ·correctionConstants+0(SB)
#define MAX_WEIGHT_LOSS ·correctionConstants+4(SB)
#define RELATIVE_ROUNDING ·correctionConstants+8(SB)
#define ABSOLUTE_ROUNDING ·correctionConstants+12(SB)

// A stencil's intermediate results, in 192 bytes at DX. Each stage has its own loop, which is short enough for the processor to overlap stencils.
#define WEIGHTS 0(DX)
#define DEVIATIONS 32(DX)
#define SUMS 64(DX)
#define VARIATIONS 96(DX)
#define LENGTHS 128(DX)
#define TOTAL 144(DX)
#define INVERSE_TOTAL 148(DX)
#define VARIANCE 152(DX)
#define LOWEST 156(DX)
#define HIGHEST 160(DX)
#define IS_FLAT 164(DX)
#define SLOPE 168(DX)

#define FIRST_STENCIL MOVQ vertices+24(FP), SI; MOVQ weights+32(FP), DI; LEAQ 0(SP), DX; MOVQ stencilCount+40(FP), R15
#define NEXT_STENCIL(loop) LEAQ 4(SI)(R10*1), SI; LEAQ 4(DI)(R10*1), DI; ADDQ $192, DX; DECQ R15; JNE loop

// FOLD combines the even lanes of Y into lane 0 of X, and the odd ones into lane 1. REDUCE combines all.
#define FOLD(OP, Y, X, scratch) VEXTRACTF128 $1, Y, scratch; OP scratch, X, X; VMOVHLPS X, X, scratch; OP scratch, X, X
#define REDUCE(OP, Y, X, scratch) FOLD(OP, Y, X, scratch); VMOVSHDUP X, scratch; OP scratch, X, X

// WRAP is wrapSteps, for the periods X12 and their halves X13. It converts the result to float32.
#define WRAP(steps) \
	VPABSD steps, X2; VPCMPGTD X13, X2, X2; VPSIGND steps, X12, X3; VPAND X2, X3, X3; VPSUBD X3, steps, steps; VCVTDQ2PS steps, steps

TEXT ·correctStencilsAVX2(SB), 0, $1728-48
	MOVQ    r+0(FP), R14
	MOVQ    t+8(FP), R13
	MOVQ    (Tree_axes+8)(R13), R10
	SHLQ    $2, R10                 // 4d, the size of a lattice point
	LEAQ    masks<>+32(SB), R12
	VMOVDQU pairs<>(SB), Y14

	// Spread.Measure
	FIRST_STENCIL

spread:
	MOVQ         R12, AX
	SUBQ         R10, AX
	VMOVDQU      -4(AX), Y15
	VMASKMOVPS   (DI), Y15, Y0
	VPMASKMOVD   (SI), Y15, Y1
	VXORPS       Y2, Y2, Y2
	VCMPPS       $0x1e, Y2, Y0, Y3   // weight > 0
	VMOVAPS      Y3, Y4
	MOVQ         Reconstruction_values(R14), AX
	VGATHERDPS   Y4, (AX)(Y1*4), Y2
	VMOVUPS      Y0, WEIGHTS
	VMULPS       Y0, Y2, Y4
	VHADDPS      Y4, Y0, Y4
	VHADDPS      Y4, Y4, Y4
	VEXTRACTF128 $1, Y4, X5
	VADDPS       X5, X4, X4          // the total
	VMOVSHDUP    X4, X5
	VDIVSS       X4, X5, X5          // the mean
	VMOVSS       ONE, X6
	VDIVSS       X4, X6, X6
	VMOVSS       X4, TOTAL
	VMOVSS       X6, INVERSE_TOTAL
	VBROADCASTSS X5, Y1
	VSUBPS       Y1, Y2, Y2
	VANDPS       Y3, Y2, Y2
	VMOVUPS      Y2, DEVIATIONS
	VMULPS       Y2, Y0, Y1
	VMULPS       Y2, Y1, Y1
	REDUCE(VADDPS, Y1, X1, X7)
	VMULSS       X6, X1, X1
	VMOVSS       X1, VARIANCE
	VMOVAPS      Y2, Y1
	REDUCE(VMINPS, Y1, X1, X7)       // lane 7 is 0, so neither extreme passes 0
	REDUCE(VMAXPS, Y2, X2, X7)
	VBROADCASTSS MAGNITUDE, X7
	VANDPS       X7, X1, X1
	VMOVSS       X1, LOWEST          // its magnitude
	VMOVSS       X2, HIGHEST
	VMINSS       X1, X2, X1
	VANDPS       X7, X5, X5
	VMULSS       RELATIVE_ROUNDING, X5, X5
	VADDSS       ABSOLUTE_ROUNDING, X5, X5
	VUCOMISS     X5, X1
	SETLS        IS_FLAT
	NEXT_STENCIL(spread)

	// Reconstruction.MeasureMove. R11 is 4 times the first of the axes.
	FIRST_STENCIL

move:
	CMPB    IS_FLAT, $0
	JNE     nextMove
	VXORPS  Y0, Y0, Y0
	VMOVUPS Y0, SUMS
	VMOVUPS Y0, VARIATIONS
	VMOVUPS X0, LENGTHS
	XORQ    R11, R11

axes:
	MOVQ       R10, AX
	SUBQ       R11, AX
	MOVQ       R12, BX
	SUBQ       AX, BX
	VMOVDQU    (BX), X10
	VPERMPS    Y10, Y14, Y11
	VPMASKMOVD Tree_periods(R13)(R11*1), X10, X12
	VPSRAD     $1, X12, X13
	MOVQ       Tree_lattice(R13), R8
	ADDQ       R11, R8
	MOVQ       Reconstruction_slopes(R14), R9
	LEAQ       (R9)(R11*2), R9
	MOVLQZX    (SI), AX
	IMULQ      R10, AX
	VPMASKMOVD (R8)(AX*1), X10, X9                // origin
	VBROADCASTSS (DI), Y0
	VMASKMOVPS (R9)(AX*2), Y11, Y7
	VMULPS     Y0, Y7, Y7                         // mean
	VXORPS     Y6, Y6, Y6                         // meanOffset
	VXORPS     Y8, Y8, Y8                         // moment
	MOVQ       R10, CX

vertex:
	MOVLQZX      (SI)(CX*1), AX
	IMULQ        R10, AX
	VBROADCASTSS (DI)(CX*1), Y0
	VPMASKMOVD   (R8)(AX*1), X10, X1
	VMASKMOVPS   (R9)(AX*2), Y11, Y4
	VPSUBD       X9, X1, X1
	WRAP(X1)
	VMULPS       X0, X1, X1
	VADDPS       X1, X6, X6
	VPERMPS      Y1, Y14, Y1
	VFMADD231PS  Y4, Y0, Y7
	VFMADD231PS  Y4, Y1, Y8
	SUBQ         $4, CX
	JNE          vertex

	VBROADCASTSS INVERSE_TOTAL, X0
	VMULPS       X0, X6, X6
	VPERMPS      Y6, Y14, Y1
	VFMSUB213PS  Y8, Y7, Y1
	VADDPS       SUMS, Y1, Y8
	VMOVUPS      Y8, SUMS
	MOVQ         start+16(FP), AX
	VPMASKMOVD   (AX)(R11*1), X10, X1
	VPSUBD       X1, X9, X1
	WRAP(X1)
	VBROADCASTSS MAGNITUDE, Y15
	VADDPS       X6, X1, X1
	VANDPS       X15, X1, X1                                    // steps
	VMASKMOVPS   Reconstruction_stepFractions(R14)(R11*1), X10, X6
	VMULPS       X1, X6, X6
	VMAXPS       LENGTHS, X6, X6
	VMOVUPS      X6, LENGTHS
	VPERMPS      Y1, Y14, Y1
	VANDPS       Y15, Y7, Y7
	VFMADD213PS  VARIATIONS, Y1, Y7
	VMOVUPS      Y7, VARIATIONS
	ADDQ         $16, R11
	CMPQ         R11, R10
	JLT          axes

nextMove:
	NEXT_STENCIL(move)
	FIRST_STENCIL

limit:
	CMPB      IS_FLAT, $0
	JNE       nextLimit
	VMOVUPS   SUMS, Y8
	VMOVUPS   VARIATIONS, Y7
	VMOVUPS   LENGTHS, X6
	VBROADCASTSS INVERSE_TOTAL, X0
	FOLD(VADDPS, Y8, X8, X1)
	FOLD(VADDPS, Y7, X7, X1)
	REDUCE(VMAXPS, Y6, X6, X1)
	VMULSS    X0, X7, X7       // Variation
	VMULPS    X0, X8, X8
	VMOVSHDUP X8, X1
	VSUBSS    X1, X8, X2
	VANDPS    X15, X2, X2      // twice the Uncertainty
	VMINSS    X1, X8, X8
	VMULSS    HALF, X8, X8     // Correction

	// limitCorrection
	VMOVSS    LOWEST, X9
	VMOVSS    HIGHEST, X10
	VSUBSS    X2, X8, X2
	VMULSS    FILTER, X7, X1
	VMULSS    X6, X1, X1
	VMINSS    X8, X1, X1
	VADDSS    X9, X10, X3
	VMULSS    X7, X3, X3
	VDIVSS    VARIANCE, X3, X3
	VMOVSS    ONE, X4
	VMINSS    X3, X4, X3
	VMULSS    X3, X1, X1
	VBLENDVPS X8, X2, X1, X1

	// Spread.ShiftMean
	VDIVSS       VARIANCE, X1, X1
	VSUBSS       X1, X1, X2
	VUCOMISS     X2, X2
	SETPS        IS_FLAT
	VMOVSS       MAX_WEIGHT_LOSS, X3
	VDIVSS       X10, X3, X10
	VDIVSS       X9, X3, X9
	VSUBSS       X10, X2, X10
	VMAXSS       X10, X1, X1
	VMINSS       X9, X1, X1
	VMOVSS       X1, SLOPE

nextLimit:
	NEXT_STENCIL(limit)
	FIRST_STENCIL

shift:
	CMPB         IS_FLAT, $0
	JNE          nextShift
	VBROADCASTSS SLOPE, Y1
	VBROADCASTSS ONE, Y4
	VFMADD231PS  DEVIATIONS, Y1, Y4
	VMULPS       WEIGHTS, Y4, Y4
	VMOVAPS      Y4, Y1
	REDUCE(VADDPS, Y1, X1, X2)
	VMOVSS       TOTAL, X2
	VDIVSS       X1, X2, X1
	VBROADCASTSS X1, Y1
	VMULPS       Y1, Y4, Y4
	VMOVUPS      Y4, WEIGHTS
	MOVQ         R10, CX

store:
	MOVL (DX)(CX*1), AX
	MOVL AX, (DI)(CX*1)
	SUBQ $4, CX
	JGE  store

nextShift:
	NEXT_STENCIL(shift)
	VZEROUPPER
	RET
