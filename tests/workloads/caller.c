/* caller SECONDS calls a library's smallest function over and over, so that its PLT stub is hot. */
#include <stdlib.h>

#include "spin.h"

int tiny(int value);

WORKER static int call_often(int value)
{
	for (int i = 0; i < 100000; i++)
		value = tiny(value);
	return value;
}

int main(int count, char **arguments)
{
	FOR_SECONDS(strtod(arguments[count - 1], NULL))
	call_often(0);
	return 0;
}
