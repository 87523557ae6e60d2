#include "output/annotate_report.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/report.h"

static void set(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value);
}

static json_t *weight_json(const struct heat *heat, struct weight weight)
{
	return alloc_check(json_pack(
		"{so sI sI}", "overhead", format_number(heat_share(heat, weight)), "samples",
		(json_int_t)weight.samples, "period", (json_int_t)weight.period));
}

static json_t *cost_json(const struct heat *heat, struct cost cost)
{
	json_t *object = weight_json(heat, cost.self);

	set(object, "total", format_number(heat_share(heat, cost.total)));
	return object;
}

/* A kernel address does not fit in the double that most readers of JSON would make of it. */
static json_t *address_json(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

static void set_position(json_t *object, const struct annotation *annotation,
			 struct source_position position)
{
	if (!position.line)
		return;
	set(object, "file", json_string(annotation->debug->sources.items[position.file].path));
	set(object, "line", json_integer(position.line));
}

static json_t *chain_json(const struct annotation *annotation, uint32_t call)
{
	const struct inlined_call *calls = annotation->debug->table.calls.items;
	json_t *chain = json_array();

	for (; call != NO_INLINE; call = calls[call].parent) {
		json_t *object = json_pack("{ss}", "function", calls[call].name);

		set_position(object, annotation, calls[call].site);
		json_array_append_new(chain, object);
	}
	return chain;
}

static json_t *offset_json(const struct annotation *annotation, const struct heat *heat,
			   uint64_t offset, struct weight weight)
{
	json_t *object = weight_json(heat, weight);

	set(object, "offset", json_integer((json_int_t)offset));
	set(object, "address", address_json(annotation->subject.start + offset));
	return object;
}

static json_t *instructions_json(const struct annotated *annotated, const struct heat *heat)
{
	const struct annotation *annotation = annotated->annotation;
	const struct listing *listing = &annotation->listing;
	AUTO_LINE struct line line = { 0 };
	json_t *array = json_array();

	if (annotation->code_problem)
		vec_foreach(hot, &heat->offsets)
			json_array_append_new(
				array, offset_json(annotation, heat, hot->offset, hot->weight));
	for (size_t i = 0; i < listing->instructions.count; i++) {
		json_t *object =
			offset_json(annotation, heat, listing->instructions.items[i].offset,
				    heat->instructions[i]);

		line_clear(&line);
		annotated_format_instruction(annotated, i, &line);
		set(object, "text", json_string(line_text(&line)));
		if (heat == annotation->heats.items && annotation_is_suspect(annotation, i))
			set(object, "likely_cause", json_true());
		if (annotation->line_of)
			set_position(object, annotation, annotation->debug->table.positions[i]);
		if (annotation->line_of && annotation->debug->table.call_of[i] != NO_INLINE)
			set(object, "inlined",
			    chain_json(annotation, annotation->debug->table.call_of[i]));
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *loops_json(const struct listing *listing, const struct heat *heat)
{
	json_t *array = json_array();

	vec_foreach(loop, &listing->loops) {
		json_t *object = weight_json(heat, heat_of_loop(heat, loop));

		set(object, "first", json_integer(listing->instructions.items[loop->first].offset));
		set(object, "last", json_integer(listing->instructions.items[loop->last].offset));
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *lines_json(const struct annotation *annotation, const struct heat *heat)
{
	json_t *array = json_array();

	for (size_t i = 0; i < annotation->lines.count; i++) {
		struct source_position position = annotation->lines.items[i].position;
		AUTO_FREE char *text = source_file_line(
			&annotation->debug->sources.items[position.file], position.line);
		json_t *object = cost_json(heat, heat->lines[i]);

		set_position(object, annotation, position);
		if (text)
			set(object, "text", json_string(text));
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *inlines_json(const struct annotation *annotation, const struct heat *heat)
{
	json_t *array = json_array();

	for (size_t i = 0; i < annotation->inlines.count; i++) {
		json_t *object = cost_json(heat, heat->inlines[i]);

		set(object, "function", json_string(annotation->inlines.items[i].name));
		json_array_append_new(array, object);
	}
	return array;
}

static void print_json(const struct session *session, const struct annotated *annotated,
		       const struct heat *heat, const string_vec *notes, FILE *out)
{
	const struct annotation *annotation = annotated->annotation;
	json_t *object = report_summary(session, &heat->tally);

	format_add_notes(object, notes);
	set(object, "object", json_string(annotation->subject.object->name));
	set(object, "symbol", json_string(annotation->subject.name));
	set(object, "address", address_json(annotation->subject.start));
	set(object, "precise", json_boolean(heat->precise));
	set(object, "instructions", instructions_json(annotated, heat));
	set(object, "loops", loops_json(&annotation->listing, heat));
	set(object, "lines", lines_json(annotation, heat));
	set(object, "inlined", inlines_json(annotation, heat));
	format_print_json(object, out);
}

static void print_text(const struct session *session, const struct annotated *annotated,
		       const string_vec *notes, FILE *out)
{
	const struct annotation *annotation = annotated->annotation;
	AUTO_LINE struct line line = { 0 };

	fprintf(out, "# %s in %s, at %#" PRIx64 "\n", annotation->subject.name,
		annotation->subject.object->name, annotation->subject.start);
	report_print_summary(session, &annotation->heats.items[0].tally, out);
	format_print_notes(notes, out);
	annotated_format_titles(annotated, &line);
	line_print(&line, out);
	for (size_t i = 0; i < annotated->rows.count; i++) {
		line_clear(&line);
		annotated_format_row(annotated, i, &line);
		line_print(&line, out);
	}
}

void annotate_report_print(const struct session *session, const struct annotation *annotation,
			   FILE *out)
{
	const struct style *style = session->style;
	struct annotated annotated = { .annotation = annotation,
				       .syntax = style->syntax,
				       .marked = NO_INSTRUCTION };
	string_vec notes = { 0 };

	annotated_lay_out(&annotated, style->annotate_mode);
	annotated_notes(&annotated, style->annotate_mode, &notes);
	if (style->format == FORMAT_JSON) {
		vec_foreach(heat, &annotation->heats)
			print_json(session, &annotated, heat, &notes, out);
	} else {
		print_text(session, &annotated, &notes, out);
	}
	string_vec_deinit(&notes);
	annotated_deinit(&annotated);
}
