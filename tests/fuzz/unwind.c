/* An ELF file's frame tables. The input's last bytes are also the stack that is walked by them. */
#include "fuzz/fuzz.h"

#include "code/elf_file.h"
#include "code/unwind.h"

#define STACK_WORDS 64
#define MOST_WALKS 256
#define STRIDE UINT64_C(13)

struct follower {
	struct unwind_visitor visitor;
	struct cfi *cfi;
	size_t size, frames;
};

static bool visit(struct unwind_visitor *visitor, uint64_t address, struct unwind_place *place)
{
	struct follower *follower = CONTAINER_OF(visitor, struct follower, visitor);

	follower->frames++;
	assert(follower->frames <= MOST_FRAMES);
	*place = (struct unwind_place){ follower->cfi, address, address % 16 == 0 };
	return address < follower->size;
}

static void amend(struct unwind_visitor *visitor)
{
	(void)visitor;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct unwinder unwinder;
	unwind_trail trail = { 0 };
	uint64_t words[STACK_WORDS];

	if (size < sizeof(Elf64_Ehdr) + sizeof(words))
		return 0;
	memcpy(words, data + size - sizeof(words), sizeof(words));

	struct cursor machine = cursor_at(cursor_over(data, size), offsetof(Elf64_Ehdr, e_machine));
	const struct architecture *architecture = architecture_of(cursor_u16(&machine));
	struct origin *origin = origin_for_bytes("/fuzzed", data, size);
	struct follower follower = { { visit, amend }, cfi_open(origin), size, 0 };

	for (uint64_t pc = 0; follower.cfi && pc < MIN(size, MOST_WALKS * STRIDE); pc += STRIDE) {
		struct unwind_input input = { architecture, .chain = words, .chain_length = 8,
					      .stack = { 0, (uint8_t *)words, sizeof(words) } };

		if (!architecture ||
		    !registers_load(&input.registers, architecture, architecture->sampled, words))
			input.architecture = NULL;
		input.registers.pc = pc;
		follower.frames = 0;
		unwind(&unwinder, &input, &follower.visitor, &trail);
	}
	vec_deinit(&trail);
	cfi_close(follower.cfi);
	origin_destroy(origin);
	return 0;
}
