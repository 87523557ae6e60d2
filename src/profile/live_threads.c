/* Finding the target's threads and, where whole CPUs may not be sampled, attaching to them. */
#include "profile/live.h"

#include <errno.h>

static void note_coverage(struct stream *stream, const struct change *change)
{
	/* A leader's id may live on after its exit, in another thread that calls exec. */
	if (change->kind == CHANGE_FORK)
		stream_note_fork(stream, change->parent_tid, change->tid, change->time);
	else if (change->kind == CHANGE_EXIT)
		stream_note_exit(stream, change->tid, change->tid == change->pid);
	else if (change->kind == CHANGE_EXEC)
		stream_note_exec(stream, change->tid);
}

void live_note_coverage(struct live *live, const struct change *change)
{
	note_coverage(&live->sideband.stream, change);
	vec_foreach(sampler, &live->samplers)
		note_coverage(&(*sampler)->sampler.stream, change);
}

/* Returns 0 if any thread has the event, or none needs it; else why the last one was refused. */
static int attach(struct live *live, struct stream *stream, const int_vec *threads)
{
	int refusal = 0;
	bool any = false;

	live->unattached = (struct unattached){ 0 };
	vec_foreach(tid, threads) {
		/* Without its records, a thread's samples could get wrong names. */
		int failure = stream_attach(&live->sideband.stream, *tid);

		if (!failure)
			failure = stream_attach(stream, *tid);
		any |= !failure;
		live->unattached.without_descriptors += failure == EMFILE || failure == ENFILE;
		live->unattached.refused += failure == EACCES && target_is_service(live->target);
		if (failure && failure != ESRCH)
			refusal = failure;
	}
	return any ? 0 : refusal;
}

static void list_threads(struct live *live, int_vec *threads)
{
	target_scan(live->target, &live->profile->tasks, false, threads);
	/* A listed thread that has inherited the events must not get them a second time. */
	live_catch_up(live);
}

/* Its fork record may have been lost; then it has the events if its process or parent had them. */
static void recover_coverage(struct live *live, pid_t tid)
{
	struct proc_stat stat;
	struct proc_ids ids;

	if (stream_covers(&live->sideband.stream, tid) || !proc_read_stat(tid, &stat) ||
	    !proc_read_ids(tid, &ids))
		return;

	int64_t age = clock_to_calendar(clock_now()) - clock_ticks_to_calendar(stat.start_ticks);
	struct change fork = { .kind = CHANGE_FORK,
			       .time = clock_now() - (uint64_t)age,
			       .tid = tid,
			       .parent_tid = tid == ids.pid ? stat.parent : ids.pid };

	live_note_coverage(live, &fork);
}

void live_rescan(struct live *live)
{
	bool missed = live->gaps != live->sideband.gaps;

	live->gaps = live->sideband.gaps;
	if (live->machine->cpu_wide) {
		if (missed)
			target_scan(live->target, &live->profile->tasks, false, NULL);
		return;
	}

	/* A new task may get its name or its user only after the scan that first sees it. */
	long newest = proc_newest_pid();
	bool wanted = missed || live->scan_again || newest != live->newest_pid;
	int_vec threads = { 0 };

	live->scan_again = newest != live->newest_pid;
	live->newest_pid = newest;
	if (!wanted)
		return;
	list_threads(live, &threads);
	if (live->gaps != live->sideband.gaps || missed)
		vec_foreach(tid, &threads)
			recover_coverage(live, *tid);
	stream_close_ended(&live->sideband.stream);
	vec_foreach(sampler, &live->samplers) {
		stream_close_ended(&(*sampler)->sampler.stream);
		attach(live, &(*sampler)->sampler.stream, &threads);
	}
	vec_deinit(&threads);
}

struct error *live_attach(struct live *live, struct stream *stream)
{
	int_vec threads = { 0 };

	list_threads(live, &threads);

	int refusal = attach(live, stream, &threads);

	vec_deinit(&threads);
	live->scan_again = true;
	if (refusal == EACCES || refusal == EPERM)
		return error_create("%s, or: %s", MACHINE_FOREIGN_TARGET, MACHINE_LIFT_LIMIT);
	return refusal ? sampler_explain_resources(refusal) : NULL;
}
