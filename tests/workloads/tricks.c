/* Code that is not simply a file at its path: tricks MODE [ARGUMENT] SECONDS. */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define PAGE 4096

typedef void counted_loop(long rounds);

/* Counts its argument down to zero. */
#ifdef __aarch64__
static const uint32_t loop_code[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
static const uint8_t loop_code[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif

static double seconds;
static char **arguments;

static void announce(const void *code, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "a");

	if (!map)
		exit(1);
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(loop_code), name);
	fclose(map);
}

static counted_loop *generate(int fd)
{
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (code == MAP_FAILED)
		exit(1);
	memcpy(code, loop_code, sizeof(loop_code));
	__builtin___clear_cache(code, code + PAGE);
	return (counted_loop *)code;
}

static void run(counted_loop *loop, double time)
{
	FOR_SECONDS(time)
	loop(500000);
}

static void jit(void)
{
	counted_loop *loop = generate(-1);

	announce(loop, "jitted function");
	run(loop, seconds);
}

static void jit_then_fork(void)
{
	counted_loop *loop = generate(-1);

	announce(loop, "jitted function");
	if (fork() == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
		run(loop, seconds);
	wait(NULL);
}

static void jit_then_setuid(void)
{
	counted_loop *loop = generate(-1);

	umask(077);
	announce(loop, "jitted function");
	if (setuid(65534) == 0)
		run(loop, seconds);
}

/* Writes no map, but the line that one would need, to the file "line". */
static void jit_silent(void)
{
	counted_loop *loop = generate(-1);
	FILE *line = fopen("line", "w");

	if (!line)
		exit(1);
	fprintf(line, "%lx %zx", (unsigned long)loop, sizeof(loop_code));
	fclose(line);
	run(loop, seconds);
}

/* Three functions, one after the other. The third takes the place of the first. */
static void jit_growing(void)
{
	counted_loop *loops[] = { generate(-1), generate(-1) };
	const char *const names[] = { "first", "second", "third" };

	for (int i = 0; i < 3; i++) {
		announce(loops[i % 2], names[i]);
		run(loops[i % 2], seconds / 3);
	}
}

static void jit_in_memfd(void)
{
	int fd = memfd_create("doublemapper", 0);
	counted_loop *loop = ftruncate(fd, PAGE) == 0 ? generate(fd) : NULL;

	announce(loop, "jitted function");
	/* As a compiler that goes on writing to it would. */
	FOR_SECONDS(0.02)
	futimens(fd, NULL);
	run(loop, seconds);
}

static void exec_from_memfd(void)
{
	int from = open(arguments[2], O_RDONLY), to = memfd_create("hidden", 0);

	while (sendfile(to, from, NULL, 1 << 20) > 0)
		continue;
	fexecve(to, arguments + 2, environ);
	exit(1);
}

/* In pages of its own, so that they can be replaced while the rest of the program runs. */
__attribute__((aligned(PAGE), section("moved"))) WORKER static void in_moved_text(void)
{
	SPIN(500000);
	__asm__ volatile("" ::: "memory");
}

__asm__(".pushsection moved,\"ax\"\n.subsection 1\n.balign 4096\n.popsection");

/* As programs do to put their text in huge pages. */
static void move_text(void)
{
	static char copy[PAGE];
	void (*volatile function)(void) = in_moved_text;
	char *text = (char *)function;

	memcpy(copy, text, PAGE);
	if (mmap(text, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) == MAP_FAILED)
		exit(1);
	memcpy(text, copy, PAGE);
	/* With an argument, other code comes to be there, and must not get the function's name. */
	if (arguments[3])
		memcpy(text, loop_code, sizeof(loop_code));
	mprotect(text, PAGE, PROT_READ | PROT_EXEC);
	if (arguments[3])
		run((counted_loop *)text, seconds);
	else
		FOR_SECONDS(seconds)
	function();
}

static void run_bpf(void)
{
	static const struct bpf_insn program[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 2000 },
		{ BPF_ALU64 | BPF_SUB | BPF_K, 0, 0, 0, 1 },
		{ BPF_JMP | BPF_JNE | BPF_K, 0, 0, -2, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	static char packet[64];
	static union bpf_attr load, test;

	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)program;
	load.insn_cnt = sizeof(program) / sizeof(*program);
	load.license = (uintptr_t) "GPL";
	strcpy(load.prog_name, "countdown");
	test.test.prog_fd = (uint32_t)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	test.test.data_in = (uintptr_t)packet;
	test.test.data_size_in = sizeof(packet);
	test.test.repeat = 1000;
	FOR_SECONDS(seconds)
	if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &test, sizeof(test)) < 0)
		exit(1);
}

/* Has the kernel compute SHA-3, which is in a module. */
static void hash_in_kernel(void)
{
	struct sockaddr_alg address = { AF_ALG, "hash", 0, 0, "sha3-256-generic" };
	static char data[65536];
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);

	if (bind(algorithm, (struct sockaddr *)&address, sizeof(address)) < 0)
		exit(1);

	int fd = accept(algorithm, NULL, NULL);

	FOR_SECONDS(seconds)
	if (write(fd, data, sizeof(data)) < 0)
		exit(1);
}

/* Fills the side-band's ring on every CPU that it runs on, and then becomes another program. */
static void flood_and_exec(void)
{
	FOR_SECONDS(30)
	{
		if (access("go", F_OK) == 0)
			break;
		in_moved_text();
	}
	for (int i = 0; i < 20000; i++)
		munmap(mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
	execv(arguments[2], arguments + 2);
	exit(1);
}

int main(int count, char **given)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "jit", jit },
		{ "jit-fork", jit_then_fork },
		{ "jit-setuid", jit_then_setuid },
		{ "jit-silent", jit_silent },
		{ "jit-growing", jit_growing },
		{ "jit-memfd", jit_in_memfd },
		{ "memfd", exec_from_memfd },
		{ "move-text", move_text },
		{ "bpf", run_bpf },
		{ "hash", hash_in_kernel },
		{ "flood", flood_and_exec },
	};

	arguments = given;
	seconds = strtod(given[count - 1], NULL);
	for (size_t i = 0; count > 2 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(given[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
