/*
 * loader LIBRARY... SECONDS runs the libraries in turn, the Nth for N times 20 ms, and unloads each
 * so that they take one address. It prints how many different addresses they had.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

int main(int count, char **arguments)
{
	void *last = NULL;
	int addresses = 0;

	FOR_SECONDS(strtod(arguments[count - 1], NULL))
	{
		for (int i = 1; i < count - 1; i++) {
			void *library = dlopen(arguments[i], RTLD_NOW);
			void *enter = library ? dlsym(library, "enter") : NULL;

			if (!enter)
				return 1;
			addresses += enter != last;
			last = enter;
			((void (*)(double))enter)(0.02 * i);
			dlclose(library);
		}
	}
	fprintf(stderr, "addresses: %d\n", addresses);
	return 0;
}
