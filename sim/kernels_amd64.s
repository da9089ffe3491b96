//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// AVX2 versions of the loops in kernels.go, four trajectories at a time. CX is the index and DX the count.

DATA magnitude<>(SB)/8, $0x7fffffffffffffff
GLOBL magnitude<>(SB), RODATA|NOPTR, $8
DATA third<>(SB)/8, $0x3fd5555555555555
GLOBL third<>(SB), RODATA|NOPTR, $8
DATA half<>(SB)/8, $0.5
GLOBL half<>(SB), RODATA|NOPTR, $8

#define LANES(column) (column)(CX*8)
#define NEXT(loop) ADDQ $4, CX; CMPQ CX, DX; JLT loop; VZEROUPPER; RET

// GET and PUT reach a column through the struct at DI.
#define GET(field, to) MOVQ field(DI), AX; VMOVUPD LANES(AX), to
#define PUT(from, field) MOVQ field(DI), AX; VMOVUPD from, LANES(AX)

#define LOAD_LIMITS(at) \
	VBROADCASTSD axisLimits_lo(at), Y11; VBROADCASTSD axisLimits_hi(at), Y12; VBROADCASTSD axisLimits_period(at), Y13; \
	VBROADCASTSD axisLimits_inversePeriod(at), Y14; VBROADCASTSD axisLimits_origin(at), Y15

// APPLY_LIMITS is axisLimits.apply. The order of the operands lets a NaN through.
#define APPLY_LIMITS(v, spare) \
	VSUBPD Y15, v, spare; VMULPD Y14, spare, spare; VROUNDPD $9, spare, spare; VMULPD Y13, spare, spare; \
	VSUBPD spare, v, v; VMAXPD v, Y11, v; VMINPD v, Y12, v

TEXT ·computeTrialPointsAVX2(SB), NOSPLIT, $0-112
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), DX
	MOVQ x_base+24(FP), SI
	MOVQ slope_base+48(FP), R8
	MOVQ size_base+72(FP), R9
	VBROADCASTSD fraction+96(FP), Y10
	MOVQ f+104(FP), AX
	LOAD_LIMITS(AX)
	XORQ CX, CX

loop:
	VMULPD  LANES(R9), Y10, Y0
	VMULPD  LANES(R8), Y0, Y0
	VADDPD  LANES(SI), Y0, Y0
	APPLY_LIMITS(Y0, Y1)
	VMOVUPD Y0, LANES(DI)
	NEXT(loop)

TEXT ·combineStagesAVX2(SB), NOSPLIT, $0-8
	MOVQ a+0(FP), DI
	MOVQ (axisStep_size+8)(DI), DX
	LEAQ axisStep_limits(DI), AX
	LOAD_LIMITS(AX)
	VBROADCASTSD magnitude<>(SB), Y10
	VBROADCASTSD axisStep_inverseWidth(DI), Y9
	XORQ CX, CX

loop:
	GET(axisStep_k1, Y0)
	GET(axisStep_k4, Y1)
	GET(axisStep_k2, Y2)
	GET(axisStep_k3, Y3)
	GET(axisStep_size, Y4)
	VADDPD Y3, Y2, Y2 // inner
	VADDPD Y1, Y0, Y3 // outer

	VSUBPD Y2, Y3, Y5
	VMULPD Y4, Y5, Y5
	VANDPD Y10, Y5, Y5
	VMULPD Y9, Y5, Y5
	GET(axisStep_nonlinearity, Y6)
	VADDPD Y6, Y5, Y5
	PUT(Y5, axisStep_nonlinearity)

	VBROADCASTSD third<>(SB), Y5
	VMULPD       Y5, Y4, Y4      // a third of the size
	VBROADCASTSD half<>(SB), Y5
	VMULPD       Y5, Y3, Y3
	VADDPD       Y2, Y3, Y3
	VMULPD       Y4, Y3, Y3      // displacement
	PUT(Y3, axisStep_displacement)
	VANDPD       Y10, Y3, Y5
	VMULPD       Y9, Y5, Y5
	GET(axisStep_length, Y6)
	VADDPD       Y6, Y5, Y5
	PUT(Y5, axisStep_length)

	GET(axisStep_x, Y2)
	VADDPD Y2, Y3, Y3 // end
	VMULPD Y4, Y0, Y0
	VADDPD Y2, Y0, Y0 // second
	VMULPD Y4, Y1, Y1
	VSUBPD Y1, Y3, Y1 // penultimate
	VMINPD Y2, Y3, Y4
	VMINPD Y0, Y1, Y5
	VMINPD Y5, Y4, Y4 // lo
	VMAXPD Y2, Y3, Y5
	VMAXPD Y0, Y1, Y6
	VMAXPD Y6, Y5, Y5 // hi
	APPLY_LIMITS(Y3, Y0)
	PUT(Y3, axisStep_end)

	VCMPPD    $0x11, Y11, Y4, Y0 // lo < limits.lo
	VCMPPD    $0x1e, Y12, Y5, Y1 // hi > limits.hi
	VORPD     Y1, Y0, Y0
	VXORPD    Y1, Y1, Y1
	VCMPPD    $0x1e, Y1, Y13, Y1 // period > 0
	VANDPD    Y1, Y0, Y0
	VBLENDVPD Y0, Y11, Y4, Y4
	VBLENDVPD Y0, Y12, Y5, Y5
	PUT(Y4, axisStep_lo)
	PUT(Y5, axisStep_hi)

	VBROADCASTSD axisStep_exitLo(DI), Y0
	VBROADCASTSD axisStep_exitHi(DI), Y1
	VSUBPD       Y0, Y4, Y4
	VSUBPD       Y5, Y1, Y5
	VMINPD       Y5, Y4, Y4
	GET(axisStep_clearance, Y5)
	VMINPD       Y5, Y4, Y4
	PUT(Y4, axisStep_clearance)
	NEXT(loop)

TEXT ·measureSeparationAVX2(SB), NOSPLIT, $0-88
	MOVQ gap_base+0(FP), DI
	MOVQ gap_len+8(FP), DX
	MOVQ lo_base+24(FP), R8
	MOVQ hi_base+48(FP), R9
	VBROADCASTSD sideLo+72(FP), Y2
	VBROADCASTSD sideHi+80(FP), Y3
	XORQ CX, CX

loop:
	VSUBPD  LANES(R9), Y2, Y0
	VMOVUPD LANES(R8), Y1
	VSUBPD  Y3, Y1, Y1
	VMAXPD  Y1, Y0, Y0
	VMAXPD  LANES(DI), Y0, Y0
	VMOVUPD Y0, LANES(DI)
	NEXT(loop)

TEXT ·estimateStepErrorAVX2(SB), NOSPLIT, $0-8
	MOVQ p+0(FP), DI
	MOVQ (payoffStep_size+8)(DI), DX
	VBROADCASTSD magnitude<>(SB), Y10
	VBROADCASTSD payoffStep_sixth(DI), Y11
	VBROADCASTSD payoffStep_nonlinearityTolerance(DI), Y12
	VBROADCASTSD payoffStep_absoluteTolerance(DI), Y13
	VBROADCASTSD payoffStep_typicalPayoff(DI), Y14
	VBROADCASTSD payoffStep_minError(DI), Y15
	XORQ CX, CX

loop:
	GET(payoffStep_r1, Y0)
	GET(payoffStep_r4, Y1)
	GET(payoffStep_r2, Y2)
	GET(payoffStep_r3, Y3)
	GET(payoffStep_size, Y4)
	GET(payoffStep_halfDiscount, Y5)
	VADDPD Y3, Y2, Y2 // inner
	VADDPD Y1, Y0, Y3 // outer

	VMULPD Y5, Y1, Y1
	VADDPD Y2, Y2, Y6
	VADDPD Y6, Y1, Y1
	VMULPD Y5, Y1, Y1
	VADDPD Y0, Y1, Y1
	VMULPD Y11, Y4, Y6
	VMULPD Y6, Y1, Y1
	PUT(Y1, payoffStep_reward)

	VSUBPD Y2, Y3, Y0
	VANDPD Y10, Y0, Y0
	VMULPD Y4, Y0, Y0
	VANDPD Y10, Y3, Y3
	VADDPD Y14, Y3, Y3
	VMULPD Y12, Y4, Y4
	VMULPD Y4, Y3, Y3
	VADDPD Y15, Y3, Y3
	VDIVPD Y3, Y0, Y0
	GET(payoffStep_length, Y1)
	VMULPD Y12, Y1, Y1
	VADDPD Y13, Y1, Y1
	GET(payoffStep_errorRatio, Y2)
	VDIVPD Y1, Y2, Y2
	VADDPD Y2, Y0, Y0
	PUT(Y0, payoffStep_errorRatio)
	NEXT(loop)
