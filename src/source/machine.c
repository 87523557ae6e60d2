#include "source/machine.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"

int machine_open_event(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	struct perf_event_attr copy = *attr; /* the kernel may write to it */

	return (int)syscall(SYS_perf_event_open, &copy, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr machine_dummy_event(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = true,
		.exclude_hv = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
}

static bool may_open(pid_t tid, int cpu, bool kernel)
{
	struct perf_event_attr attr = machine_dummy_event();

	attr.exclude_kernel = !kernel;

	AUTO_CLOSE int fd = machine_open_event(&attr, tid, cpu);

	return fd >= 0;
}

struct error *machine_explain_refusal(int failure, int paranoid, bool root)
{
	if (failure == ENOSYS)
		return error_create(
			"this kernel or sandbox has no perf events; symtop needs a Linux "
			"kernel built with CONFIG_PERF_EVENTS");
	if (failure != EACCES && failure != EPERM)
		return error_create("cannot open a perf event: %s", strerror(failure));
	if (paranoid > 2 && !root)
		return error_create(
			"only root may profile here (kernel.perf_event_paranoid is %d); "
			"run symtop with sudo, or allow your own processes with: "
			"sudo sysctl kernel.perf_event_paranoid=2",
			paranoid);
	return error_create("a seccomp filter, a security module or a missing capability forbids "
			    "perf events; run symtop on the host, or give the container "
			    "--cap-add %s",
			    paranoid > 2 ? "SYS_ADMIN" : "PERFMON");
}

bool machine_read_online_cpus(int_vec *cpus)
{
	char text[4096];

	return file_read(text, sizeof(text), "/sys/devices/system/cpu/online") > 0 &&
	       parse_cpu_list(text, cpus);
}

bool machine_has_offline_cpus(void)
{
	char text[8];

	return file_read(text, sizeof(text), "/sys/devices/system/cpu/offline") > 1;
}

struct error *machine_init(struct machine *machine)
{
	*machine = (struct machine){
		.paranoid = (int)file_read_number("/proc/sys/kernel/perf_event_paranoid", 2),
	};
	if (!machine_read_online_cpus(&machine->cpus))
		return error_create("cannot read the list of CPUs; mount /sys");
	/* With another pid namespace's /proc, samples would get the names of other processes. */
	if (file_read_number("/proc/self/stat", 0) != getpid())
		return error_create(
			"/proc is missing or belongs to another pid namespace; mount it");

	/* The first per-task event costs the kernel a grace period, so try the other kind first. */
	machine->cpu_wide = may_open(-1, machine->cpus.items[0], true);
	machine->kernel = machine->cpu_wide || may_open(0, -1, true);
	if (machine->kernel || may_open(0, -1, false))
		return NULL;
	return machine_explain_refusal(errno, machine->paranoid, geteuid() == 0);
}

void machine_deinit(struct machine *machine)
{
	vec_deinit(&machine->cpus);
}

const char *machine_limit(const struct machine *machine)
{
	if (machine->cpu_wide)
		return NULL;
	return machine->kernel ? "your processes only" : "your user code only";
}

static bool is_virtual(void)
{
#if defined(__x86_64__) || defined(__i386__)
	unsigned a, b, c, d;

	return __get_cpuid(1, &a, &b, &c, &d) && c >> 31;
#else
	return false;
#endif
}

const char *machine_lacks_pmu(void)
{
	glob_t found;
	/* A core PMU is the one named cpu, or any that lists its CPUs. */
	bool present =
		glob("/sys/bus/event_source/devices/{cpu,*/cpus}", GLOB_BRACE, NULL, &found) == 0;

	globfree(&found);
	if (present)
		return NULL;
	return is_virtual() ? "this VM exposes no PMU" : "this machine exposes no PMU";
}

uint64_t machine_max_frequency(void)
{
	return (uint64_t)file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 100000);
}

uint64_t machine_busy_time(const int_vec *cpus, const struct perf_event_attr *attr)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/stat", "re");
	uint64_t ticks = 0;
	char line[512];

	while (file && fgets(line, sizeof(line), file) && text_starts_with(line, "cpu")) {
		uint64_t user, nice, system, irq, softirq;
		int cpu;

		if (line[3] == ' ' ||
		    sscanf(line,
			   "cpu%d %" SCNu64 " %" SCNu64 " %" SCNu64 " %*u %*u %" SCNu64 " %" SCNu64,
			   &cpu, &user, &nice, &system, &irq, &softirq) != 6 ||
		    !int_vec_has(cpus, cpu))
			continue;
		ticks += attr->exclude_user ? 0 : user + nice;
		ticks += attr->exclude_kernel ? 0 : system + irq + softirq;
	}
	return ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}
