/* The walk up a stack, on this program's own code and on garbage. */
#include "unit/unit.h"

#include <dlfcn.h>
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
#define SHORT_STACK 100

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
		assert_false(unwind(&unwinder, &input, &follower.visitor, &(unwind_trail){ 0 }));
		assert_int_equal(follower.count, agrees ? 5 : 3);
		assert_memory_equal(follower.frames, ((uint64_t[]){ 50, 100, 200, 300, 400 }),
				    follower.count * sizeof(uint64_t));
	}
	unwinder_deinit(&unwinder);
}

TEST(a_loop_of_frame_pointers_ends)
{
	const uint64_t words[] = { 0, 0, STACK_START + 16, 101 };
	struct follower follower = { { visit, amend }, .end = 1000 };
	struct unwind_input input = input_at(50, words, ARRAY_SIZE(words));

	struct unwinder unwinder = { 0 };

	assert_false(unwind(&unwinder, &input, &follower.visitor, &(unwind_trail){ 0 }));
	unwinder_deinit(&unwinder);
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

			unwind_trail trail = { 0 };

			follower.count = 0;
			unwind(&unwinder, &input, &follower.visitor, &trail);
			vec_deinit(&trail);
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
	byte_vec image = { 0 };

	elf_version(EV_CURRENT);
	for (int huge = 0; huge <= 1; huge++) {
		code[4] = (uint8_t)huge;
		frame_image_make(&image, &entry, EM_X86_64, 0);

		struct frame_rules rules = frame_rules_read(&image);

		assert_int_equal(!rules.frame, huge);
		frame_rules_deinit(&rules);
	}
	vec_deinit(&image);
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
		struct rule_cache cache = { 0 };
		size_t plain = 0;

		for (uint64_t at = 0; at < code.sh_size; at += 64)
			plain += cfi_rule(cfi, &cache, code.sh_offset + at, false).kind ==
				 RULE_PLAIN;
		rule_cache_deinit(&cache);
		assert_int_equal(plain > 0, stage == 0);
		memset(bytes, DW_CFA_undefined, table.sh_size);
		assert_true(stage ? ftruncate(origin->file, 0) == 0
				  : pwrite(origin->file, bytes, table.sh_size,
					   (off_t)table.sh_offset) > 0);
	}
	cfi_close(cfi);
	origin_destroy(origin);
}

static void assert_same_operations(const Dwarf_Op *a, size_t a_count, const Dwarf_Op *b,
				   size_t b_count)
{
	assert_int_equal(a_count, b_count);
	assert_int_equal(!a, !b);
	for (size_t i = 0; a && b && i < a_count; i++)
		assert_true(a[i].atom == b[i].atom && a[i].number == b[i].number &&
			    a[i].number2 == b[i].number2);
}

struct comparison {
	Dwarf_CFI *whole;
	byte_vec image;
	size_t count;
};

static void compare_with_whole(const struct frame_entry *entry, void *context)
{
	struct comparison *comparison = context;

	for (uint64_t at = entry->start; at < entry->start + entry->size; at += 1 + at % 23) {
		Dwarf_Op room[2][3], *ours, *theirs;
		size_t our_count, their_count;
		Dwarf_Frame *frame;

		frame_image_make(&comparison->image, entry, HOST_MACHINE, at);

		struct frame_rules rules = frame_rules_read(&comparison->image);

		assert_int_equal(dwarf_cfi_addrframe(comparison->whole, at, &frame), 0);
		assert_int_equal(dwarf_frame_cfa(rules.frame, &ours, &our_count), 0);
		assert_int_equal(dwarf_frame_cfa(frame, &theirs, &their_count), 0);
		assert_same_operations(ours, our_count, theirs, their_count);
		for (int number = 0; number < REGISTER_COUNT; number++) {
			assert_int_equal(dwarf_frame_register(rules.frame, number, room[0], &ours,
							      &our_count),
					 dwarf_frame_register(frame, number, room[1], &theirs,
							      &their_count));
			assert_same_operations(ours, our_count, theirs, their_count);
		}
		comparison->count++;
		free(frame);
		frame_rules_deinit(&rules);
	}
}

/* The C library has hand-written entries, remembered states and expressions. */
TEST(the_instructions_that_hold_at_an_address_give_the_rules_that_all_do)
{
	Dl_info library;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));

	AUTO_ELF_FILE struct elf_file *file =
		elf_file_create(open(library.dli_fname, O_RDONLY | O_CLOEXEC));
	struct elf_section section = elf_file_section_named(file, ".eh_frame");
	struct frame_table table = { elf_section_cursor(&section),
				     .address = section.header.sh_addr, .is_eh_frame = true,
				     .is_wide = true };
	struct comparison comparison = { .whole = dwarf_getcfi_elf(file->elf) };

	assert_true(frame_table_visit(&table, compare_with_whole, &comparison));
	assert_in_range(comparison.count, 10000, SIZE_MAX);
	dwarf_cfi_end(comparison.whole);
	vec_deinit(&comparison.image);
}

/* Return addresses in this program: after calls with small frames, and one that ends a stack. */
struct callers {
	uint64_t ordinary[8], outermost;
};

static struct callers find_callers(struct cfi *cfi, struct rule_cache *cache, struct range text,
				   uint64_t *seed)
{
	struct callers callers = { 0 };

	for (uint64_t at = text.start; !callers.outermost && at < text.end; at++)
		if (cfi_rule(cfi, cache, at, false).kind == RULE_OUTERMOST)
			callers.outermost = at + 1;
	/* Those before the text have no rule, and are passed by their frame pointers. */
	callers.ordinary[0] = 1;
	callers.ordinary[1] = 2;
	for (size_t count = 2; count < ARRAY_SIZE(callers.ordinary);) {
		uint64_t at = text.start + random_below(seed, text.end - text.start);
		struct unwind_rule rule = cfi_rule(cfi, cache, at, false);

		if (rule.kind == RULE_PLAIN && rule.ra && rule.offset <= 64 &&
		    rule.offset % 16 == 0)
			callers.ordinary[count++] = at + 1;
	}
	return callers;
}

static uint64_t random_word(const struct callers *callers, size_t index, uint64_t *seed)
{
	if (index > SHORT_STACK)
		return callers->outermost;
	return index % 2 ? callers->ordinary[random_below(seed, ARRAY_SIZE(callers->ordinary))]
			 : STACK_START + 8 * (index + 2 + 2 * random_below(seed, 16));
}

/* Between walks, a few words change anywhere in the stack, and the walk starts elsewhere. */
TEST(a_trail_changes_no_walk)
{
	uint64_t seed = 0, words[STACK_WORDS], before[MOST_FRAMES];
	struct range text;
	struct follower fresh = { { visit, amend }, .cfi = open_damaged(&seed, 0, &text) },
			short_cut;
	struct unwinder unwinder = { 0 };
	struct callers callers = find_callers(fresh.cfi, &unwinder.rules, text, &seed);
	unwind_trail trail = { 0 };
	size_t before_count = 0, skipped = 0;

	fresh.end = text.end;
	for (size_t i = 0; i < STACK_WORDS; i++)
		words[i] = random_word(&callers, i, &seed);
	/* How often a trail is met depends on the frames that this build happens to have. */
	for (int walk = 0; walk < 20000 || (skipped < 20000 && walk < 200000); walk++) {
		for (size_t changes = random_below(&seed, 6), at; changes--;
		     words[at] = random_word(&callers, at, &seed))
			at = random_below(&seed, SHORT_STACK);

		struct unwind_input input = input_at(random_word(&callers, 1, &seed) - 1, words,
						     STACK_WORDS),
				    same;
		unwind_trail none = { 0 };

		input.registers.values[input.architecture->sp] += 16 * random_below(&seed, 8);
		input.registers.values[input.architecture->fp] += 16 * (8 + random_below(&seed, 8));
		same = input;
		fresh.count = 0;
		short_cut = fresh;

		bool is_whole = unwind(&unwinder, &input, &fresh.visitor, &none);

		assert_int_equal(unwind(&unwinder, &same, &short_cut.visitor, &trail), is_whole);
		assert_int_equal(short_cut.count + unwinder.skipped, fresh.count);
		assert_memory_equal(short_cut.frames, fresh.frames,
				    short_cut.count * sizeof(uint64_t));
		assert_memory_equal(before + before_count - unwinder.skipped,
				    fresh.frames + short_cut.count,
				    unwinder.skipped * sizeof(uint64_t));
		memcpy(before, fresh.frames, (before_count = fresh.count) * sizeof(uint64_t));
		skipped += unwinder.skipped;
		vec_deinit(&none);
	}
	assert_in_range(skipped, 20000, SIZE_MAX);
	vec_deinit(&trail);
	unwinder_deinit(&unwinder);
	cfi_close(fresh.cfi);
}

RUN_TESTS(cmocka_unit_test(a_trail_changes_no_walk),
	  cmocka_unit_test(the_instructions_that_hold_at_an_address_give_the_rules_that_all_do),
	  cmocka_unit_test(a_file_that_changes_once_it_is_open_gives_no_rules),
	  cmocka_unit_test(an_entry_that_names_a_huge_register_is_not_used),
	  cmocka_unit_test(the_kernels_chain_goes_on_only_where_it_is_ours),
	  cmocka_unit_test(a_loop_of_frame_pointers_ends),
	  cmocka_unit_test(the_expression_of_a_plt),
	  cmocka_unit_test(garbage_ends_the_walk_and_nothing_else))
