/* The little of arm64's encodings that is read without Capstone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t arm64_signed_field(uint32_t word, unsigned shift, unsigned bits)
{
	uint64_t value = word >> shift & ((1u << bits) - 1);

	return value - (value >> (bits - 1) << bits);
}

static inline bool arm64_is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == 0x90000000;
}

/* What an adrp at that address puts in its register. */
static inline uint64_t arm64_page(uint32_t adrp, uint64_t address)
{
	return (address & ~UINT64_C(0xfff)) +
	       ((arm64_signed_field(adrp, 5, 19) << 2 | (adrp >> 29 & 3)) << 12);
}
