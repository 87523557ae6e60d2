/* As much of Protocol Buffers' wire format as pprof needs. A message is its bytes. */
#pragma once

#include "base/alloc.h"

/* For the items of a packed field. */
void protobuf_put_varint(byte_vec *message, uint64_t value);
/* Leaves out a zero, which is what a reader takes a missing field for. */
void protobuf_put_number(byte_vec *message, unsigned field, uint64_t value);
void protobuf_put_bytes(byte_vec *message, unsigned field, const void *bytes, size_t size);
/* Moves a message or a packed field into another message, and deinits it. */
void protobuf_nest(byte_vec *message, unsigned field, byte_vec *inner);
