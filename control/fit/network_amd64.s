//go:build !purego

#include "textflag.h"

#define EIGHT(DO) DO(0, Y0); DO(32, Y1); DO(64, Y2); DO(96, Y3); DO(128, Y4); DO(160, Y5); DO(192, Y6); DO(224, Y7)
#define ONE(DO) DO(0, Y0)

#define ZERO(offset, sum) VXORPD sum, sum, sum
#define ADD(offset, sum) VFMADD231PD offset(R11), Y8, sum
#define STORE(offset, sum) VMOVUPD sum, offset(DI)

// COMBINE computes one block of columns. R11 points to the current row and R12 to its weight.
#define COMBINE(EACH, columns, rows) \
	EACH(ZERO); MOVQ SI, R11; MOVQ AX, R12; MOVQ R9, DX; \
rows: \
	VBROADCASTSD (R12), Y8; EACH(ADD); \
	ADDQ R10, R11; ADDQ R8, R12; DECQ DX; JGT rows; \
	EACH(STORE); \
	ADDQ $(8*columns), SI; ADDQ $(8*columns), DI; SUBQ $columns, CX

// func combineAVX2(dst []float64, matrix, weights *float64, step, rows int)
TEXT ·combineAVX2(SB), NOSPLIT, $0-56
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ matrix+24(FP), SI
	MOVQ weights+32(FP), AX
	MOVQ step+40(FP), R8
	MOVQ rows+48(FP), R9
	SHLQ $3, R8
	LEAQ (CX*8), R10
wide:
	CMPQ CX, $32
	JLT  narrow
	COMBINE(EIGHT, 32, wideRows)
	JMP  wide
narrow:
	CMPQ CX, $4
	JLT  done
	COMBINE(ONE, 4, narrowRows)
	JMP  narrow
done:
	VZEROUPPER
	RET

// func addDotsAVX2(dst []float64, matrix *float64, x []float64)
TEXT ·addDotsAVX2(SB), NOSPLIT, $0-56
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ matrix+24(FP), SI
	MOVQ x_base+32(FP), AX
	MOVQ x_len+40(FP), R8
	SHLQ $3, R8
four:
	CMPQ CX, $4
	JLT  one
	ZERO(0, Y0); ZERO(0, Y1); ZERO(0, Y2); ZERO(0, Y3)
	LEAQ (SI)(R8*1), R9
	LEAQ (SI)(R8*2), R10
	LEAQ (R9)(R8*2), R11
	XORQ DX, DX
fourColumns:
	VMOVUPD     (AX)(DX*1), Y8
	VFMADD231PD (SI)(DX*1), Y8, Y0
	VFMADD231PD (R9)(DX*1), Y8, Y1
	VFMADD231PD (R10)(DX*1), Y8, Y2
	VFMADD231PD (R11)(DX*1), Y8, Y3
	ADDQ        $32, DX
	CMPQ        DX, R8
	JLT         fourColumns
	VHADDPD     Y1, Y0, Y0
	VHADDPD     Y3, Y2, Y2
	VPERM2F128  $0x20, Y2, Y0, Y1
	VPERM2F128  $0x31, Y2, Y0, Y3
	VADDPD      Y3, Y1, Y0
	VADDPD      (DI), Y0, Y0
	VMOVUPD     Y0, (DI)
	LEAQ        (SI)(R8*4), SI
	ADDQ        $32, DI
	SUBQ        $4, CX
	JMP         four
one:
	TESTQ CX, CX
	JLE   done
	ZERO(0, Y0)
	XORQ  DX, DX
oneColumns:
	VMOVUPD      (AX)(DX*1), Y8
	VFMADD231PD  (SI)(DX*1), Y8, Y0
	ADDQ         $32, DX
	CMPQ         DX, R8
	JLT          oneColumns
	VHADDPD      Y0, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDSD       X1, X0, X0
	VADDSD       (DI), X0, X0
	VMOVSD       X0, (DI)
	ADDQ         R8, SI
	ADDQ         $8, DI
	DECQ         CX
	JMP          one
done:
	VZEROUPPER
	RET

// EACH runs BODY on every four elements of dst, with DX as their index, 1 in Y14 and 2 in Y15.
#define EACH(BODY) \
	MOVQ dst_base+0(FP), DI; MOVQ dst_len+8(FP), CX; XORQ DX, DX; \
	MOVQ $0x3ff0000000000000, R8; VMOVQ R8, X14; VBROADCASTSD X14, Y14; VADDPD Y14, Y14, Y15; \
next: \
	BODY; VMOVUPD Y0, (DI)(DX*8); \
	ADDQ $4, DX; CMPQ DX, CX; JLT next; \
	VZEROUPPER; RET

#define FROM_EXP VADDPD (DI)(DX*8), Y14, Y0; VDIVPD Y0, Y15, Y0; VSUBPD Y0, Y14, Y0
#define MUL_DERIVATIVE VMOVUPD (BX)(DX*8), Y0; VFNMADD213PD Y14, Y0, Y0; VMULPD (AX)(DX*8), Y0, Y0
#define SUB_TWICE_PRODUCT VMULPD (AX)(DX*8), Y15, Y1; VMULPD (BX)(DX*8), Y1, Y1; VMOVUPD (DI)(DX*8), Y0; VFNMADD231PD (SI)(DX*8), Y1, Y0

// func tanhFromExpAVX2(dst []float64)
TEXT ·tanhFromExpAVX2(SB), NOSPLIT, $0-24
	EACH(FROM_EXP)

// func mulTanhDerivativeAVX2(dst []float64, x, a *float64)
TEXT ·mulTanhDerivativeAVX2(SB), NOSPLIT, $0-40
	MOVQ x+24(FP), AX
	MOVQ a+32(FP), BX
	EACH(MUL_DERIVATIVE)

// func subTwiceProductAVX2(dst []float64, a, b, c *float64)
TEXT ·subTwiceProductAVX2(SB), NOSPLIT, $0-48
	MOVQ a+24(FP), AX
	MOVQ b+32(FP), BX
	MOVQ c+40(FP), SI
	EACH(SUB_TWICE_PRODUCT)
