#include "code/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"

/* A short name can expand exponentially, so output is cut off, and the demangler with it. */
#define OUTPUT_LIMIT 4096

struct output {
	char text[OUTPUT_LIMIT + sizeof("...")];
	size_t length;
	jmp_buf overflow;
};

static void collect(const char *piece, size_t length, void *argument)
{
	struct output *output = argument;
	size_t taken = MIN(length, OUTPUT_LIMIT - output->length);

	memcpy(output->text + output->length, piece, taken);
	output->length += taken;
	if (taken == length)
		return;
	memcpy(output->text + output->length, "...", 3);
	output->length += 3;
	longjmp(output->overflow, 1);
}

static bool run_demanglers(const char *name, int options, struct output *output)
{
	if (setjmp(output->overflow))
		return true;
	/* Legacy Rust names are also valid C++ names, so Rust goes first. */
	if (rust_demangle_callback(name, options, collect, output))
		return true;
	output->length = 0;
	return cplus_demangle_v3_callback(name, options, collect, output);
}

char *demangle(const char *name, bool full)
{
	const char *suffix = strchrnul(name, '@');
	AUTO_FREE char *bare = xstrndup(name, (size_t)(suffix - name));
	AUTO_FREE struct output *output = NEW(struct output);

	if (name[0] != '_' ||
	    !run_demanglers(bare, DMGL_ANSI | (full ? DMGL_PARAMS | DMGL_RET_DROP : 0), output))
		return text_clean(name);

	AUTO_FREE char *text = xasprintf("%.*s%s", (int)output->length, output->text, suffix);

	return text_clean(text);
}
