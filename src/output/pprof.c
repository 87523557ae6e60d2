#include "output/pprof.h"

void pprof_print(const struct session *session, struct tally *tally, FILE *out)
{
	(void)session;
	(void)tally;
	(void)out;
}
