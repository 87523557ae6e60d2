/*
 * The running kernel's symbols. Those outside the core, in modules and BPF programs, have their
 * owner after a tab, as in /proc/kallsyms: "ext4_readdir\t[ext4]".
 */
#pragma once

#include "base/error.h"
#include "code/contents.h"

/* With `vmlinux`, which may be NULL, the core's symbols come from that file. */
struct contents *kernel_load(const char *vmlinux);
/* The same from any text in the form of /proc/kallsyms. */
struct contents *kernel_load_from(FILE *kallsyms, const char *vmlinux);

/* Changes when a module is loaded or unloaded, of which perf events say nothing. */
uint64_t kernel_modules_fingerprint(void);

/* In hexadecimal, or NULL. */
char *kernel_build_id(void);
/* How far this boot has moved the kernel from the addresses in its file. */
uint64_t kernel_slide(const struct elf_file *vmlinux, struct range core);
/* Fails unless the file is the running kernel's. */
struct error *kernel_check_vmlinux(const char *path);

/* Whether the idle task does nothing useful while it is in this function. */
bool kernel_is_idle_function(const struct contents *kernel, uint64_t start, const char *name);
