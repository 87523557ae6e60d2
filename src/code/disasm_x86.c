#include "code/disasm.h"

#include <Zydis/Zydis.h>

#define MNEMONIC_SIZE 32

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

static bool is_slow(const ZydisDecodedInstruction *decoded)
{
	const char *name = ZydisMnemonicGetString(decoded->mnemonic);

	return decoded->attributes & (ZYDIS_ATTRIB_HAS_LOCK | ZYDIS_ATTRIB_HAS_REP) ||
	       strstr(name, "div") || strstr(name, "sqrt") || strstr(name, "fence");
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
		.slow = is_slow(&decoded),
	};
	if (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE)
		instruction->target = address + decoded.length +
				      (uint64_t)(instruction->direct ? decoded.raw.imm[0].value.s
								     : decoded.raw.disp.value);
}

/* Zydis has Intel's first name for each condition; compilers, objdump and perf use these. */
static void respell_condition(char *mnemonic)
{
	static const char *const stems[] = { "j", "set", "cmov" };
	static const char *const conditions[][2] = {
		{ "z", "e" },	{ "nz", "ne" }, { "nbe", "a" },
		{ "nb", "ae" }, { "nle", "g" }, { "nl", "ge" }
	};

	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		size_t length = strlen(stems[i]);

		for (size_t j = 0;
		     j < ARRAY_SIZE(conditions) && !strncmp(mnemonic, stems[i], length); j++)
			if (strcmp(mnemonic + length, conditions[j][0]) == 0)
				strcpy(mnemonic + length, conditions[j][1]);
	}
}

static char size_letter(unsigned bits)
{
	return *(bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : "q");
}

static void respell_for_att(char mnemonic[static MNEMONIC_SIZE],
			    const ZydisDecodedInstruction *decoded,
			    const ZydisDecodedOperand *operands)
{
	static const char *const widenings[][2] = { { "cbw", "cbtw" },	{ "cwde", "cwtl" },
						    { "cdqe", "cltq" }, { "cwd", "cwtd" },
						    { "cdq", "cltd" },	{ "cqo", "cqto" } };
	bool has_register = false;
	unsigned memory_bits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(widenings); i++)
		if (strcmp(mnemonic, widenings[i][0]) == 0)
			strcpy(mnemonic, widenings[i][1]);
	for (int i = 0; i < decoded->operand_count_visible; i++) {
		has_register |= operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER;
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			memory_bits = operands[i].size;
	}
	if (strncmp(mnemonic, "movzx", 5) == 0 || strncmp(mnemonic, "movsx", 5) == 0)
		sprintf(mnemonic + 4, "%c%c", size_letter(operands[1].size),
			size_letter(operands[0].size));
	else if (!has_register && memory_bits && memory_bits <= 64 &&
		 flow_of(decoded) == FLOW_NEXT && decoded->meta.isa_ext == ZYDIS_ISA_EXT_BASE &&
		 decoded->meta.category != ZYDIS_CATEGORY_SETCC &&
		 decoded->meta.category != ZYDIS_CATEGORY_PREFETCH)
		sprintf(mnemonic + strlen(mnemonic), "%c", size_letter(memory_bits));
}

static void format(struct disassembler *self, const uint8_t *bytes, size_t size, uint64_t address,
		   enum syntax syntax, char text[static INSTRUCTION_TEXT_SIZE])
{
	const struct x86 *x86 = CONTAINER_OF(self, struct x86, base);
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	char whole[INSTRUCTION_TEXT_SIZE - MNEMONIC_SIZE - 4], mnemonic[MNEMONIC_SIZE];

	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&x86->decoder, bytes, size, &decoded, operands)) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(&x86->formatters[syntax], &decoded,
							operands, decoded.operand_count_visible,
							whole, sizeof(whole), address, NULL))) {
		snprintf(text, INSTRUCTION_TEXT_SIZE, ".byte\t0x%02x", bytes[0]);
		return;
	}
	snprintf(mnemonic, MNEMONIC_SIZE - 2, "%s", ZydisMnemonicGetString(decoded.mnemonic));

	/* Zydis's text is prefixes, its own spelling of the mnemonic, and operands. */
	const char *found = strstr(whole, mnemonic), *name = found ? found : whole;
	const char *rest = strchrnul(name, ' ');
	enum flow flow = flow_of(&decoded);

	rest += *rest == ' ';
	if (decoded.raw.imm[0].is_relative || decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
		rest = "";
	respell_condition(mnemonic);
	if (syntax == SYNTAX_ATT && decoded.mnemonic != ZYDIS_MNEMONIC_NOP)
		respell_for_att(mnemonic, &decoded, operands);

	bool starred = syntax == SYNTAX_ATT && (flow == FLOW_JUMP || flow == FLOW_CALL) && *rest &&
		       *rest != '*';

	snprintf(text, INSTRUCTION_TEXT_SIZE, "%.*s%s%s%s%s", (int)(name - whole), whole, mnemonic,
		 *rest ? "\t" : "", starred ? "*" : "", rest);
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
