#include "event/formula.h"

#include <math.h>

#include "event/models.h"

#define DEEPEST_STACK 32

struct compiler {
	formula *steps;
	event_vec *events;
	const struct pmu *core;
	const struct model *model;
	const struct event_judge *judge;
};

static bool compile_name(struct compiler *compiler, const char *name);

/* CPU time is of all kinds of core together, so one kind's counts cannot be divided by it. */
static bool holds_for_each_core(const struct event *event)
{
	return event_is_tool(event) && event->attr.config == TOOL_DURATION;
}

static bool push_event(struct compiler *compiler, const char *name, const char *text)
{
	const struct pmu *core = compiler->core;
	event_vec *events = compiler->events;
	struct event event;
	size_t index = 0;

	if (!event_parse_known(strchr(text, '/') ? NULL : core, text, &event) &&
	    !(core && event_parse_known(NULL, text, &event) && holds_for_each_core(&event)))
		return false;
	/* On a hybrid CPU, each kind of core has an event of this name. */
	if (event.parts[0].pmu == core && core && pmus_core()->count > 1)
		snprintf(event.name, sizeof(event.name), "%s/%s/", core->name, name);
	else if (!strchr(text, '/'))
		snprintf(event.name, sizeof(event.name), "%s", name);
	memcpy(event.typed, event.name, sizeof(event.name));
	event.for_metric = true;
	if (!compiler->judge->accepts(compiler->judge, &event))
		return false;
	while (index < events->count && !(event_counts_alike(&events->items[index], &event) &&
					  event_has_same_modes(&events->items[index], &event)))
		index++;
	if (index == events->count)
		vec_push(events, event);
	vec_push(compiler->steps, { '@', 0, index });
	return true;
}

static char peek(const char **text)
{
	*text += strspn(*text, " ");
	return **text;
}

/* NOLINTBEGIN(misc-no-recursion): only as deep as our own tables */
static bool compile_level(struct compiler *compiler, const char **text, const char *operations);

static bool compile_operand(struct compiler *compiler, const char **text)
{
	if (peek(text) == '(') {
		++*text;
		return compile_level(compiler, text, "+-") && *(*text)++ == ')';
	}

	AUTO_FREE char *word = xstrndup(*text, strcspn(*text, " )"));
	char *end;
	double number = strtod(word, &end);

	*text += strlen(word);
	if (*end || *word > '9')
		return compile_name(compiler, word);
	vec_push(compiler->steps, { '#', number, 0 });
	return true;
}

static bool compile_level(struct compiler *compiler, const char **text, const char *operations)
{
	for (char operation = 0;; operation = *(*text)++) {
		if (!(*operations == '+' ? compile_level(compiler, text, "*/")
					 : compile_operand(compiler, text)))
			return false;
		if (operation)
			vec_push(compiler->steps, { operation, 0, 0 });
		if (!peek(text) || !strchr(operations, **text))
			return true;
	}
}

static bool compile_definition(struct compiler *compiler, const struct definition *definition)
{
	size_t steps = compiler->steps->count, events = compiler->events->count;
	const char *text = definition->text;

	if (*text == '@' ? push_event(compiler, definition->name, text + 1)
			 : compile_level(compiler, &text, "+-") && !*text)
		return true;
	compiler->steps->count = steps;
	compiler->events->count = events;
	return false;
}

static bool compile_name(struct compiler *compiler, const char *name)
{
	bool defined = false;

	if (strcmp(name, "width") == 0) {
		unsigned width = model_width(compiler->core);

		vec_push(compiler->steps, { '#', width, 0 });
		return width;
	}
	for (const struct model *model = compiler->model; model; model = model->base) {
		if (defined && model != &model_common)
			continue;
		for (const struct definition *each = model->definitions; each->name; each++) {
			if (strcmp(each->name, name) != 0)
				continue;
			if (compile_definition(compiler, each))
				return true;
			defined = true;
		}
	}
	return !defined && !strchr(name, ' ') && push_event(compiler, name, name);
}
/* NOLINTEND(misc-no-recursion) */

bool formula_compile(formula *steps, const char *name, const struct pmu *core,
		     const struct event_judge *judge, event_vec *events)
{
	struct compiler compiler = { steps, events, core, core ? model_of(core) : &model_common,
				     judge };

	return compile_name(&compiler, name);
}

static double operate(char operation, double a, double b)
{
	switch (operation) {
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	default:
		return b == 0 ? NAN : a / b;
	}
}

double formula_evaluate(const formula *steps, const double *counts)
{
	double stack[DEEPEST_STACK] = { NAN };
	size_t depth = 0;

	vec_foreach(step, steps) {
		if (step->operation == '#' || step->operation == '@') {
			if (depth == DEEPEST_STACK)
				return NAN;
			stack[depth++] =
				step->operation == '#' ? step->number : counts[step->event];
		} else if (depth > 1) {
			depth--;
			stack[depth - 1] = operate(step->operation, stack[depth - 1], stack[depth]);
		}
	}
	return stack[0];
}
