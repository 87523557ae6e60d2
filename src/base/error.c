#include "base/error.h"

static PRINTF_LIKE(2, 0) struct error *make(bool usage, const char *format, va_list arguments)
{
	struct error *error = NEW(struct error);

	error->message = xvasprintf(format, arguments);
	error->usage = usage;
	return error;
}

struct error *error_create(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error *error = make(false, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_usage(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error *error = make(true, format, arguments);
	va_end(arguments);
	return error;
}

void error_destroy(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error);
}

void cleanup_error(struct error **variable)
{
	error_destroy(*variable);
}
