/* Machine code to instructions and text: x86 through Zydis, arm64 through Capstone. */
#pragma once

#include "base/error.h"

#define INSTRUCTION_TEXT_SIZE 256

enum syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL
};

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* conditional */
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_STOP, /* a return or a trap */
};

struct instruction {
	uint64_t target; /* an address that it refers to, or 0 */
	uint32_t offset; /* from the function's start */
	uint8_t length;
	uint8_t flow;
	bool direct; /* control goes to `target`; otherwise `target` is data */
	bool invalid;
	bool slow; /* a division, a locked access or the like */
};

struct disassembler {
	/* Fills in all but `offset`. What cannot be decoded is invalid, and has the least length.
	 */
	void (*decode)(struct disassembler *self, const uint8_t *bytes, size_t size,
		       uint64_t address, struct instruction *instruction);
	/* A tab comes before the operands. A direct target is left out, for the caller to name. */
	void (*format)(struct disassembler *self, const uint8_t *bytes, size_t size,
		       uint64_t address, enum syntax syntax,
		       char text[static INSTRUCTION_TEXT_SIZE]);
	void (*destroy)(struct disassembler *self);
};

/* `machine` is ELF's number for it. */
struct error *disassembler_create(unsigned machine, struct disassembler **disassembler);
void disassembler_destroy(struct disassembler *disassembler);

struct disassembler *disassembler_create_x86(bool wide);
struct error *disassembler_create_arm64(struct disassembler **disassembler);
