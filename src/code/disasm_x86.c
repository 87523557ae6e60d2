#include "code/disasm.h"

#include <Zydis/Zydis.h>

struct x86 {
	struct disassembler base;
	ZydisDecoder decoder;
	ZydisFormatter formatters[2]; /* by enum syntax */
};

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return decoded->mnemonic == ZYDIS_MNEMONIC_JMP ? FLOW_JUMP : FLOW_NEXT;
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_STOP;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ? FLOW_STOP : FLOW_NEXT;
	}
}

static void decode(struct disassembler *self, const uint8_t *bytes, size_t size, uint64_t address,
		   struct instruction *instruction)
{
	const struct x86 *x86 = CONTAINER_OF(self, struct x86, base);
	ZydisDecodedInstruction decoded;

	if (ZYAN_FAILED(
		    ZydisDecoderDecodeInstruction(&x86->decoder, NULL, bytes, size, &decoded))) {
		*instruction = (struct instruction){ .length = 1, .invalid = true };
		return;
	}
	*instruction = (struct instruction){
		.length = decoded.length,
		.flow = (uint8_t)flow_of(&decoded),
		.direct = decoded.raw.imm[0].is_relative,
	};
	if (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE)
		instruction->target = address + decoded.length +
				      (uint64_t)(instruction->direct ? decoded.raw.imm[0].value.s
								     : decoded.raw.disp.value);
}

static void format(struct disassembler *self, const uint8_t *bytes, size_t size, uint64_t address,
		   enum syntax syntax, char text[static INSTRUCTION_TEXT_SIZE])
{
	const struct x86 *x86 = CONTAINER_OF(self, struct x86, base);
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;

	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&x86->decoder, bytes, size, &decoded, operands)) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(
		    &x86->formatters[syntax], &decoded, operands, decoded.operand_count_visible,
		    text, INSTRUCTION_TEXT_SIZE - 1, address, NULL))) {
		snprintf(text, INSTRUCTION_TEXT_SIZE, ".byte 0x%02x", bytes[0]);
		return;
	}

	enum flow flow = flow_of(&decoded);
	char *operand = strrchr(text, ' ');

	if (operand && decoded.raw.imm[0].is_relative) {
		*operand = '\0';
	} else if (operand && syntax == SYNTAX_ATT && (flow == FLOW_JUMP || flow == FLOW_CALL) &&
		   !strchr(text, '*')) {
		/* Zydis leaves out the star that marks an indirect target. */
		memmove(operand + 2, operand + 1, strlen(operand));
		operand[1] = '*';
	}
}

static void destroy(struct disassembler *self)
{
	free(CONTAINER_OF(self, struct x86, base));
}

static void init_formatter(ZydisFormatter *formatter, ZydisFormatterStyle style)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} settings[] = {
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE },
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};

	ZydisFormatterInit(formatter, style);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		ZydisFormatterSetProperty(formatter, settings[i].property, settings[i].value);
}

struct disassembler *disassembler_create_x86(bool wide)
{
	struct x86 *x86 = NEW(struct x86);

	x86->base = (struct disassembler){ decode, format, destroy };
	ZydisDecoderInit(&x86->decoder,
			 wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	init_formatter(&x86->formatters[SYNTAX_ATT], ZYDIS_FORMATTER_STYLE_ATT);
	init_formatter(&x86->formatters[SYNTAX_INTEL], ZYDIS_FORMATTER_STYLE_INTEL);
	return &x86->base;
}
