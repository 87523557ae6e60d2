/* What the first instructions of an x86-64 function say about its frame. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * How far below its frame pointer the function keeps the stack pointer. Fails if it has none, or
 * moves the stack pointer by an amount that is not a constant before its first branch.
 */
bool prologue_frame_size(const uint8_t *code, size_t size, uint64_t *frame);
