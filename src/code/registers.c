#include "code/registers.h"

#include <elf.h>

#define PC (-1)
#define NO (-2)

/* perf has ax bx cx dx si di bp sp ip, flags and segments, and then r8 to r15. */
static const int8_t x86_numbers[64] = { 0,  3,	2,  1,	4, 5, 6,  7,  PC, NO, NO, NO,
					NO, NO, NO, NO, 8, 9, 10, 11, 12, 13, 14, 15 };
static const int8_t arm64_numbers[64] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
					  11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					  22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC };

static const struct architecture architectures[] = {
	{ EM_X86_64, 7, 6, 16, 3, false, UINT64_MAX, 0xff01ff, x86_numbers },
	{ EM_AARCH64, 31, 29, 30, 19, true, (UINT64_C(1) << 48) - 1, (UINT64_C(1) << 33) - 1,
	  arm64_numbers },
};

const struct architecture *architecture_of(unsigned machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i].machine == machine)
			return &architectures[i];
	return NULL;
}

const struct architecture *architecture_named(const char *name)
{
	bool is_arm64 = strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0;

	return architecture_of(is_arm64			     ? EM_AARCH64
			       : strcmp(name, "x86_64") == 0 ? EM_X86_64
							     : EM_NONE);
}

bool registers_load(struct registers *registers, const struct architecture *architecture,
		    uint64_t mask, const uint64_t *values)
{
	bool has_pc = false;

	registers->known = 0;
	for (; mask; mask &= mask - 1, values++) {
		int bit = __builtin_ctzll(mask);
		int number = architecture->sampled >> bit & 1 ? architecture->number[bit] : NO;

		if (number >= 0)
			registers_set(registers, (unsigned)number, *values);
		else if (number == PC)
			registers->pc = *values;
		has_pc |= number == PC;
	}
	return has_pc && registers_have(registers, architecture->sp);
}
