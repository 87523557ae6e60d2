/* The text of an annotation's rows. */
#include "output/annotated.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/shorten.h"

#define SHARE_WIDTH 7
#define MNEMONIC_WIDTH 7
#define CHAIN_NAME_WIDTH 40
#define ROOMY_WIDTH 160

static const char *event_name(const struct annotation *annotation, const struct heat *heat)
{
	return annotation->profile->events.items[heat->tally.query.event].event.name;
}

/* A lone column needs no name. */
static int column_width(const struct annotation *annotation, const struct heat *heat)
{
	int width = annotation->heats.count > 1 ? text_width(event_name(annotation, heat)) : 0;

	return CLAMP(width, SHARE_WIDTH, 16) + 1;
}

static int offset_width(const struct annotation *annotation)
{
	int digits = 4;

	while (digits < 8 && annotation->subject.size >> 4 * digits)
		digits++;
	return digits + 2;
}

static bool shows_instructions(const struct annotated *annotated)
{
	return annotated->mode == ANNOTATE_MIXED || annotated->mode == ANNOTATE_PLAIN;
}

void annotated_format_titles(const struct annotated *annotated, struct line *line)
{
	const struct annotation *annotation = annotated->annotation;

	vec_foreach(heat, &annotation->heats)
		line_put_cell(line, ROLE_HEADING,
			      annotation->heats.count > 1     ? event_name(annotation, heat)
			      : shows_instructions(annotated) ? "Share"
							      : "Self",
			      -column_width(annotation, heat));
	if (annotated->mode == ANNOTATE_SOURCE) {
		line_put(line, ROLE_HEADING, "   Total   Line  Source");
	} else if (annotated->mode == ANNOTATE_INLINED) {
		line_put(line, ROLE_HEADING, "   Total  Inlined function");
	} else {
		line_put_cell(line, ROLE_HEADING, "Offset", -offset_width(annotation) - 1);
		if (!annotation->code_problem)
			line_add(line, ROLE_HEADING, "%*sInstruction",
				 (int)annotation->listing.lanes + 4, "");
	}
}

static void put_shares(const struct annotated *annotated, size_t index, struct line *line)
{
	const struct annotation *annotation = annotated->annotation;

	vec_foreach(heat, &annotation->heats) {
		struct weight weight = annotated_weight(annotated, index, heat);

		line_put_cell(line, ROLE_PLAIN, "",
			      column_width(annotation, heat) - (weight.samples ? SHARE_WIDTH : 0));
		if (weight.samples)
			line_put_share(line, heat_share(heat, weight));
	}
}

/* One more lane, the outermost, for the marked jump if it was too long to get one. */
static struct margin margin_at(const struct annotated *annotated, size_t index)
{
	const struct listing *listing = &annotated->annotation->listing;
	struct margin margin = listing->margins[index];
	size_t from = annotated->marked;
	size_t to = from == NO_INSTRUCTION ? from : listing_jump_target(listing, from);
	uint8_t lane = (uint8_t)(1u << listing->lanes);

	if (to == NO_INSTRUCTION || listing->margins[from].touches & listing->margins[to].touches)
		return margin;
	if (index >= MIN(from, to) && index < MAX(from, to))
		margin.below |= lane;
	if (index == from || index == to)
		margin.touches |= lane;
	return margin;
}

/* The lanes of the marked jump, at an instruction or in the space above it. */
static unsigned marked_lanes(const struct annotated *annotated, size_t index, bool above)
{
	size_t from = annotated->marked;
	size_t to = from == NO_INSTRUCTION
			    ? from
			    : listing_jump_target(&annotated->annotation->listing, from);

	if (to == NO_INSTRUCTION || index < MIN(from, to) + above || index > MAX(from, to))
		return 0;
	return margin_at(annotated, from).touches & margin_at(annotated, to).touches;
}

static const char *arrow_tip(const struct listing *listing, size_t index, bool connected)
{
	const struct instruction *instruction = &listing->instructions.items[index];
	size_t target = listing_jump_target(listing, index);

	if (listing->margins[index].is_target)
		return "►";
	if (connected)
		return "─";
	if (target != NO_INSTRUCTION)
		return target > index ? "↓" : "↑";
	return instruction->flow == FLOW_CALL || instruction->direct ? "→" : " ";
}

static void put_margin(const struct annotated *annotated, size_t index, bool above,
		       struct line *line)
{
	const struct listing *listing = &annotated->annotation->listing;
	struct margin here = above ? (struct margin){ 0 } : margin_at(annotated, index);
	unsigned from_above = index ? margin_at(annotated, index - 1).below : 0;
	unsigned marked = marked_lanes(annotated, index, above);
	bool connected = false, bright = false;

	line_put(line, ROLE_PLAIN, " ");
	for (unsigned lane = 1u << listing->lanes; lane; lane >>= 1) {
		bool up = from_above & lane, down = here.below & lane;
		const char *glyph = up ? connected ? "┼" : "│" : connected ? "─" : " ";

		if (here.touches & lane) {
			glyph = up ? down ? "├" : "└" : "┌";
			connected = true;
			bright |= marked & lane;
		}
		line_put(line, bright || marked & lane ? ROLE_ACCENT : ROLE_ARROW, glyph);
	}
	line_put(line, bright ? ROLE_ACCENT : ROLE_ARROW,
		 above ? " " : arrow_tip(listing, index, connected));
	line_put(line, ROLE_PLAIN, " ");
}

static char *fit_name(const struct annotated *annotated, const struct line *line, const char *name,
		      int spare)
{
	int room = annotated->width - text_width(line_text(line)) - spare;

	return annotated->width ? name_shorten(name, room, true) : xstrdup(name);
}

void annotated_format_instruction(const struct annotated *annotated, size_t index,
				  struct line *line)
{
	const struct annotation *annotation = annotated->annotation;
	const struct instruction *instruction = &annotation->listing.instructions.items[index];
	bool local = listing_jump_target(&annotation->listing, index) != NO_INSTRUCTION;
	AUTO_FREE char *name = instruction->target && !local
				       ? annotation_name_address(annotation, instruction->target)
				       : NULL;
	char text[INSTRUCTION_TEXT_SIZE], *operands = text;

	listing_format(&annotation->listing, index, annotated->syntax, text);

	const char *mnemonic = strsep(&operands, "\t");

	line_add(line,
		 instruction->invalid ? ROLE_WARNING
		 : instruction->flow  ? ROLE_STRONG
				      : ROLE_PLAIN,
		 "%-*s", operands || instruction->direct ? MNEMONIC_WIDTH : 0, mnemonic);
	if (operands)
		line_add(line, ROLE_PLAIN, " %s", operands);
	if (name)
		REPLACE(name, fit_name(annotated, line, name, 4));
	if (local)
		line_add(line, ROLE_ACCENT, " %" PRIx64,
			 instruction->target - annotation->listing.start);
	else if (name)
		line_add(line, ROLE_ACCENT, instruction->direct ? " %s" : "  # %s", name);
	else if (instruction->target)
		line_add(line, ROLE_DIM, instruction->direct ? " %#" PRIx64 : "  # %#" PRIx64,
			 instruction->target);
}

static void put_suspect(struct line *line)
{
	line_put(line, ROLE_ARROW, "  ◄");
	line_put(line, ROLE_WARNING, " likely cause");
}

static void put_position(const struct annotation *annotation, struct source_position position,
			 struct line *line)
{
	if (position.line)
		line_add(line, ROLE_DIM, "%s:%u",
			 text_base_name(annotation->debug->sources.items[position.file].path),
			 position.line);
}

/* The user's own line, then the calls inwards. Where room is short, those in between give way. */
static void put_chain(const struct annotated *annotated, const struct annotated_row *row,
		      struct line *line)
{
	const struct annotation *annotation = annotated->annotation;
	const struct inlined_call *calls = annotation->debug->table.calls.items;
	struct source_position own = annotation->debug->table.positions[row->instruction];
	AUTO_LINE struct line tail = { 0 };
	string_vec names = { 0 }; /* innermost first */
	bool roomy = !annotated->width || annotated->width >= ROOMY_WIDTH;
	uint32_t outermost = row->index;

	for (uint32_t call = row->index; !names.count || call != NO_INLINE;
	     call = calls[call].parent) {
		vec_push(&names, roomy ? name_shorten(calls[call].name, CHAIN_NAME_WIDTH, true)
				       : name_unqualified(calls[call].name));
		outermost = call;
	}
	put_position(annotation, calls[outermost].site, line);
	line_put(line, ROLE_DIM, " inlines ");
	if (!annotation->debug->sources.items[own.file].text) {
		line_put(&tail, ROLE_DIM, " at ");
		put_position(annotation, own, &tail);
	}

	int room = annotated->width - text_width(line_text(line)) - text_width(line_text(&tail));
	size_t shown = 0; /* of the inner ones */

	for (room -= text_width(vec_last(&names)) + 4; shown + 1 < names.count; shown++)
		if ((room -= text_width(names.items[shown]) + 3) < 0 && shown && annotated->width)
			break;
	line_put(line, ROLE_JIT, vec_last(&names));
	line_put(line, ROLE_ARROW, shown + 1 < names.count ? " › …" : "");
	while (shown--) {
		line_put(line, ROLE_ARROW, " › ");
		line_put(line, ROLE_JIT, names.items[shown]);
	}
	line_append(line, &tail);
	string_vec_deinit(&names);
}

static void put_source_above(const struct annotation *annotation, uint32_t index, struct line *line)
{
	struct source_position position = annotation->lines.items[index].position;
	AUTO_FREE char *text =
		source_file_line(&annotation->debug->sources.items[position.file], position.line);

	put_position(annotation, position, line);
	if (text)
		line_add(line, ROLE_SOURCE, "  %s", text_trim(text));
}

static void put_listing_row(const struct annotated *annotated, const struct annotated_row *row,
			    struct line *line)
{
	const struct annotation *annotation = annotated->annotation;
	const struct listing *listing = &annotation->listing;
	const struct heat *heat = &annotation->heats.items[0];
	int width = offset_width(annotation) + 1;

	if (row->kind == ROW_INSTRUCTION)
		line_add(line, listing->margins[row->index].is_target ? ROLE_ACCENT : ROLE_DIM,
			 "%*x", width, listing->instructions.items[row->index].offset);
	else
		line_put_cell(line, ROLE_PLAIN, "", width);
	put_margin(annotated, row->instruction, row->kind != ROW_INSTRUCTION, line);
	if (row->kind == ROW_INSTRUCTION) {
		annotated_format_instruction(annotated, row->index, line);
		if (annotation_is_suspect(annotation, row->index))
			put_suspect(line);
	} else if (row->kind == ROW_LOOP) {
		const struct loop *loop = &listing->loops.items[row->index];
		double share = heat_share(heat, heat_of_loop(heat, loop));

		line_add(line, share > 0 ? ROLE_WARNING : ROLE_DIM, "loop to %x: %.1f%%",
			 listing->instructions.items[loop->last].offset, share);
	} else if (row->kind == ROW_CHAIN) {
		put_chain(annotated, row, line);
	} else {
		put_source_above(annotation, row->index, line);
	}
}

static void put_total(const struct heat *heat, struct cost cost, struct line *line)
{
	if (cost.total.samples)
		line_add(line, cost.total.samples > cost.self.samples ? ROLE_ACCENT : ROLE_DIM,
			 " %6.1f%%", heat_share(heat, cost.total));
	else
		line_put_cell(line, ROLE_PLAIN, "", SHARE_WIDTH + 1);
}

/* Whether the line has a suspect whose samples went to another line. */
static bool is_suspect_line(const struct annotation *annotation, uint32_t line)
{
	vec_foreach(hot, &annotation->heats.items[0].offsets) {
		size_t index = listing_find(&annotation->listing, hot->offset);

		if (index && index != NO_INSTRUCTION && annotation->line_of[index - 1] == line &&
		    annotation->line_of[index] != line &&
		    annotation_is_suspect(annotation, index - 1))
			return true;
	}
	return false;
}

static void put_source_line(const struct annotation *annotation, const struct annotated_row *row,
			    struct line *line)
{
	const struct heat *heat = &annotation->heats.items[0];
	bool quiet = row->kind == ROW_QUIET_LINE;
	struct source_position position =
		quiet ? (struct source_position){ row->index, row->number }
		      : annotation->lines.items[row->index].position;
	AUTO_FREE char *text =
		source_file_line(&annotation->debug->sources.items[position.file], position.line);

	put_total(heat, quiet ? (struct cost){ 0 } : heat->lines[row->index], line);
	line_add(line, ROLE_DIM, " %6u  ", position.line);
	line_put(line, quiet ? ROLE_DIM : ROLE_PLAIN, text ? text : "");
	if (!quiet && is_suspect_line(annotation, row->index))
		put_suspect(line);
}

static void put_file(const struct annotation *annotation, const struct source_file *file,
		     struct line *line)
{
	line_add(line, ROLE_STRONG, "%*s%s", SHARE_WIDTH + 3, "", file->path);
	if (annotation_source_is_newer(annotation, file))
		line_put(line, ROLE_WARNING, " (newer than the program)");
	else if (!file->text)
		line_put(line, ROLE_DIM, " (not available)");
}

static void put_inline(const struct annotated *annotated, uint32_t index, struct line *line)
{
	const struct annotation *annotation = annotated->annotation;
	const struct heat *heat = &annotation->heats.items[0];
	const char *remark = index ? "" : " (its own code)";

	put_total(heat, heat->inlines[index], line);

	AUTO_FREE char *name = fit_name(annotated, line, annotation->inlines.items[index].name,
					2 + (int)strlen(remark));

	line_add(line, index ? ROLE_PLAIN : ROLE_STRONG, "  %s%s", name, remark);
}

void annotated_format_row(const struct annotated *annotated, size_t index, struct line *line)
{
	const struct annotation *annotation = annotated->annotation;
	const struct annotated_row *row = &annotated->rows.items[index];

	put_shares(annotated, index, line);
	switch (row->kind) {
	case ROW_FILE:
		put_file(annotation, &annotation->debug->sources.items[row->index], line);
		break;
	case ROW_LINE:
	case ROW_QUIET_LINE:
		put_source_line(annotation, row, line);
		break;
	case ROW_GAP:
		line_add(line, ROLE_ARROW, "%*s⋮", SHARE_WIDTH + 7, "");
		break;
	case ROW_INLINE:
		put_inline(annotated, row->index, line);
		break;
	case ROW_OFFSET:
		line_add(line, ROLE_PLAIN, "%*x", offset_width(annotation) + 1, row->index);
		line_add(line, ROLE_DIM, "  at %#" PRIx64, annotation->subject.start + row->index);
		break;
	default:
		put_listing_row(annotated, row, line);
		break;
	}
}
