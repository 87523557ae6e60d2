#include "base/library.h"

#include <dlfcn.h>

struct error *library_load(const char *soname, const char *package,
			   const struct library_function *functions)
{
	void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);

	for (; library && functions->name; functions++) {
		void *address = dlsym(library, functions->name);

		if (!address)
			return error_create("%s lacks %s; upgrade %s", soname, functions->name,
					    package);
		memcpy(functions->pointer, &address, sizeof(address));
	}
	return library ? NULL : error_create("cannot load %s; install %s", soname, package);
}
