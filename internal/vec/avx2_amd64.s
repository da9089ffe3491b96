//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Every kernel is KERNEL(GET, BODY, PUT): GET loads the operands into Y0, Y1 and Y2, BODY computes
// the result in Y0, and PUT stores it. The tail elements of a column go through the same BODY
// one at a time, so they get the same result, and no load waits for a masked store.

#define K(offset) ·constantTable+offset(SB)

#define GET1(LOAD, at) LOAD at(AX), Y0
#define GET2(LOAD, at) GET1(LOAD, at); LOAD at(BX), Y1
#define GET3(LOAD, at) GET2(LOAD, at); LOAD at(DX), Y2

#define PUT1(STORE, first, second, at) STORE first, at(DI)
#define PUT2(STORE, first, second, at) STORE first, at(DI); STORE second, at(BX)

// OPERAND dereferences a pointer to an Operand. The step is the byte size of a block, or 0 for a constant.
#define OPERAND(data, step) \
	MOVQ Operand_mask(data), step; \
	ANDQ $(8*const_blockSize), step; \
	MOVQ Operand_data(data), data

#define ADVANCE(count) \
	ADDQ $(8*count), DI; ADDQ R8, AX; ADDQ R9, BX; ADDQ R10, DX; SUBQ $count, CX

#define QUARTER_STEPS SHRQ $2, R8; SHRQ $2, R9; SHRQ $2, R10

#define FOUR(GET, BODY, PUT, at) GET(VMOVUPD, at); BODY; PUT(VMOVUPD, Y0, Y1, at)

#define LOOPS(GET, BODY, PUT) \
	MOVQ n+0(FP), CX; \
	MOVQ dst+8(FP), DI; MOVQ Operand_data(DI), DI; \
	MOVQ a+16(FP), AX; OPERAND(AX, R8); \
	MOVQ b+24(FP), BX; OPERAND(BX, R9); \
	MOVQ c+32(FP), DX; OPERAND(DX, R10); \
	CMPQ CX, $16; JLT fours; \
sixteen: \
	FOUR(GET, BODY, PUT, 0);  FOUR(GET, BODY, PUT, 32); \
	FOUR(GET, BODY, PUT, 64); FOUR(GET, BODY, PUT, 96); \
	ADVANCE(16); \
	CMPQ CX, $16; JGE sixteen; \
fours: \
	QUARTER_STEPS; \
	CMPQ CX, $4; JLT ones; \
four: \
	FOUR(GET, BODY, PUT, 0); \
	ADVANCE(4); \
	CMPQ CX, $4; JGE four; \
ones: \
	TESTQ CX, CX; JLE done; \
	QUARTER_STEPS; \
one: \
	GET(VBROADCASTSD, 0); BODY; PUT(VMOVSD, X0, X1, 0); \
	ADVANCE(1); \
	JGT one; \
done:

#define KERNEL(GET, BODY, PUT) LOOPS(GET, BODY, PUT); VZEROUPPER; RET

// PARTIAL is a kernel whose BODY marks its unsupported lanes in Y14.
#define PARTIAL(GET, BODY, PUT) \
	VXORPD Y14, Y14, Y14; LOOPS(GET, BODY, PUT); VPTEST Y14, Y14; SETNE needsFallback+40(FP); VZEROUPPER; RET

// Predicates of VCMPPD.
#define EQUAL_TO     $0x00
#define UNORDERED    $0x03
#define UNEQUAL_TO   $0x04
#define LESS_THAN    $0x11
#define AT_MOST      $0x12
#define NOT_AT_LEAST $0x19
#define GREATER_THAN $0x1e

#define COPY
#define ADD    VADDPD Y1, Y0, Y0
#define SUB    VSUBPD Y1, Y0, Y0
#define MUL    VMULPD Y1, Y0, Y0
#define DIV    VDIVPD Y1, Y0, Y0
#define MULADD VFMADD213PD Y2, Y1, Y0
#define MULSUB VFMSUB213PD Y2, Y1, Y0
#define SUBMUL VFNMADD213PD Y2, Y1, Y0
#define NEG    VXORPD K(constants_sign), Y0, Y0
#define ABS    VANDPD K(constants_magnitude), Y0, Y0
#define SQRT   VSQRTPD Y0, Y0
#define FLOOR  VROUNDPD $9, Y0, Y0

// A mask of all ones is a NaN, so or-ing in the unordered lanes propagates NaN.
#define MIN VCMPPD UNORDERED, Y1, Y0, Y3; VMINPD Y1, Y0, Y0; VORPD Y3, Y0, Y0
#define MAX VCMPPD UNORDERED, Y1, Y0, Y3; VMAXPD Y1, Y0, Y0; VORPD Y3, Y0, Y0

#define COMPARE(predicate) \
	VCMPPD UNORDERED, Y1, Y0, Y3; VCMPPD predicate, Y1, Y0, Y0; VANDPD K(constants_one), Y0, Y0; VORPD Y3, Y0, Y0
#define LESS   COMPARE(LESS_THAN)
#define LESSEQ COMPARE(AT_MOST)
#define EQUAL  COMPARE(EQUAL_TO)

// LOGICAL gives the absorbing value where either condition has it, and their product elsewhere.
#define LOGICAL(absorbing) \
	VCMPPD EQUAL_TO, absorbing, Y0, Y3; VCMPPD EQUAL_TO, absorbing, Y1, Y4; VORPD Y4, Y3, Y3; \
	VMULPD Y1, Y0, Y0; VBLENDVPD Y3, absorbing, Y0, Y0
#define AND LOGICAL(K(constants_zero))
#define OR  LOGICAL(K(constants_one))

#define SELECT \
	VCMPPD UNORDERED, Y0, Y0, Y3; VCMPPD UNEQUAL_TO, K(constants_zero), Y0, Y0; VBLENDVPD Y0, Y1, Y2, Y0; VORPD Y3, Y0, Y0

// REQUIRE marks the lanes of Y0 that are not finite numbers of at least the given size.
#define REQUIRE(minimum) \
	VCMPPD NOT_AT_LEAST, minimum, Y0, Y3; VORPD Y3, Y14, Y14; \
	VCMPPD GREATER_THAN, K(constants_maxFloat), Y0, Y3; VORPD Y3, Y14, Y14

#define HYPOT VMULPD Y0, Y0, Y0; VMULPD Y1, Y1, Y1; ADD; REQUIRE(K(constants_minSumOfSquares)); SQRT

// These macros sum a series in z by Horner's rule, from its highest term down.
#define TERM(series, i) ·constantTable+(series+32*(i))(SB)
#define HORNER(series, i, z, sum) VFMADD213PD TERM(series, i), z, sum
#define HORNER3(series, i, z, sum) HORNER(series, i+2, z, sum); HORNER(series, i+1, z, sum); HORNER(series, i, z, sum)
#define HORNER6(series, i, z, sum) HORNER3(series, i+3, z, sum); HORNER3(series, i, z, sum)

// NEAREST rounds Y0·scale to an integer k in Y2, with k + 1023 in the low bits of Y1.
#define NEAREST(scale) VMOVUPD K(constants_rounder), Y1; VFMADD231PD scale, Y0, Y1; VSUBPD K(constants_rounder), Y1, Y2

// x = k·ln 2 + r and e^x = 2^k·e^r. 2^k is applied as two factors, which cannot overflow.
// VMINPD and VMAXPD keep a NaN in their first operand.
#define EXP \
	VMOVUPD K(constants_expLow), Y1; VMAXPD Y0, Y1, Y0; VMOVUPD K(constants_expHigh), Y1; VMINPD Y0, Y1, Y0; \
	NEAREST(K(constants_log2e)); \
	VFNMADD231PD K(constants_ln2High), Y2, Y0; VFNMADD231PD K(constants_ln2Low), Y2, Y0; \
	VMOVUPD TERM(constants_exp, 13), Y3; \
	HORNER6(constants_exp, 7, Y0, Y3); HORNER6(constants_exp, 1, Y0, Y3); \
	HORNER(constants_exp, 0, Y0, Y3); \
	VMULPD K(constants_half), Y2, Y2; VROUNDPD $9, Y2, Y2; VSUBPD Y2, Y1, Y1; \
	VADDPD K(constants_rounder), Y2, Y2; VPSLLQ $52, Y1, Y1; VPSLLQ $52, Y2, Y2; \
	VMULPD Y1, Y3, Y0; VMULPD Y2, Y0, Y0

// x = 2^k·m with m from √½ to √2, and log m = 2·atanh s with s = (m − 1)/(m + 1).
#define LOG \
	REQUIRE(K(constants_minNormal)); \
	VPSUBQ K(constants_sqrtHalf), Y0, Y1; VPAND K(constants_fraction), Y1, Y0; VPADDQ K(constants_sqrtHalf), Y0, Y0; \
	VPADDQ K(constants_one), Y1, Y1; VPSRLQ $52, Y1, Y1; VPOR K(constants_shifter), Y1, Y1; \
	VSUBPD K(constants_rounder), Y1, Y2; \
	VADDPD K(constants_one), Y0, Y1; VSUBPD K(constants_one), Y0, Y0; DIV; VMULPD Y0, Y0, Y1; \
	VMOVUPD TERM(constants_log, 10), Y3; HORNER(constants_log, 9, Y1, Y3); \
	HORNER3(constants_log, 6, Y1, Y3); HORNER6(constants_log, 0, Y1, Y3); \
	VMULPD Y3, Y0, Y0; VFMADD231PD K(constants_ln2Low), Y2, Y0; VFMADD231PD K(constants_ln2High), Y2, Y0

// x = k·π/2 + r. Bit 0 of k swaps sin r and cos r, and bits 0 and 1 give the signs.
// Y1 holds k + 1023, which is k − 1 modulo 4.
#define SINCOS \
	VANDPD K(constants_magnitude), Y0, Y3; VCMPPD GREATER_THAN, K(constants_maxAngle), Y3, Y3; VORPD Y3, Y14, Y14; \
	NEAREST(K(constants_twoOverPi)); \
	VFNMADD231PD TERM(constants_halfPi, 0), Y2, Y0; \
	VFNMADD231PD TERM(constants_halfPi, 1), Y2, Y0; \
	VFNMADD231PD TERM(constants_halfPi, 2), Y2, Y0; \
	VMULPD Y0, Y0, Y2; \
	VMOVUPD TERM(constants_sin, 7), Y3; HORNER6(constants_sin, 1, Y2, Y3); \
	VMULPD Y2, Y3, Y3; VFMADD213PD Y0, Y0, Y3; \
	VMOVUPD TERM(constants_cos, 8), Y4; HORNER6(constants_cos, 2, Y2, Y4); \
	HORNER(constants_cos, 1, Y2, Y4); HORNER(constants_cos, 0, Y2, Y4); \
	VPSLLQ $63, Y1, Y5; VPSLLQ $62, Y1, Y6; \
	VXORPD Y4, Y3, Y2; VBLENDVPD Y5, Y3, Y4, Y0; VXORPD Y2, Y0, Y1; \
	VXORPD Y6, Y5, Y5; VANDPD K(constants_sign), Y5, Y5; VXORPD Y5, Y0, Y0; \
	VANDNPD K(constants_sign), Y6, Y6; VXORPD Y6, Y1, Y1

TEXT ·copyAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET1, COPY, PUT1)

TEXT ·addAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, ADD, PUT1)

TEXT ·subAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, SUB, PUT1)

TEXT ·mulAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, MUL, PUT1)

TEXT ·divAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, DIV, PUT1)

TEXT ·mulAddAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET3, MULADD, PUT1)

TEXT ·mulSubAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET3, MULSUB, PUT1)

TEXT ·subMulAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET3, SUBMUL, PUT1)

TEXT ·negAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET1, NEG, PUT1)

TEXT ·absAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET1, ABS, PUT1)

TEXT ·minAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, MIN, PUT1)

TEXT ·maxAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, MAX, PUT1)

TEXT ·sqrtAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET1, SQRT, PUT1)

TEXT ·floorAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET1, FLOOR, PUT1)

TEXT ·lessAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, LESS, PUT1)

TEXT ·lessEqAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, LESSEQ, PUT1)

TEXT ·equalAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, EQUAL, PUT1)

TEXT ·andAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, AND, PUT1)

TEXT ·orAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET2, OR, PUT1)

TEXT ·selectAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET3, SELECT, PUT1)

TEXT ·expAVX2(SB), NOSPLIT, $0-40
	KERNEL(GET1, EXP, PUT1)

TEXT ·hypotAVX2(SB), NOSPLIT, $0-41
	PARTIAL(GET2, HYPOT, PUT1)

TEXT ·logAVX2(SB), NOSPLIT, $0-41
	PARTIAL(GET1, LOG, PUT1)

TEXT ·sinCosAVX2(SB), NOSPLIT, $0-41
	PARTIAL(GET1, SINCOS, PUT2)
