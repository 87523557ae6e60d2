/* One function's instructions, with its jumps laid out in a margin and its loops found. */
#pragma once

#include "code/disasm.h"

#define LISTING_LIMIT (16u << 20) /* bytes of code */
#define LISTING_LANES 6
#define NO_INSTRUCTION SIZE_MAX

/* Jumps to one target share a lane, a vertical line. Lane 0 is nearest to the code. */
struct margin {
	uint8_t below;	 /* a bit for each lane that goes on below this instruction */
	uint8_t touches; /* and for each that it jumps into or is the target of */
	bool is_target;
};

/* By index, from the target of a backward jump to the last such jump. */
struct loop {
	size_t first, last;
};

struct listing {
	uint64_t start;
	uint8_t *bytes;
	size_t size;
	struct disassembler *disassembler;
	VEC(struct instruction) instructions;
	struct margin *margins;
	unsigned lanes; /* in use */
	VEC(struct loop) loops;
};

/*
 * Takes over the bytes, even if it fails. `known` are offsets, in rising order, at which an
 * instruction is known to begin, since it was sampled: they bring decoding back into step after
 * data or an unknown instruction.
 */
struct error *listing_init(struct listing *listing, unsigned machine, uint64_t start,
			   uint8_t *bytes, size_t size, const uint32_t *known, size_t known_count);
void listing_deinit(struct listing *listing);

/* The instruction that holds this offset, or NO_INSTRUCTION. */
size_t listing_find(const struct listing *listing, uint64_t offset);
/* The instruction in this function that one jumps to, or NO_INSTRUCTION. */
size_t listing_jump_target(const struct listing *listing, size_t index);
/* The only instruction that can have run just before, or NO_INSTRUCTION. */
size_t listing_predecessor(const struct listing *listing, size_t index);
void listing_format(const struct listing *listing, size_t index, enum syntax syntax,
		    char text[static INSTRUCTION_TEXT_SIZE]);
