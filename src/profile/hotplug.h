/*
 * CPUs that come and go. An event dies for good when its CPU goes offline, as all but the first do
 * on a suspend, and the kernel does not say so. Events on threads are not affected.
 */
#pragma once

#include "source/sideband.h"

struct hotplug {
	VEC(struct cpu_clock) clocks; /* one for each of the side-band's rings */
	bool has_spares;	      /* some CPUs were offline at the start */
};

void hotplug_init(struct hotplug *hotplug, const struct sideband *sideband);
void hotplug_deinit(struct hotplug *hotplug);

/*
 * Opens the side-band on each online CPU that lacks a living one, and appends those CPUs. Asking
 * interrupts a CPU, so those in `heard`, which have just given samples, are taken to be fine.
 */
void hotplug_revive(struct hotplug *hotplug, struct sideband *sideband, const struct hash *heard,
		    int_vec *revived);
