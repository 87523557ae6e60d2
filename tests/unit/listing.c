#include "unit/unit.h"

#include <elf.h>

#include "code/listing.h"

#define START 0x401000

static struct listing make(unsigned machine, const void *bytes, size_t size, const uint32_t *known,
			   size_t known_count)
{
	struct listing listing;

	assert_null(listing_init(&listing, machine, START, xcopy(bytes, size), size, known,
				 known_count));
	return listing;
}

static void expect_text(const struct listing *listing, uint64_t offset, enum syntax syntax,
			const char *expected)
{
	size_t index = listing_find(listing, offset);
	char text[INSTRUCTION_TEXT_SIZE];

	assert_int_equal(listing->instructions.items[index].offset, offset);
	listing_format(listing, index, syntax, text);
	if (strchr(text, '\t'))
		*strchr(text, '\t') = ' ';
	assert_string_equal(text, expected);
}

TEST(x86_with_avx512_in_both_syntaxes)
{
	static const uint8_t code[] = { 0x62, 0xf3, 0x7d, 0x20, 0x3f, 0x07, 0x00, /* vpcmpeqb */
					0xc5, 0xfb, 0x93, 0xc0,			  /* kmovd */
					0x48, 0x8b, 0x05, 0x10, 0x00, 0x00, 0x00, /* mov */
					0xff, 0xe0 };				  /* jmp */
	struct listing listing = make(EM_X86_64, code, sizeof(code), NULL, 0);

	assert_int_equal(listing.instructions.count, 4);
	expect_text(&listing, 0, SYNTAX_INTEL, "vpcmpb k0, ymm16, [rdi], 0x0");
	expect_text(&listing, 7, SYNTAX_ATT, "kmovd %k0, %eax");
	expect_text(&listing, 11, SYNTAX_INTEL, "mov rax, [rip+0x10]");
	assert_int_equal(listing.instructions.items[2].target, START + 18 + 0x10);
	expect_text(&listing, 18, SYNTAX_ATT, "jmp *%rax");
	listing_deinit(&listing);

	listing = make(EM_386, "\x40\xc3", 2, NULL, 0);
	expect_text(&listing, 0, SYNTAX_ATT, "inc %eax");
	listing_deinit(&listing);
}

TEST(mnemonics_are_spelled_as_objdump_does)
{
	static const char *const cases[][2] = {
		{ "\x77\x10", "ja" },
		{ "\x0f\x95\xc3", "setne %bl" },
		{ "\x48\x99", "cqto" },
		{ "\x48\x63\x07", "movslq (%rdi), %rax" },
		{ "\x0f\xb6\x07", "movzbl (%rdi), %eax" },
		{ "\xc6\x07\x01", "movb $0x1, (%rdi)" },
		{ "\xc5\xfb\x10\x07", "vmovsd (%rdi), %xmm0" },
		{ "\xf0\x0f\xb1\x17", "lock cmpxchg %edx, (%rdi)" },
		{ "\x0f\x1f\x07", "nop" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct listing listing = make(EM_X86_64, cases[i][0], strlen(cases[i][0]), NULL, 0);

		expect_text(&listing, 0, SYNTAX_ATT, cases[i][1]);
		listing_deinit(&listing);
	}
}

TEST(an_undecodable_byte_does_not_derail_the_rest)
{
	struct listing listing = make(EM_X86_64, "\x90\x06\x48\xff\xcf\xc3", 6, NULL, 0);

	expect_text(&listing, 1, SYNTAX_ATT, ".byte 0x06");
	expect_text(&listing, 2, SYNTAX_ATT, "dec %rdi");
	expect_text(&listing, 5, SYNTAX_ATT, "ret");
	listing_deinit(&listing);

	/* Data that looks like the start of a long instruction, up to one that was sampled. */
	listing = make(EM_X86_64, "\x48\xb8\x01\x48\xff\xcf\x90\x90\x90\x90\xc3", 11,
		       (uint32_t[]){ 3 }, 1);
	expect_text(&listing, 3, SYNTAX_ATT, "dec %rdi");
	listing_deinit(&listing);
}

TEST(arm64_with_a_word_that_capstone_lacks)
{
	static const uint32_t code[] = { 0xb0000000, 0x91004000, 0xffffffff, 0xf1000421,
					 0x54ffffe1, 0x94000010, 0xd65f03c0 };
	struct listing listing = make(EM_AARCH64, code, sizeof(code), NULL, 0);

	assert_int_equal(listing.instructions.items[1].target, START + 0x1010);
	expect_text(&listing, 8, SYNTAX_ATT, ".inst 0xffffffff");
	expect_text(&listing, 12, SYNTAX_ATT, "subs x1, x1, #1");
	expect_text(&listing, 16, SYNTAX_ATT, "b.ne");
	assert_int_equal(listing_jump_target(&listing, 4), 3);
	assert_int_equal(listing.instructions.items[5].target, START + 20 + 64);
	assert_int_equal(listing.loops.count, 1);
	listing_deinit(&listing);
}

TEST(only_a_cycle_is_a_loop)
{
	static const uint8_t code[] = {
		0x74, 0x07, /* 0: jz 6 */
		0x90,	    /* 1: outer loop */
		0x90,	    /* 2: inner loop */
		0x75, 0xfd, /* 3: jnz 2 */
		0x75, 0xfa, /* 4: jnz 1 */
		0xc3,	    /* 5: ret */
		0xeb, 0xfd, /* 6: jmp 5, which is backwards but no loop */
	};
	struct listing listing = make(EM_X86_64, code, sizeof(code), NULL, 0);

	assert_int_equal(listing.loops.count, 2);
	assert_memory_equal(listing.loops.items, ((struct loop[]){ { 1, 4 }, { 2, 3 } }),
			    2 * sizeof(struct loop));
	assert_int_equal(listing.margins[2].touches, 1);
	assert_int_equal(listing.margins[1].touches, 2);
	assert_int_equal(listing_predecessor(&listing, 3), 2);
	assert_int_equal(listing_predecessor(&listing, 2), NO_INSTRUCTION);
	listing_deinit(&listing);
}

TEST(random_bytes_are_covered_once)
{
	uint8_t code[500];
	uint32_t known[10];

	for (uint64_t round = 0, seed = 6; round < 300; round++) {
		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = (uint8_t)random_below(&seed, 256);
		for (uint32_t i = 0; i < ARRAY_SIZE(known); i++)
			known[i] = i * 50 + (uint32_t)random_below(&seed, 50);

		struct listing listing = make(round % 2 ? EM_X86_64 : EM_AARCH64, code,
					      sizeof(code), known, ARRAY_SIZE(known));
		char text[INSTRUCTION_TEXT_SIZE];
		size_t at = 0;

		for (size_t i = 0; i < listing.instructions.count; i++) {
			assert_int_equal(listing.instructions.items[i].offset, at);
			at += listing.instructions.items[i].length;
			listing_format(&listing, i, SYNTAX_ATT, text);
			assert_true(*text);
		}
		assert_int_equal(at, sizeof(code));
		listing_deinit(&listing);
	}
}

RUN_TESTS(cmocka_unit_test(x86_with_avx512_in_both_syntaxes),
	  cmocka_unit_test(mnemonics_are_spelled_as_objdump_does),
	  cmocka_unit_test(an_undecodable_byte_does_not_derail_the_rest),
	  cmocka_unit_test(arm64_with_a_word_that_capstone_lacks),
	  cmocka_unit_test(only_a_cycle_is_a_loop), cmocka_unit_test(random_bytes_are_covered_once))
