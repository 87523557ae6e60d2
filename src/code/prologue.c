#include "code/prologue.h"

#include <Zydis/Zydis.h>

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister which)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == which;
}

bool prologue_frame_size(const uint8_t *code, size_t size, uint64_t *frame)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;
	bool has_pointer = false;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	*frame = 0;
	for (size_t at = 0; ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, size - at,
								&instruction, operands));
	     at += instruction.length) {
		ZydisMnemonic mnemonic = instruction.mnemonic;

		/* A compiler may test for a quick way out before it makes the frame. */
		if (!has_pointer) {
			has_pointer = mnemonic == ZYDIS_MNEMONIC_MOV &&
				      is_register(&operands[0], ZYDIS_REGISTER_RBP) &&
				      is_register(&operands[1], ZYDIS_REGISTER_RSP);
		} else if (instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) {
			return true;
		} else if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
			*frame += sizeof(uint64_t);
		} else if (instruction.operand_count_visible &&
			   is_register(&operands[0], ZYDIS_REGISTER_RSP)) {
			if ((mnemonic != ZYDIS_MNEMONIC_SUB && mnemonic != ZYDIS_MNEMONIC_ADD) ||
			    operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
				return false;
			*frame += mnemonic == ZYDIS_MNEMONIC_SUB ? operands[1].imm.value.u
								 : -operands[1].imm.value.u;
		}
	}
	return has_pointer;
}
