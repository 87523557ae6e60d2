/*
 * A profile and its model thread, which decides when to wake, collect, cut and publish. For a
 * recording, all that is left to that thread is naming.
 *
 * The functions here are for the main thread, which must not hold the profile's lock when it
 * calls one. Those that change what is sampled stop the model thread between two rounds and do its
 * work themselves, so they have taken effect, or failed, when they return.
 */
#pragma once

#include "profile/live.h"
#include "profile/replay.h"
#include "profile/tally.h"
#include "source/counters.h"

struct monitor_config {
	struct profile_config profile;
	const struct replay_setting *replay; /* or NULL, and then: */
	struct live_config live;
	sampling_vec *events;
	uint64_t delay;	   /* between refreshes */
	uint64_t duration; /* 0 for no end */
	bool interactive;  /* figures at once matter more than complete names */
};

/* Under the profile's lock. */
struct monitor_status {
	uint64_t started;
	uint64_t refreshed; /* the end of the latest refresh, whose names have had time to load */
	size_t cpus;
	bool target_exited;
	uint64_t exit_time; /* if so */
	bool finished;	    /* sampling has ended and all is published */
	struct unattached unattached;
};

struct monitor;

/* What the configuration points at must outlive the monitor. */
struct error *monitor_create(const struct monitor_config *config, struct monitor **created);
void monitor_destroy(struct monitor *monitor);
/* Waits until a recording is named, and ends the model thread. The profile then needs no lock. */
void monitor_halt(struct monitor *monitor);

struct profile *monitor_profile(struct monitor *monitor);
const struct monitor_status *monitor_status(const struct monitor *monitor);
/* Rings when there is something new to show. */
int monitor_bell(const struct monitor *monitor);

/* Samples these in place of the present events. */
struct error *monitor_sample(struct monitor *monitor, sampling_vec *wanted);
/* Whether other events may be counted without taking a counter from the samples. */
bool monitor_spares_counters(const struct monitor *monitor);
/* See scope_init(). */
struct error *monitor_scope(struct monitor *monitor, struct identity *zoom,
			    struct counter_scope *scope);
/* Changes when the target may have gained a CPU, or a process that is no descendant. */
uint64_t monitor_renewal(const struct monitor *monitor);
void monitor_zero(struct monitor *monitor);
void monitor_pause(struct monitor *monitor, bool paused);
/* Ends sampling now. The bell rings when `finished` is set. */
void monitor_finish(struct monitor *monitor);
/* Whether command lines are read again every second, and not only now and then. */
void monitor_watch_processes(struct monitor *monitor, bool closely);
/* The process whose idle threads are worth placing in full, until the events change. */
void monitor_focus(struct monitor *monitor, uint64_t process_serial);
void monitor_want_inlines(struct monitor *monitor);
/* See naming_download(). Any serial that is not a user object's means the kernel. */
struct error *monitor_download(struct monitor *monitor, uint64_t object_serial);
