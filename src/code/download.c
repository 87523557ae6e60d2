#include "code/download.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>

#include "base/library.h"

static struct {
	LIBRARY_POINTER(debuginfod_begin);
	LIBRARY_POINTER(debuginfod_end);
	LIBRARY_POINTER(debuginfod_find_debuginfo);
	LIBRARY_POINTER(debuginfod_set_progressfn);
	LIBRARY_POINTER(debuginfod_set_user_data);
	LIBRARY_POINTER(debuginfod_get_user_data);
	LIBRARY_POINTER(debuginfod_set_verbose_fd);
} library;

static struct error *load_error;

static void load(void)
{
	static const struct library_function functions[] = {
		LIBRARY_FUNCTION(library, debuginfod_begin),
		LIBRARY_FUNCTION(library, debuginfod_end),
		LIBRARY_FUNCTION(library, debuginfod_find_debuginfo),
		LIBRARY_FUNCTION(library, debuginfod_set_progressfn),
		LIBRARY_FUNCTION(library, debuginfod_set_user_data),
		LIBRARY_FUNCTION(library, debuginfod_get_user_data),
		LIBRARY_FUNCTION(library, debuginfod_set_verbose_fd),
		{ 0 },
	};

	load_error = library_load(DEBUGINFOD_SONAME, "libdebuginfod1", functions);
}

struct error *download_check(void)
{
	const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (servers && servers[strspn(servers, " ")])
		return NULL;
	return error_create("no debuginfod server is set; put your distribution's in "
			    "DEBUGINFOD_URLS (sudo drops it without --preserve-env)");
}

static int note_progress(debuginfod_client *client, long done, long total)
{
	struct download_progress *progress = library.debuginfod_get_user_data(client);

	progress->done = done;
	progress->total = MAX(total, 0);
	return 0;
}

struct error *download_debug_file(const char *build_id, struct download_progress *progress,
				  char **path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	TRY(download_check());
	pthread_once(&once, load);
	if (load_error)
		return error_create("%s", load_error->message);

	debuginfod_client *client = alloc_check(library.debuginfod_begin());

	library.debuginfod_set_verbose_fd(client, -1);
	library.debuginfod_set_user_data(client, progress);
	library.debuginfod_set_progressfn(client, note_progress);

	AUTO_CLOSE int fd =
		library.debuginfod_find_debuginfo(client, (const unsigned char *)build_id, 0, path);

	library.debuginfod_end(client);
	if (fd >= 0)
		return NULL;
	if (fd == -ENOENT)
		return error_create("no debuginfod server has it");
	return error_create("the download failed (%s); check DEBUGINFOD_URLS", strerror(-fd));
}
