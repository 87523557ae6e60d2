/*
 * Prints what symtop makes of every function in an ELF file, for comparison with binutils:
 *
 *	dump_code instructions FILE	address, next address, jump target or -, remarks
 *	dump_code lines FILE		address, its line, the line of each inlined call around it
 */
#include <inttypes.h>

#include "base/text.h"
#include "code/lines.h"
#include "code/listing.h"
#include "origin_for_path.h"

#define X87_WAIT 0x9b

static void print_instructions(const struct listing *listing)
{
	vec_foreach(instruction, &listing->instructions) {
		uint64_t address = listing->start + instruction->offset;

		printf("%" PRIx64 " %" PRIx64, address, address + instruction->length);
		printf(instruction->direct ? " %" PRIx64 : " -", instruction->target);
		printf("%s%s%s\n", instruction == &vec_last(&listing->instructions) ? " last" : "",
		       instruction->length == 1 && listing->bytes[instruction->offset] == X87_WAIT
			       ? " wait"
			       : "",
		       instruction->invalid ? " invalid" : "");
	}
}

static void print_position(const struct line_table *table, struct source_position position)
{
	if (position.line)
		printf(" %s:%u", text_base_name(table->files.items[position.file]), position.line);
	else
		printf(" ?");
}

static void print_lines(const struct listing *listing, struct lines *lines)
{
	VEC(uint64_t) addresses = { 0 };
	struct line_table table;

	vec_foreach(instruction, &listing->instructions)
		vec_push(&addresses, listing->start + instruction->offset);
	lines_look_up(lines, addresses.items, addresses.count, true, &table);
	for (size_t i = 0; i < addresses.count; i++) {
		printf("%" PRIx64, addresses.items[i]);
		print_position(&table, table.positions[i]);
		for (uint32_t call = table.call_of[i]; call != NO_INLINE;
		     call = table.calls.items[call].parent)
			print_position(&table, table.calls.items[call].site);
		putchar('\n');
	}
	line_table_deinit(&table);
	vec_deinit(&addresses);
}

static struct error *dump_function(const struct place *place, const struct contents *contents,
				   const struct symbol *symbol, struct lines *lines)
{
	AUTO_FREE uint8_t *bytes = xmalloc(symbol->size);
	struct listing listing;
	uint64_t offset = 0;

	segments_to_offset(&contents->segments, symbol->start, &offset);
	TRY(place_read_code(place, offset, bytes, symbol->size));

	struct error *error = listing_init(&listing, contents->machine, symbol->start, TAKE(bytes),
					   symbol->size, NULL, 0);

	if (lines)
		print_lines(&listing, lines);
	else
		print_instructions(&listing);
	listing_deinit(&listing);
	return error;
}

int main(int count, char **arguments)
{
	if (count != 3)
		return 2;

	struct place place = { .kind = OBJECT_FILE, .origin = origin_for_path(arguments[2]) };
	struct contents *contents = contents_load(place.origin, NULL);
	struct lines *lines = NULL;
	AUTO_ERROR struct error *error =
		strcmp(arguments[1], "lines") == 0 ? lines_open(&place, &lines) : NULL;

	vec_foreach(symbol, &contents->functions)
		if (!error)
			error = dump_function(&place, contents, symbol, lines);
	if (error)
		fprintf(stderr, "dump_code: %s\n", error->message);
	lines_close(lines);
	contents_destroy(contents);
	place_deinit(&place);
	return error != NULL;
}
