#include "code/disasm.h"

#include <capstone/capstone.h>

#include "base/cursor.h"
#include "base/library.h"
#include "code/arm64.h"

#define QUOTE(text) #text
#define SONAME(major) "libcapstone.so." QUOTE(major)
#define WORD 4

static struct {
	LIBRARY_POINTER(cs_open);
	LIBRARY_POINTER(cs_close);
	LIBRARY_POINTER(cs_malloc);
	LIBRARY_POINTER(cs_free);
	LIBRARY_POINTER(cs_disasm_iter);
} capstone;

struct arm64 {
	struct disassembler base;
	csh handle;
	cs_insn *scratch;
	/* An address is made in two steps: adrp, then an add or a load. */
	uint64_t pages[32];
};

/*
 * Capstone 4 does not know the returns and branches of pointer authentication, nor much else since
 * Armv8.0, so control flow is read from the encodings.
 */
static const struct {
	uint32_t mask, value;
	enum flow flow;
	unsigned shift, bits; /* of the distance in words; no bits if it is indirect */
} branches[] = {
	{ 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26 },	/* b */
	{ 0xfc000000, 0x94000000, FLOW_CALL, 0, 26 },	/* bl */
	{ 0xff000000, 0x54000000, FLOW_BRANCH, 5, 19 }, /* b.cond */
	{ 0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19 }, /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14 }, /* tbz, tbnz */
	{ 0xfeff0000, 0xd61f0000, FLOW_JUMP, 0, 0 },	/* br */
	{ 0xfeff0000, 0xd63f0000, FLOW_CALL, 0, 0 },	/* blr */
	{ 0xffff0000, 0xd65f0000, FLOW_STOP, 0, 0 },	/* ret */
};

static void decode_flow(uint32_t word, uint64_t address, struct instruction *instruction)
{
	for (size_t i = 0; i < ARRAY_SIZE(branches); i++) {
		if ((word & branches[i].mask) != branches[i].value)
			continue;
		instruction->flow = (uint8_t)branches[i].flow;
		instruction->direct = branches[i].bits;
		if (instruction->direct)
			instruction->target =
				address + WORD * arm64_signed_field(word, branches[i].shift,
								    branches[i].bits);
	}
}

/* Instructions are decoded in order, so a page is remembered until its register is next written. */
static void decode_data(struct arm64 *arm64, uint32_t word, uint64_t address,
			struct instruction *instruction)
{
	uint64_t page = arm64->pages[word >> 5 & 31], low = word >> 10 & 0xfff;
	bool is_add = (word & 0xffc00000) == 0x91000000;
	bool is_access = (word & 0x3f000000) == 0x39000000;
	bool is_store = is_access && !(word & 0x00c00000);

	if (page && (is_add || is_access))
		instruction->target = page + (is_add ? low : low << (word >> 30));
	if (instruction->flow != FLOW_NEXT)
		memset(arm64->pages, 0, sizeof(arm64->pages));
	else if (arm64_is_adrp(word))
		arm64->pages[word & 31] = arm64_page(word, address);
	else if (!is_store)
		arm64->pages[word & 31] = 0;
}

static void decode(struct disassembler *self, const uint8_t *bytes, size_t size, uint64_t address,
		   struct instruction *instruction)
{
	struct cursor code = cursor_over(bytes, size);
	uint32_t word = cursor_u32(&code);

	*instruction =
		(struct instruction){ .length = (uint8_t)MIN(size, WORD), .invalid = code.failed };
	instruction->slow = (word & 0x7fe0f800) == 0x1ac00800; /* udiv, sdiv */
	decode_flow(word, address, instruction);
	decode_data(CONTAINER_OF(self, struct arm64, base), word, address, instruction);
}

static void format(struct disassembler *self, const uint8_t *bytes, size_t size, uint64_t address,
		   enum syntax syntax, char text[static INSTRUCTION_TEXT_SIZE])
{
	const struct arm64 *arm64 = CONTAINER_OF(self, struct arm64, base);
	struct cursor code = cursor_over(bytes, size);
	uint32_t word = cursor_u32(&code);
	struct instruction instruction = { 0 };

	(void)syntax;
	decode_flow(word, address, &instruction);
	if (!capstone.cs_disasm_iter(arm64->handle, &bytes, &size, &address, arm64->scratch)) {
		snprintf(text, INSTRUCTION_TEXT_SIZE, ".inst\t0x%08x", word);
		return;
	}
	snprintf(text, INSTRUCTION_TEXT_SIZE, "%s%s%s", arm64->scratch->mnemonic,
		 *arm64->scratch->op_str ? "\t" : "", arm64->scratch->op_str);

	char *last = strchr(text, ' ') ? strrchr(text, ' ') : strchr(text, '\t');

	if (instruction.direct && last)
		*last = '\0';
}

static void destroy(struct disassembler *self)
{
	struct arm64 *arm64 = CONTAINER_OF(self, struct arm64, base);

	capstone.cs_free(arm64->scratch, 1);
	capstone.cs_close(&arm64->handle);
	free(arm64);
}

struct error *disassembler_create_arm64(struct disassembler **disassembler)
{
	static const struct library_function functions[] = {
		LIBRARY_FUNCTION(capstone, cs_open),	    LIBRARY_FUNCTION(capstone, cs_close),
		LIBRARY_FUNCTION(capstone, cs_malloc),	    LIBRARY_FUNCTION(capstone, cs_free),
		LIBRARY_FUNCTION(capstone, cs_disasm_iter), { 0 },
	};
	csh handle;

	TRY(library_load(SONAME(CS_API_MAJOR), "Capstone", functions));
	if (capstone.cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) != CS_ERR_OK)
		return error_create("this Capstone was built without arm64");

	struct arm64 *arm64 = NEW(struct arm64);

	arm64->base = (struct disassembler){ decode, format, destroy };
	arm64->handle = handle;
	arm64->scratch = alloc_check(capstone.cs_malloc(handle));
	*disassembler = &arm64->base;
	return NULL;
}
