/* Which rows an annotation has in each mode, and what falls on them. */
#include "output/annotated.h"

#include "base/text.h"

/* In the source mode, up to this many lines without code are shown between two with. */
#define QUIET_LINES 4
/* Below this share, a skid is not worth a mark. */
#define SUSPECT_SHARE 10.0

const char *annotate_mode_name(enum annotate_mode mode)
{
	static const char *const names[] = { "mixed", "source", "inlined", "assembly" };

	return names[mode];
}

static void add(struct annotated *annotated, enum row_kind kind, size_t index, size_t instruction)
{
	vec_push(&annotated->rows, { kind, (uint32_t)index, 0, instruction });
}

static bool has_text(const struct annotation *annotation, size_t line)
{
	return annotation->debug->sources.items[annotation->lines.items[line].position.file].text;
}

static void lay_out_instructions(struct annotated *annotated)
{
	const struct annotation *annotation = annotated->annotation;
	const struct listing *listing = &annotation->listing;
	uint32_t line = NO_LINE, call = NO_INLINE;
	size_t loop = 0;

	for (size_t i = 0; i < listing->instructions.count; i++) {
		if (loop < listing->loops.count && listing->loops.items[loop].first == i)
			add(annotated, ROW_LOOP, loop++, i);
		if (annotated->mode == ANNOTATE_MIXED && annotation->line_of &&
		    annotation->line_of[i] != NO_LINE) {
			bool new_call = call != annotation->debug->table.call_of[i];
			bool new_line = new_call || line != annotation->line_of[i];

			call = annotation->debug->table.call_of[i];
			line = annotation->line_of[i];
			if (new_call && call != NO_INLINE)
				add(annotated, ROW_CHAIN, call, i);
			/* Without its text, an inlined line's place ends the chain. */
			if (new_line &&
			    (call == NO_INLINE || !new_call || has_text(annotation, line)))
				add(annotated, ROW_SOURCE_ABOVE, line, i);
		}
		add(annotated, ROW_INSTRUCTION, i, i);
	}
}

/* Of a file that is missing, only the lines with samples are worth a row. */
static void lay_out_source(struct annotated *annotated)
{
	const struct annotation *annotation = annotated->annotation;
	struct source_position last = { 0 };

	for (size_t i = 0; i < annotation->lines.count; i++) {
		struct source_position next = annotation->lines.items[i].position;
		bool whole = has_text(annotation, i);

		if (!whole && !annotation->heats.items[0].lines[i].total.samples)
			continue;
		if (!last.line || next.file != last.file)
			add(annotated, ROW_FILE, next.file, NO_INSTRUCTION);
		else if (whole && next.line - last.line > QUIET_LINES + 1)
			add(annotated, ROW_GAP, 0, NO_INSTRUCTION);
		else
			while (whole && ++last.line < next.line)
				vec_push(&annotated->rows,
					 { ROW_QUIET_LINE, next.file, last.line, NO_INSTRUCTION });
		add(annotated, ROW_LINE, i, annotation->lines.items[i].first_instruction);
		last = next;
	}
}

static int compare_inlines(const void *left, const void *right, void *heat)
{
	const struct annotated_row *a = left, *b = right;
	const struct cost *costs = ((const struct heat *)heat)->inlines;

	if (costs[a->index].self.period != costs[b->index].self.period)
		return COMPARE(costs[b->index].self.period, costs[a->index].self.period);
	if (costs[a->index].total.period != costs[b->index].total.period)
		return COMPARE(costs[b->index].total.period, costs[a->index].total.period);
	return COMPARE(a->index, b->index);
}

static void lay_out_inlines(struct annotated *annotated)
{
	const struct annotation *annotation = annotated->annotation;

	for (size_t i = 0; i < annotation->inlines.count; i++)
		add(annotated, ROW_INLINE, i, annotation->inlines.items[i].first_instruction);
	qsort_r(annotated->rows.items, annotated->rows.count, sizeof(struct annotated_row),
		compare_inlines, &annotation->heats.items[0]);
}

void annotated_lay_out(struct annotated *annotated, enum annotate_mode mode)
{
	const struct annotation *annotation = annotated->annotation;

	annotated->rows.count = 0;
	annotated->mode = annotation->line_of ? mode : ANNOTATE_PLAIN;
	if (annotation->code_problem) {
		vec_foreach(hot, &annotation->heats.items[0].offsets)
			add(annotated, ROW_OFFSET, hot->offset, NO_INSTRUCTION);
	} else if (annotated->mode == ANNOTATE_SOURCE) {
		lay_out_source(annotated);
	} else if (annotated->mode == ANNOTATE_INLINED) {
		lay_out_inlines(annotated);
	} else {
		lay_out_instructions(annotated);
	}
}

bool annotated_moves(const struct annotated *annotated)
{
	const struct annotation *annotation = annotated->annotation;

	if (annotated->mode == ANNOTATE_SOURCE)
		vec_foreach(file, &annotation->debug->sources)
			if (!file->text)
				return true;
	return annotation->code_problem || annotated->mode == ANNOTATE_INLINED;
}

void annotated_deinit(struct annotated *annotated)
{
	vec_deinit(&annotated->rows);
}

struct weight annotated_weight(const struct annotated *annotated, size_t index,
			       const struct heat *heat)
{
	const struct annotated_row *row = &annotated->rows.items[index];
	size_t at;

	switch (row->kind) {
	case ROW_INSTRUCTION:
		return heat->instructions[row->index];
	case ROW_LINE:
		return heat->lines[row->index].self;
	case ROW_INLINE:
		return heat->inlines[row->index].self;
	case ROW_OFFSET:
		at = vec_bisect(hot, &heat->offsets, hot->offset < row->index);
		if (at < heat->offsets.count && heat->offsets.items[at].offset == row->index)
			return heat->offsets.items[at].weight;
		return (struct weight){ 0 };
	default:
		return (struct weight){ 0 };
	}
}

double heat_share(const struct heat *heat, struct weight weight)
{
	return heat->placed.period ? 100.0 * (double)weight.period / (double)heat->placed.period
				   : 0;
}

struct weight heat_of_loop(const struct heat *heat, const struct loop *loop)
{
	struct weight before = heat->before[loop->first], after = heat->before[loop->last + 1];

	return (struct weight){ after.period - before.period, after.samples - before.samples };
}

bool annotation_is_suspect(const struct annotation *annotation, size_t index)
{
	const struct heat *heat = &annotation->heats.items[0];
	const struct instruction *instructions = annotation->listing.instructions.items;

	/* On some CPUs, an instruction that is slow enough gets its own samples. */
	return !heat->precise && index + 1 < annotation->listing.instructions.count &&
	       !instructions[index + 1].slow &&
	       listing_predecessor(&annotation->listing, index + 1) == index &&
	       heat_share(heat, heat->instructions[index + 1]) >= SUSPECT_SHARE &&
	       heat->instructions[index + 1].period > heat->instructions[index].period;
}

static void note_sources(const struct annotation *annotation, string_vec *notes)
{
	const struct source_file *missing = NULL, *newer = NULL;
	size_t missing_count = 0;

	vec_foreach(file, &annotation->debug->sources) {
		missing_count += !file->text;
		if (!file->text && !missing)
			missing = file;
		if (!newer && annotation_source_is_newer(annotation, file))
			newer = file;
	}
	if (newer)
		vec_push(notes,
			 xasprintf("%s is newer than the program, so its lines may have moved",
				   text_base_name(newer->path)));
	if (missing)
		vec_push(notes, xasprintf("No source%s (see --source-dir): %s %s",
					  missing_count > 1 ? " for some files" : "", missing->path,
					  missing->problem));
}

void annotated_notes(const struct annotated *annotated, enum annotate_mode wanted,
		     string_vec *notes)
{
	const struct annotation *annotation = annotated->annotation;
	const struct heat *heat = &annotation->heats.items[0];

	if (annotation->code_problem)
		vec_push(notes, xasprintf("No code: %s", annotation->code_problem));
	else if (wanted != ANNOTATE_PLAIN && annotation->debug && annotation->debug->problem)
		vec_push(notes, xasprintf("No source lines: %s", annotation->debug->problem));
	else if (annotation->debug &&
		 (annotated->mode == ANNOTATE_MIXED || annotated->mode == ANNOTATE_SOURCE))
		note_sources(annotation, notes);
	if (!heat->precise && !annotation->code_problem)
		vec_push(notes, xasprintf("%s" NOTE_OF_SKID,
					  annotation->profile->events.items[heat->tally.query.event]
						  .event.name));
	if (heat->placed.samples < heat->all.samples)
		vec_push(notes, xstrdup("The oldest samples are no longer known by instruction"));
}
