/* A little of everything that an ELF file can have, for the fuzzers. It needs no C library. */
int elsewhere(int value);
int with_inlines(int value);
int only_jumps(int value);

int variable = 1;

static inline int inner(int value)
{
	return elsewhere(value) + variable;
}

static inline int outer(int value)
{
	for (int i = 0; i < value; i++)
		value += inner(i);
	return value;
}

static int (*resolve(void))(int)
{
	return with_inlines;
}

__attribute__((ifunc("resolve"), visibility("hidden"))) int chosen(int value);

int with_inlines(int value)
{
	return outer(value) * chosen(value);
}

__attribute__((noinline)) static int unexported(int value)
{
	_Alignas(64) char aligned[64];
	char *room = __builtin_alloca((unsigned)value);

	__asm__ volatile("" : : "r"(aligned), "r"(room) : "memory");
	return elsewhere(value) + 1;
}

int only_jumps(int value)
{
	return unexported(value);
}

/* A signal's frame without a size, whose address is *(r7 + 8) and whose r6 is at r7 + 16. */
__asm__(".text\n"
	"handler: .cfi_startproc\n"
	".cfi_signal_frame\n"
	".cfi_escape 0x0f, 3, 0x77, 8, 0x06\n"
	".cfi_remember_state\n"
	".cfi_escape 0x10, 6, 2, 0x77, 16\n"
	".fill 32\n"
	".cfi_restore_state\n"
	".fill 32\n"
	".cfi_endproc\n");

#ifdef LIKE_GO
/* Go's table, with one function. */
__asm__(".section .go.buildinfo, \"a\"\n"
	".byte 0\n"
	".section .gopclntab, \"aw\"\n"
	"0: .long 0xfffffff1, 0x08010000\n"
	".quad 1, 0, handler, 1f - 0b, 0, 0, 0, 2f - 0b\n"
	"1: .asciz \"main.hot\"\n"
	"2: .long 0, 3f - 2b, 16\n"
	"3: .long 0, 0\n"
	".text\n");
#endif
