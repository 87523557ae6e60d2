#include "code/disasm.h"

#include <elf.h>

struct error *disassembler_create(unsigned machine, struct disassembler **disassembler)
{
	if (machine == EM_AARCH64)
		return disassembler_create_arm64(disassembler);
	if (machine != EM_X86_64 && machine != EM_386)
		return error_create("only x86 and arm64 code can be disassembled");
	*disassembler = disassembler_create_x86(machine == EM_X86_64);
	return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
	if (disassembler)
		disassembler->destroy(disassembler);
}
