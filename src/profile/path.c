#include "profile/path.h"

void path_of(function_vec *functions, const struct entry *entry, bool inlined)
{
	functions->count = 0;
	for (struct frames frames = frames_of(entry); frames.location; frames_next(&frames)) {
		for (struct function *call = inlined ? frames.location->inlined : NULL;
		     call && call->host; call = call->host)
			vec_push(functions, call);
		vec_push(functions, frames.location->function);
	}
	for (size_t i = 0; i < functions->count / 2; i++) {
		struct function **other = &functions->items[functions->count - 1 - i];

		*other = TAKE_OR(functions->items[i], *other);
	}
}

bool entry_is_loading(const struct entry *entry)
{
	for (struct frames frames = frames_of(entry); frames.location; frames_next(&frames))
		if (!frames.location->function)
			return true;
	return false;
}
