/* Whose code a sample is to be charged to, and how it got from there into the kernel. */
#include "profile/path.h"

#include "base/text.h"

static const char *after_any(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (text_starts_with(name, *prefixes))
			return name + strlen(*prefixes);
	return NULL;
}

static const char some_call[] = "system call", interrupt[] = "interrupt", some_kernel[] = "kernel";

#define AFTER_ANY(name, ...) after_any(name, (const char *const[]){ __VA_ARGS__, NULL })

/* An interrupt is nobody's doing. Otherwise the outermost way counts: a read() that faults reads.
 */
static const char *way_into_kernel(struct frames *frames)
{
	static const char *const page_fault = "page fault";
	const char *way = NULL;
	bool interrupted = false, stopped = false;

	for (; frames->location && frames->location->object->in_kernel; frames_next(frames)) {
		const struct function *function = frames->location->function;
		const char *name = function && function->name ? function->name : "";
		const char *call =
			AFTER_ANY(name, "__x64_sys_", "__arm64_sys_", "__ia32_sys_",
				  "__ia32_compat_sys_", "__do_sys_", "__se_sys_", "ksys_");

		interrupted |=
			AFTER_ANY(name, "asm_sysvec_", "asm_common_interrupt", "el0_interrupt",
				  "el1_interrupt", "el0t_64_irq", "el1h_64_irq") != NULL;
		if (AFTER_ANY(name, "do_signal_stop", "ptrace_stop"))
			stopped = true;
		else if (call)
			way = call;
		else if (AFTER_ANY(name, "asm_exc_page_fault", "el0_da", "el0_ia", "el1_abort"))
			way = page_fault;
		else if (AFTER_ANY(name, "entry_SYSCALL", "el0_svc", "do_syscall_64") &&
			 (!way || way == page_fault))
			way = some_call;
	}
	return stopped ? "stopped" : interrupted ? interrupt : way ? way : some_kernel;
}

/* Where to look for code that is the program's own, in this order. */
enum ownership {
	OWN_GENERATED,
	OWN_PROGRAM,
	OWN_LIBRARY, /* only for waits, which would otherwise all be the C library's */
};

static bool is_own(const struct function *function, enum ownership ownership, bool waits)
{
	if (!function || function->starts_thread || function->catch_all)
		return false;

	const char *name = function->name ? function->name : "";

	if (ownership == OWN_GENERATED)
		return function->object->kind == OBJECT_JIT &&
		       !(waits && (AFTER_ANY(name, "Interpreter", "StubRoutines", "call_stub",
					     "RuntimeStub") ||
				   text_ends_with(name, "_Java")));
	if (ownership == OWN_LIBRARY)
		return *name && function->object->kind == OBJECT_FILE &&
		       !AFTER_ANY(function->object->name, "libc.", "libc-", "libpthread", "ld-",
				  "libstdc++");
	return function->in_program && !text_ends_with(name, "@plt");
}

/* A server's threads all wait in the same few functions, which their names give away. */
static bool is_waiting_helper(const struct function *function)
{
	static const char *const words[] = { "wait",	"sleep",    "park",   "poll",
					     "futex",	"sema",	    "mutex",  "condvar",
					     "std3sys", "runtime.", "syscall" };

	for (size_t i = 0; function->name && i < ARRAY_SIZE(words); i++)
		if (strcasestr(function->name, words[i]))
			return true;
	return !function->name;
}

static struct function *find_waiter(struct frames frames, enum ownership ownership)
{
	const struct location *own = frames.location;
	struct function *entrance = NULL;

	for (; frames.location; frames_next(&frames)) {
		struct function *function = frames.location->function;

		/* Beyond a runtime's generated code is only how it started that. */
		if (function && function->object->kind == OBJECT_JIT && ownership != OWN_GENERATED)
			return entrance;
		if (!is_own(function, ownership, true))
			continue;
		entrance = frames.location == own ? NULL : function;
		if (!is_waiting_helper(function))
			return entrance;
	}
	return NULL;
}

/* Where there is generated code, the program is only its runtime. */
struct blame blame_of(const struct entry *entry)
{
	struct frames user = frames_of(entry);
	const char *way = entry->location->object->in_kernel ? way_into_kernel(&user) : NULL;

	if (entry_state(entry) == STATE_RUNNABLE && (way == interrupt || way == some_kernel))
		way = "preempted";
	for (enum ownership ownership = 0;
	     ownership < OWN_LIBRARY + (unsigned)entry_is_of_waits(entry); ownership++) {
		struct function *through = NULL;
		struct frames frames = user;

		for (; frames.location &&
		       !is_own(frames.location->function, ownership, entry_is_of_waits(entry));
		     frames_next(&frames))
			through = frames.location->function;
		if (!frames.location)
			continue;

		struct function *caller =
			entry_is_of_waits(entry) ? find_waiter(frames, ownership) : NULL;
		bool is_vague =
			way == some_call || (way == some_kernel && entry_is_of_waits(entry));

		/* A tail call can hide a system call's name, which its wrapper then gives. */
		if (way && !(is_vague && through && through->name))
			return (struct blame){ frames.location, NULL, way, caller };
		return (struct blame){ frames.location, through, NULL, caller };
	}
	return user.location ? (struct blame){ user.location, NULL, way, NULL }
			     : (struct blame){ entry->location, NULL, NULL, NULL };
}
