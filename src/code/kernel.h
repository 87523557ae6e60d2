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

/* Why it has no addresses, and the remedy. */
const char *kernel_explain_hidden(void);

/* The tab and what follows it, or "". */
const char *kernel_owner_of(const struct contents *contents, const struct symbol *symbol);
/* Whether the address keeps its name. The kernel may be NULL. */
bool kernel_is_settled(const struct contents *kernel, uint64_t address);

struct kernel_module {
	char name[64]; /* in brackets */
	struct range range;
};

typedef VEC(struct kernel_module) module_vec;

void kernel_list_modules(module_vec *modules);
/* Changes when a module is loaded or unloaded, of which perf events say nothing. */
uint64_t kernel_modules_fingerprint(void);

/* In hexadecimal, or NULL. */
char *kernel_build_id(void);
/* The section that starts at _stext, which may be there without its contents. */
struct elf_section kernel_text_of(const struct elf_file *vmlinux);
/* How far this boot has moved the kernel from the addresses in its file. */
uint64_t kernel_slide(const struct elf_file *vmlinux, struct range core);
/* Appends the places where that kernel's vmlinux may be. */
void kernel_list_files(const char *release, const char *build_id, string_vec *paths);
/* Fails unless the file is a kernel with that build id, if there is one. */
struct error *kernel_check_vmlinux(const char *path, const char *which, const char *build_id);

/* Whether the idle task does nothing useful while it is in this function. */
bool kernel_is_idle_function(const struct contents *kernel, uint64_t start, const char *name);
