/* The key x: what is on the screen, to a file whose name says the format. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "output/report.h"
#include "ui/app.h"

static const struct {
	const char *ending;
	enum format format;
} endings[] = {
	{ ".txt", FORMAT_TEXT },      { ".json", FORMAT_JSON }, { ".csv", FORMAT_CSV },
	{ ".folded", FORMAT_FOLDED }, { ".svg", FORMAT_SVG },	{ ".pprof", FORMAT_PPROF },
	{ ".pb.gz", FORMAT_PPROF },
};

static enum format format_for(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		size_t length = strlen(endings[i].ending);

		if (strlen(path) > length &&
		    strcasecmp(path + strlen(path) - length, endings[i].ending) == 0)
			return endings[i].format;
	}
	return FORMAT_SCREEN;
}

static struct error *print_view(struct app *app, enum format format, FILE *out)
{
	struct view *view = vec_last(&app->views);
	struct session session = *app->session;
	struct style style = *session.style;
	bool is_table = !format_is_of_stacks(format);

	style.format = format;
	style.inlined = app->inlined;
	style.syntax = app->syntax;
	style.call_graph.hidden |= !(view->ops->context & IN_GRAPHS);
	session.style = &style;
	session.baseline = view->ops->context & (IN_LIST | IN_FLAME) ? app->baseline : NULL;
	if (view->export && is_table)
		return view->export(view, &session, out);
	if (!is_table && !app_event(app)->stacks.mode)
		return error_create("that format needs stacks; press g, and try again");
	if (view->columns)
		style.columns = *view->columns;

	struct query query = app_query(app, columns_fields(&style.columns));

	if (view->columns && is_table)
		query = view->tally->query;
	if (view->tally && view->tally->query.graph.kind == GRAPH_AROUND)
		query.through = (struct identity){ FIELD(SYMBOL),
						   .values[FIELD_SYMBOL] =
							   view->tally->query.graph.function };

	uint64_t end = app->pinned	   ? app->pinned
		       : app->slices.count ? vec_last(&app->slices)->end
					   : 0;
	uint64_t start = monitor_status(session.monitor)->started;

	report_print(&session, &app->slices, &query, end - MIN(end, start), true, out);
	return NULL;
}

/* A file that is there already is never written over. */
static struct error *write_new(const char *path, const char *bytes, size_t size)
{
	FILE *file = fopen(path, "wxe");

	if (!file)
		return error_create(errno == EEXIST ? "%s is there already; give another name"
						    : "cannot write %s: %s",
				    path, strerror(errno));

	bool written = fwrite(bytes, 1, size, file) == size;

	if (fclose(file) == 0 && written)
		return NULL;

	struct error *error = error_create("cannot write %s: %s", path, strerror(errno));

	unlink(path);
	return error;
}

static void export_to(struct app *app, const char *typed)
{
	AUTO_FREE char *copy = xstrdup(typed);
	const char *name = text_trim(copy), *home = getenv("HOME");
	AUTO_FREE char *path = text_starts_with(name, "~/") && home
				       ? xasprintf("%s%s", home, name + 1)
				       : xstrdup(name);
	AUTO_FREE char *bytes = NULL;
	size_t size = 0;
	FILE *memory = alloc_check(open_memstream(&bytes, &size));
	AUTO_ERROR struct error *error =
		format_for(path)
			? print_view(app, format_for(path), memory)
			: error_create(
				  "end the name in .txt, .json, .csv, .folded, .svg or .pprof");

	fclose(memory);
	app_unlock(app);
	if (!error)
		error = write_new(path, bytes, size);
	app_lock(app);

	AUTO_FREE char *clean = text_clean(error ? error->message : path);

	if (error)
		app_warn(app, "Not exported: %s", clean);
	else
		line_add(app_message(app), ROLE_PLAIN, " Exported to %s", clean);
}

void export_ask(struct app *app)
{
	bool is_graph = app_context(app) & IN_GRAPHS;
	time_t now = time(NULL);
	char name[64];

	strftime(name, sizeof(name),
		 is_graph ? "symtop-%Y%m%d-%H%M%S.svg" : "symtop-%Y%m%d-%H%M%S.txt",
		 localtime(&now));
	app_prompt(app, "Export to (txt json csv folded svg pprof):", name);
	app->prompt.entered = export_to;
}
