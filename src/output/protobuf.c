#include "output/protobuf.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

void protobuf_put_varint(byte_vec *message, uint64_t value)
{
	vec_reserve(message, 10);
	for (; value >= 0x80; value >>= 7)
		message->items[message->count++] = (uint8_t)(value | 0x80);
	message->items[message->count++] = (uint8_t)value;
}

void protobuf_put_number(byte_vec *message, unsigned field, uint64_t value)
{
	if (!value)
		return;
	protobuf_put_varint(message, field << 3 | WIRE_VARINT);
	protobuf_put_varint(message, value);
}

void protobuf_put_bytes(byte_vec *message, unsigned field, const void *bytes, size_t size)
{
	protobuf_put_varint(message, field << 3 | WIRE_BYTES);
	protobuf_put_varint(message, size);
	if (size)
		vec_append(message, bytes, size);
}

void protobuf_nest(byte_vec *message, unsigned field, byte_vec *inner)
{
	protobuf_put_bytes(message, field, inner->items, inner->count);
	vec_deinit(inner);
}
