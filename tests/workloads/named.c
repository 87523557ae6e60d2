/*
 * One hot function, to be linked and packaged in many ways: named [MODE] SECONDS.
 * With -DLIBRARY it is a shared library, whose `enter` calls the function.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#ifndef NAME
#define NAME hot_spot
#endif

WORKER static void NAME(void)
{
	SPIN(200000);
}

WORKER static void second_spot(void)
{
	SPIN(50000);
}

void enter(double seconds);
int tiny(int value);

void enter(double seconds)
{
	FOR_SECONDS(seconds)
	NAME();
}

int tiny(int value)
{
	return value + 1;
}

#ifndef LIBRARY
int main(int count, char **arguments)
{
	const char *mode = count > 2 ? arguments[1] : "";
	double seconds = strtod(arguments[count - 1], NULL);

	if (strcmp(mode, "fork") == 0 && fork() > 0)
		return wait(NULL) < 0;
	/* It starts to work when the file "go" appears. */
	FOR_SECONDS(strcmp(mode, "wait") == 0 && access("go", F_OK) != 0 ? 30 : 0)
	{
		if (access("go", F_OK) == 0)
			break;
		usleep(5000);
	}
	FOR_SECONDS(seconds)
	{
		enter(0.001);
		if (strcmp(mode, "two") == 0)
			second_spot();
	}
	return 0;
}
#endif
