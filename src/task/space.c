#include "task/space.h"

static void array_deinit(struct mapping_array *array)
{
	if (array->items)
		free(array->items - array->room_before);
}

static void array_make_room(struct mapping_array *array, size_t added)
{
	size_t room = array->count / 4 + added;
	struct mapping *block = xreallocarray(NULL, array->count + 2 * room, sizeof(*block));

	if (array->items)
		memcpy(block + room, array->items, array->count * sizeof(*block));
	array_deinit(array);
	*array = (struct mapping_array){ block + room, array->count, room, room };
}

/* Like vec_splice(), but it moves the shorter side. */
static void array_splice(struct mapping_array *array, size_t at, size_t removed,
			 const struct mapping *source, size_t added)
{
	size_t after = array->count - at - removed;
	size_t *room = at < after ? &array->room_before : &array->room_after;

	if (!array->items || *room + removed < added)
		array_make_room(array, MAX(added, 1));

	struct mapping *old = array->items;

	if (at < after)
		array->items = memmove(old + removed - added, old, at * sizeof(*old));
	else
		memmove(old + at + added, old + at + removed, after * sizeof(*old));
	memcpy(array->items + at, source, added * sizeof(*old));
	array->count += added - removed;
	*room -= added - removed;
}

static void array_push(struct mapping_array *array, const struct mapping *mapping)
{
	array_splice(array, array->count, 0, mapping, 1);
}

static void hold(const struct mapping *mapping)
{
	if (!mapping->object)
		return;
	object_hold(mapping->object);
	mapping->object->mapped.count += mapping->until == NEVER;
}

static void drop(const struct mapping *mapping)
{
	if (!mapping->object)
		return;
	if (mapping->until == NEVER && !--mapping->object->mapped.count)
		mapping->object->mapped.last_time = clock_now();
	object_drop(mapping->object);
}

struct space *space_create(void)
{
	return space_share(NEW(struct space));
}

struct space *space_share(struct space *space)
{
	space->references++;
	return space;
}

void space_drop(struct space *space)
{
	if (!space || --space->references)
		return;
	vec_foreach(mapping, &space->current)
		drop(mapping);
	vec_foreach(mapping, &space->past)
		drop(mapping);
	array_deinit(&space->current);
	vec_deinit(&space->past);
	free(space);
}

static struct space *make_own(struct space **shared)
{
	static uint64_t versions;
	struct space *old = *shared, *space = old->references == 1 ? old : space_create();

	space->version = ++versions;
	if (space == old)
		return old;
	vec_foreach(mapping, &old->current) {
		array_push(&space->current, mapping);
		hold(mapping);
	}
	vec_append(&space->past, old->past.items, old->past.count);
	vec_foreach(mapping, &space->past)
		hold(mapping);
	space_drop(old);
	return *shared = space;
}

/* The index of the highest mapping that starts below `address`. */
static size_t first_below(const struct space *space, uint64_t address)
{
	return vec_bisect(mapping, &space->current, mapping->start >= address);
}

struct mapping *space_find_current(const struct space *space, uint64_t address)
{
	size_t at = first_below(space, address + 1);

	return at < space->current.count && address < space->current.items[at].end
		       ? &space->current.items[at]
		       : NULL;
}

struct mapping *space_find(const struct space *space, uint64_t address, uint64_t time)
{
	struct mapping *found = space_find_current(space, address);

	if (found && found->from <= time)
		return found;
	/* The first to end after `time` is the only one that can have held then. */
	for (size_t at = vec_bisect(old, &space->past, old->until <= time); at < space->past.count;
	     at++) {
		found = &space->past.items[at];
		if (address >= found->start && address < found->end)
			return found->from <= time ? found : NULL;
	}
	return NULL;
}

/* Holds the object for the part. */
static struct mapping part_of(struct mapping mapping, uint64_t start, uint64_t end, uint64_t until)
{
	mapping.offset += start - mapping.start;
	mapping.start = start;
	mapping.end = end;
	mapping.until = until;
	hold(&mapping);
	return mapping;
}

void space_unmap(struct space **shared, struct range range, uint64_t time)
{
	struct space *space = make_own(shared);
	size_t first = first_below(space, range.end), last = first, kept_count = 0;
	struct mapping kept[2];

	for (; last < space->current.count && space->current.items[last].end > range.start;
	     last++) {
		struct mapping old = space->current.items[last];

		if (old.end > range.end)
			kept[kept_count++] = part_of(old, range.end, old.end, NEVER);
		if (old.start < range.start)
			kept[kept_count++] = part_of(old, old.start, range.start, NEVER);
		if (old.from < time) {
			struct mapping ended = part_of(old, MAX(old.start, range.start),
						       MIN(old.end, range.end), time);
			size_t at = vec_bisect(other, &space->past, other->until <= time);

			vec_splice(&space->past, at, 0, &ended, 1);
		}
		drop(&old);
	}
	if (last > first)
		array_splice(&space->current, first, last - first, kept, kept_count);
}

bool mapping_agrees(const struct mapping *a, const struct mapping *b)
{
	return a->object == b->object &&
	       (!a->object || a->start - a->offset == b->start - b->offset);
}

void space_map(struct space **shared, struct mapping mapping)
{
	const struct mapping *old = space_find_current(*shared, mapping.start);

	/* A JIT compiler announces the same pages again with every mprotect(). */
	if (old && old->end >= mapping.end && mapping_agrees(old, &mapping) &&
	    old->unproven == mapping.unproven)
		return;
	space_unmap(shared, (struct range){ mapping.start, mapping.end }, mapping.from);
	space_fill(shared, mapping);
}

void space_fill(struct space **shared, struct mapping mapping)
{
	struct space *space = make_own(shared);
	size_t at = first_below(space, mapping.end);

	for (uint64_t top = mapping.end; top > mapping.start; at++) {
		struct mapping below = at < space->current.count ? space->current.items[at]
								 : (struct mapping){ 0 };

		if (below.end < top) {
			struct mapping gap =
				part_of(mapping, MAX(below.end, mapping.start), top, NEVER);

			array_splice(&space->current, at, 0, &gap, 1);
			at++;
		}
		top = below.start;
	}
}

/* The old mappings come back as they are passed, so each new one goes in near the end. */
void space_fill_from(struct space **shared, const struct space *other)
{
	struct space *space = make_own(shared);
	struct mapping_array old = TAKE_OR(space->current, (struct mapping_array){ 0 });
	size_t moved = 0;

	vec_foreach(mapping, &other->current) {
		for (; moved < old.count && old.items[moved].end > mapping->start; moved++)
			array_push(&space->current, &old.items[moved]);
		space_fill(shared, *mapping);
	}
	for (; moved < old.count; moved++)
		array_push(&space->current, &old.items[moved]);
	array_deinit(&old);
}

void space_cut_past(struct space **shared, uint64_t time)
{
	struct space *space = make_own(shared);

	vec_foreach(mapping, &space->past)
		mapping->until = MIN(mapping->until, time);
}

void space_prune(struct space *space, uint64_t time)
{
	size_t count = 0;

	for (; count < space->past.count && space->past.items[count].until <= time; count++)
		drop(&space->past.items[count]);
	if (count)
		vec_remove(&space->past, 0, count);
}

void mapping_disprove(struct mapping *mapping)
{
	drop(mapping);
	mapping->object = NULL;
	mapping->unproven = false;
}
