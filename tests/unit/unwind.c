/* The walk up a stack, on this program's own code and on garbage. */
#include "unit/unit.h"

#include <dwarf.h>
#include <fcntl.h>
#include <unistd.h>

#include "code/cfi_expression.h"
#include "code/contents.h"
#include "code/frame_rules.h"
#include "code/unwind.h"
#include "origin_for_path.h"

#define STACK_START UINT64_C(0x70000000)
#define STACK_WORDS 512

/* Every address is the offset of something in one file, or with no file of generated code. */
struct follower {
	struct unwind_visitor visitor;
	struct cfi *cfi;
	uint64_t end;
	uint64_t frames[MOST_FRAMES];
	size_t count;
};

static bool visit(struct unwind_visitor *visitor, uint64_t address, struct unwind_place *place)
{
	struct follower *follower = CONTAINER_OF(visitor, struct follower, visitor);

	if (address >= follower->end)
		return false;
	assert_in_range(follower->count, 0, MOST_FRAMES - 1);
	follower->frames[follower->count++] = address;
	*place = (struct unwind_place){ follower->cfi, address, false };
	return true;
}

static void amend(struct unwind_visitor *visitor)
{
	(void)visitor;
}

static struct unwind_input input_at(uint64_t pc, const uint64_t *words, size_t count)
{
	const struct architecture *architecture = architecture_of(HOST_MACHINE);
	struct unwind_input input = { architecture, .registers.pc = pc,
				      .stack = { STACK_START, (const uint8_t *)words, count * 8 } };

	registers_set(&input.registers, architecture->sp, STACK_START);
	registers_set(&input.registers, architecture->fp, STACK_START + 16);
	return input;
}

TEST(the_kernels_chain_goes_on_only_where_it_is_ours)
{
	/* Two frame records in the copy; the second leads beyond it. */
	const uint64_t words[] = { 0, 0, STACK_START + 32, 101, STACK_START + 4096, 201 };
	uint64_t chain[] = { 50, 101, 201, 301, 401, 9999 };
	struct unwinder unwinder = { 0 };

	for (int agrees = 1; agrees >= 0; agrees--) {
		struct follower follower = { { visit, amend }, .end = 1000 };
		struct unwind_input input = input_at(50, words, ARRAY_SIZE(words));

		chain[1] = agrees ? 101 : 111;
		input.chain = chain;
		input.chain_length = ARRAY_SIZE(chain);
		assert_false(unwind(&unwinder, &input, &follower.visitor));
		assert_int_equal(follower.count, agrees ? 5 : 3);
		assert_memory_equal(follower.frames, ((uint64_t[]){ 50, 100, 200, 300, 400 }),
				    follower.count * sizeof(uint64_t));
	}
}

TEST(a_loop_of_frame_pointers_ends)
{
	const uint64_t words[] = { 0, 0, STACK_START + 16, 101 };
	struct follower follower = { { visit, amend }, .end = 1000 };
	struct unwind_input input = input_at(50, words, ARRAY_SIZE(words));

	assert_false(unwind(&(struct unwinder){ 0 }, &input, &follower.visitor));
	assert_int_equal(follower.count, 2);
}

/* The frame's address in an x86-64 PLT entry is 8 further on once the entry has pushed. */
TEST(the_expression_of_a_plt)
{
	const Dwarf_Op plt[] = { { DW_OP_breg7, 8, 0, 0 }, { DW_OP_breg16, 0, 0, 0 },
				 { DW_OP_lit15, 0, 0, 0 }, { DW_OP_and, 0, 0, 0 },
				 { DW_OP_lit11, 0, 0, 0 }, { DW_OP_ge, 0, 0, 0 },
				 { DW_OP_lit3, 0, 0, 0 },  { DW_OP_shl, 0, 0, 0 },
				 { DW_OP_plus, 0, 0, 0 } };
	struct registers registers = { 0 };
	struct expression_context context = { &registers, &(struct stack_copy){ 0 }, 0, 16 };
	uint64_t result;
	bool is_value;

	assert_false(expression_evaluate(plt, ARRAY_SIZE(plt), &context, &result, &is_value));
	registers_set(&registers, 7, 1000);
	for (registers.pc = 0x1020; registers.pc < 0x1030; registers.pc++) {
		assert_true(
			expression_evaluate(plt, ARRAY_SIZE(plt), &context, &result, &is_value));
		assert_int_equal(result, registers.pc < 0x102b ? 1008 : 1016);
	}
	assert_false(expression_evaluate(plt + 3, 1, &context, &result, &is_value));
}

static struct elf_file *read_self(uint8_t **bytes, size_t *size)
{
	struct elf_file *file = elf_file_create(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));

	*size = (size_t)lseek(file->fd, 0, SEEK_END);
	*bytes = xmalloc(*size);
	assert_true(file_read_at(file->fd, *bytes, *size, 0));
	return file;
}

/* A copy of this program, with that many bytes of its tables changed. */
static struct cfi *open_damaged(uint64_t *seed, size_t damage, struct range *text)
{
	AUTO_FREE uint8_t *bytes = NULL;
	size_t size;
	AUTO_ELF_FILE struct elf_file *file = read_self(&bytes, &size);
	GElf_Shdr code = elf_file_section_named(file, ".text").header;

	for (size_t i = 0; i < damage; i++) {
		GElf_Shdr table =
			elf_file_section_named(file, i % 8 ? ".eh_frame" : ".eh_frame_hdr").header;

		bytes[table.sh_offset + random_below(seed, table.sh_size)] =
			(uint8_t)random_below(seed, 256);
	}
	*text = (struct range){ code.sh_offset, code.sh_offset + code.sh_size };

	struct origin *origin = origin_for_bytes("/damaged", bytes, size);
	struct cfi *cfi = cfi_open(origin);

	origin_destroy(origin);
	assert_true(cfi || damage);
	return cfi;
}

/* Words that look like return addresses and frame pointers keep a walk going. */
TEST(garbage_ends_the_walk_and_nothing_else)
{
	const char *rounds = getenv("ROUNDS");
	struct unwinder unwinder = { 0 };
	uint64_t seed = 0, words[STACK_WORDS];
	size_t long_walks = 0;

	for (size_t round = 0; round < (rounds ? strtoul(rounds, NULL, 10) : 100); round++) {
		struct range text;
		struct follower follower = { { visit, amend },
					     .cfi = open_damaged(&seed, round % 10, &text) };

		follower.end = text.end;
		for (int walk = 0; walk < 200 && follower.cfi; walk++) {
			for (size_t i = 0; i < STACK_WORDS; i++)
				words[i] =
					random_below(&seed, 4)
						? text.start +
							  random_below(&seed, text.end - text.start)
						: STACK_START +
							  8 * random_below(&seed, STACK_WORDS);

			struct unwind_input input =
				input_at(words[0], words, random_below(&seed, STACK_WORDS));

			follower.count = 0;
			unwind(&unwinder, &input, &follower.visitor);
			long_walks += follower.count > 3;
		}
		cfi_close(follower.cfi);
	}
	unwinder_deinit(&unwinder);
	assert_in_range(long_walks, 500, SIZE_MAX);
}

TEST(an_entry_that_names_a_huge_register_is_not_used)
{
	/* A register is undefined. */
	uint8_t code[] = { DW_CFA_undefined, 0x81, 0x80, 0x80, 0 };
	struct frame_entry entry = {
		.size = 16,
		.instructions = cursor_over(code, sizeof(code)),
		.cie = { .augmentation = "",
			 .initial_instructions = code,
			 .initial_instructions_end = code },
	};
	struct frame_rules rules;

	elf_version(EV_CURRENT);
	for (int huge = 0; huge <= 1; huge++) {
		code[4] = (uint8_t)huge;
		frame_rules_init(&rules, &entry, EM_X86_64, 0);
		assert_int_equal(!rules.frame, huge);
		frame_rules_deinit(&rules);
	}
}

/* A library can be written to while it is mapped. */
TEST(a_file_that_changes_once_it_is_open_gives_no_rules)
{
	AUTO_FREE uint8_t *bytes = NULL;
	size_t size;
	AUTO_ELF_FILE struct elf_file *file = read_self(&bytes, &size);
	GElf_Shdr code = elf_file_section_named(file, ".text").header;
	GElf_Shdr table = elf_file_section_named(file, ".eh_frame").header;
	struct origin *origin = origin_for_bytes("/changing", bytes, size);
	struct cfi *cfi = cfi_open(origin);

	for (int stage = 0; stage < 3; stage++) {
		size_t plain = 0;

		for (uint64_t at = 0; at < code.sh_size; at += 64)
			plain += cfi_rule(cfi, code.sh_offset + at, false).kind == RULE_PLAIN;
		assert_int_equal(plain > 0, stage == 0);
		memset(bytes, DW_CFA_undefined, table.sh_size);
		assert_true(stage ? ftruncate(origin->file, 0) == 0
				  : pwrite(origin->file, bytes, table.sh_size,
					   (off_t)table.sh_offset) > 0);
	}
	cfi_close(cfi);
	origin_destroy(origin);
}

RUN_TESTS(cmocka_unit_test(a_file_that_changes_once_it_is_open_gives_no_rules),
	  cmocka_unit_test(an_entry_that_names_a_huge_register_is_not_used),
	  cmocka_unit_test(the_kernels_chain_goes_on_only_where_it_is_ours),
	  cmocka_unit_test(a_loop_of_frame_pointers_ends),
	  cmocka_unit_test(the_expression_of_a_plt),
	  cmocka_unit_test(garbage_ends_the_walk_and_nothing_else))
