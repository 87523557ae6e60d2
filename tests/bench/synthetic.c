/*
 * symtop on a made-up machine: CPUS=256 THREADS=50000 LIBRARY=./big.so synthetic [OPTION]...
 *
 * The linker puts these functions in place of those that open the kernel's rings, and a child
 * process fills the rings. Every CPU is busy, in the library's functions from `first` to `last`.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "source/machine.h"
#include "source/ring.h"

#define MOST_CPUS 1024
#define ROOM (1u << 20)	  /* for a ring and its first page */
#define FIRST_ID 5000000  /* above any real one */
#define THREADS_EACH 100  /* in a process */
#define SAMPLES_IN_TURN 4 /* of a thread */

struct made_up {
	_Atomic uint64_t period;
	struct ring samples[MOST_CPUS], changes[MOST_CPUS];
	atomic_int sample_rings;
	uint64_t lost[MOST_CPUS];
};

static struct made_up *machine;
static uint8_t *arena;
static int cpus, threads;
static bool opens_changes;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
struct error *__real_machine_init(struct machine *real);
struct error *__wrap_machine_init(struct machine *real);
int __wrap_machine_open_member(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
			       unsigned long flags);
bool __wrap_ring_init(struct ring *ring, int fd, int cpu, size_t pages);

void __wrap_hotplug_revive(void);

void __wrap_hotplug_revive(void)
{
}

static bool put(struct ring *ring, const void *record, size_t size)
{
	uint64_t head = ring->control->data_head;

	if (head + size - __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE) > ring->size)
		return false;
	for (size_t i = 0; i < size; i += 8)
		memcpy(ring->data + (head + i) % ring->size, (const char *)record + i, 8);
	__atomic_store_n(&ring->control->data_head, head + size, __ATOMIC_RELEASE);
	return true;
}

static void put_forks(void)
{
	for (int i = 0; i < threads; i++) {
		pid_t pid = FIRST_ID + i / THREADS_EACH * THREADS_EACH;
		pid_t parent = i % THREADS_EACH ? pid : getppid();
		struct {
			struct perf_event_header header;
			pid_t pid, parent_pid, tid, parent_tid;
			uint64_t time, stamp;
		} fork = { { PERF_RECORD_FORK, 0, sizeof(fork) },
			   pid,
			   parent,
			   FIRST_ID + i,
			   parent,
			   0,
			   clock_now() };

		put(&machine->changes[i % cpus], &fork, sizeof(fork));
	}
}

/* Half of the samples are spread over all functions, and half crowd into the first. */
static void put_sample(int cpu, uint64_t number, uint64_t time, uint64_t first, uint64_t size)
{
	uint64_t chance = hash_mix(number, (uint64_t)cpu << 40);
	int thread =
		(int)(hash_mix(number / SAMPLES_IN_TURN, (uint64_t)cpu << 41) % (uint64_t)threads);
	struct {
		struct perf_event_header header;
		uint64_t id, count;
	} loss = { { PERF_RECORD_LOST, 0, sizeof(loss) }, 0, machine->lost[cpu] };
	struct {
		struct perf_event_header header;
		uint64_t ip;
		pid_t pid, tid;
		uint64_t time, cgroup;
	} sample = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample) },
		     first + ((chance >> 8) % size >> (chance & 1 ? chance % 16 : 0) &
			      ~UINT64_C(3)),
		     FIRST_ID + thread / THREADS_EACH * THREADS_EACH,
		     FIRST_ID + thread,
		     time,
		     1 };

	if (loss.count && put(&machine->samples[cpu], &loss, sizeof(loss)))
		machine->lost[cpu] = 0;
	machine->lost[cpu] += !put(&machine->samples[cpu], &sample, sizeof(sample));
}

static _Noreturn void produce(uint64_t first, uint64_t last)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (machine->sample_rings < cpus)
		usleep(1000);
	put_forks();
	for (uint64_t time = clock_now(), number = 0;; usleep(10000))
		for (; time < clock_now(); time += machine->period, number++)
			for (int cpu = 0; cpu < cpus; cpu++)
				put_sample(cpu, number, time, first, last - first);
}

static void *share(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE,
		    -1, 0);
}

static int number_in(const char *name, int most)
{
	const char *text = getenv(name);
	long number = text ? strtol(text, NULL, 10) : 0;

	return (int)CLAMP(number, 1, most);
}

struct error *__wrap_machine_init(struct machine *real)
{
	void *library = dlopen(getenv("LIBRARY"), RTLD_NOW);
	uint64_t first = (uintptr_t)dlsym(library, "first"),
		 last = (uintptr_t)dlsym(library, "last");

	TRY(__real_machine_init(real));
	if (last <= first || !real->cpu_wide)
		return error_create("this needs root, and a LIBRARY");
	cpus = number_in("CPUS", MOST_CPUS);
	threads = number_in("THREADS", FIRST_ID);
	machine = share(sizeof(*machine));
	arena = share((size_t)2 * MOST_CPUS * ROOM);
	for (real->cpus.count = 0; real->cpus.count < (size_t)cpus;)
		vec_push(&real->cpus, (int)real->cpus.count);
	if (fork() == 0)
		produce(first, last);
	return NULL;
}

int __wrap_machine_open_member(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
			       unsigned long flags)
{
	(void)tid, (void)cpu, (void)leader, (void)flags;
	opens_changes = attr->task;
	if (!opens_changes)
		machine->period = attr->sample_period;
	return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

bool __wrap_ring_init(struct ring *ring, int fd, int cpu, size_t pages)
{
	size_t page = (size_t)getpagesize();
	uint8_t *memory = arena + (size_t)(2 * cpu + opens_changes) * ROOM;

	*ring = (struct ring){ (void *)memory, memory + page, MIN(pages * page, ROOM / 2), .fd = fd,
			       .cpu = cpu };
	(opens_changes ? machine->changes : machine->samples)[cpu] = *ring;
	machine->sample_rings += !opens_changes;
	return true;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
