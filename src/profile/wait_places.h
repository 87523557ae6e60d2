/*
 * Where threads wait: a stack, and for a futex its address. A place comes from a sample that was
 * taken as the thread left its CPU, or from /proc while it sleeps. For the model thread.
 */
#pragma once

#include "profile/tracker.h"
#include "task/sleeper.h"

struct wait_place {
	struct location *location;
	struct stack *stack;
	struct location *lock; /* or NULL */
	bool is_disk;
	bool is_judged, takes_lock;
	unsigned references;
	uint64_t key;
};

/* It starts with its tracker set, and the rest zeroed. */
struct wait_places {
	const struct tracker *tracker;
	struct hash all;
	struct hash kinds;     /* of kernel code, by address */
	struct hash addresses; /* of kernel functions, by name */
	struct walker walker;
	VEC(uint64_t) chain;
	struct sleeper sleeper;
	byte_vec copy;
};

/* These two need the profile's lock. The second frees the places that nothing refers to. */
void wait_places_deinit(struct wait_places *places);
void wait_places_sweep(struct wait_places *places);

/* Each returns a reference. */
struct wait_place *wait_place_of_sample(struct wait_places *places, struct task *task,
					const struct sample *sample);
/*
 * NULL if nothing can be read. Without `deep`, it has only the kernel's part. `may_improve` is set
 * if its stack could go further once symbols have loaded.
 */
struct wait_place *wait_place_of_sleeper(struct wait_places *places, struct task *task, bool deep,
					 bool *may_improve);
/* One that is no code, and has only that name. */
struct wait_place *wait_place_nowhere(struct wait_places *places, const char *name,
				      const char *advice);

/* Whether it waits to get a lock, and not for work to do; as far as its frames have names. */
bool wait_place_takes_lock(struct wait_place *place);

/* These take NULL. */
static inline struct wait_place *wait_place_hold(struct wait_place *place)
{
	if (place)
		place->references++;
	return place;
}

static inline void wait_place_drop(struct wait_place *place)
{
	if (place)
		place->references--;
}
