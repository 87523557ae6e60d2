/*
 * A file's call frame information, from .eh_frame or .debug_frame: how to get from a frame to its
 * caller's. It does not change once it is open, so any thread may use it.
 *
 * Nearly every address has a rule that is a few offsets, which the caller can keep and apply by
 * itself. The rest are evaluated each time, by cfi_step().
 */
#pragma once

#include "code/origin.h"
#include "code/registers.h"

struct unwind_rule {
	enum __attribute__((packed)) {
		RULE_NONE, /* nothing is known; a frame pointer is the only hope */
		RULE_PLAIN,
		RULE_COMPLEX,
		RULE_SIGNAL, /* as complex, and the next frame was interrupted, not calling */
		RULE_OUTERMOST,
	} kind;
	uint8_t base;	       /* the register that the frame's address is an offset from */
	int16_t ra, fp, spare; /* where they are saved, from that address; 0 if they are not */
	int32_t offset;
};

struct cfi;

/* One thread's latest rules, of any files. A zeroed one is empty. */
struct rule_cache {
	struct cached_rule *rules;
	byte_vec image;
	size_t work; /* grows with the time that is spent on entries, by one for each byte read */
};

void rule_cache_deinit(struct rule_cache *cache);

/* NULL if the file cannot be read, a table without an index is damaged, or its machine is unknown.
 */
struct cfi *cfi_open(const struct origin *origin);
void cfi_close(struct cfi *cfi);

/* `offset` is in the file. With `interrupted` it is where an instruction begins; else in a call. */
struct unwind_rule cfi_rule(const struct cfi *cfi, struct rule_cache *cache, uint64_t offset,
			    bool interrupted);
/* Makes the registers the caller's. */
bool cfi_step(const struct cfi *cfi, struct rule_cache *cache, uint64_t offset,
	      struct registers *registers, const struct stack_copy *stack);
