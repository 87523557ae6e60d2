# shellcheck shell=sh
# tests/lib.sh, and a QEMU guest for each case that calls `boot`. The case itself runs on the host.
# Its guest ends with it, so nothing that it changes there needs to be undone.
#
# A test file sets these first:
#
#	guest_root      where the guest's programs and libraries are taken from
#	guest_triplet   the name of the directories in which its libraries are
#	guest_files     further files and directories to take from there
#	guest_kernel    a directory into which one of Debian's kernel packages was unpacked
#	kernel_options  with console=, and with port=, the kernel's name for a serial port on PCI
#	qemu            the emulator, with the options for its machine
#
# A guest's clock counts its instructions, a nanosecond each, so the host's load changes no figure.
# While a guest is idle its clock leaps ahead, also between two commands.

: "${guest_root?}" "${guest_triplet?}" "${guest_files?}" "${guest_kernel?}"
: "${kernel_options?}" "${qemu?}"
# shellcheck source=tests/lib.sh
. "${srcdir:-.}/tests/lib.sh"

# The seconds after which a silent guest is taken to hang.
patience=300

# Copies the libraries that an ELF file needs, and theirs, to root/lib.
add_libraries() {
	readelf -d "$1" 2>/dev/null | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | while read -r name; do
		[ ! -e "root/lib/$name" ] || continue
		library=lib/$guest_triplet/$name
		[ -e "$guest_root/$library" ] || library=usr/$library
		cp "$guest_root/$library" root/lib
		add_libraries "root/lib/$name"
	done
}

make_initrd() {
	mkdir root
	(cd root && mkdir bin dev etc lib modules proc run sys && mkdir -m 1777 tmp && ln -s lib lib64)
	cp "$workloads/../vm/init" root
	cp "$symtop" "$demo" root/bin
	# shellcheck disable=SC2086 # a list of patterns
	(top=$PWD && cd "$guest_root" && cp -RL --parents -t "$top/root" bin/busybox $guest_files)
	find "$guest_kernel" \( -name af_alg.ko -o -name algif_hash.ko -o -name sha3_generic.ko \) \
		-exec cp {} root/modules \;
	find root -type f \( -path '*/bin/*' -o -name '*.so*' \) | while read -r file; do
		add_libraries "$file"
	done
	chmod -R a+rX root
	(cd root && find . | cpio --quiet -o -H newc -R 0:0) >initrd
	mv initrd "$scratch"
}

# boot [CPUS]
boot() {
	[ -e "$scratch/initrd" ] || make_initrd
	link=$PWD/guest
	mkfifo "$link.in" "$link.out"
	# QEMU is left as the only writer of the replies, so that its end, however early, is theirs.
	exec 7<>"$link.out"
	exec 8<"$link.out"
	# shellcheck disable=SC2086 # a command's words
	start $qemu -accel tcg -icount shift=0,sleep=off -smp "${1:-1}" -m 512 \
		-nodefaults -display none -no-reboot \
		-serial "file:$link.console" -chardev "pipe,id=link,path=$link" -device pci-serial,chardev=link \
		-kernel "$(find "$guest_kernel" -name 'vmlinuz*' | head -n 1)" -initrd "$scratch/initrd" \
		-append "quiet panic=-1 cryptomgr.notests $kernel_options" </dev/null
	exec 7>&-
	await_reply
}

await_reply() {
	timeout --foreground "$patience" head -n 1 <&8 >"$link.reply" || :
	[ -s "$link.reply" ] || fail "the guest does not answer; its console: $(tail -n 40 "$link.console")"
}

# guest_shell SCRIPT: runs it in the guest's /tmp, as root. Its output and status come back.
guest_shell() {
	{ printf '%s\n' "$1" | base64 -w 0 && echo; } |
		timeout --foreground "$patience" cat 1<>"${link:?the case has not called boot}.in"
	await_reply
	cut -d : -f 2 "$link.reply" | base64 -d
	cut -d : -f 3 "$link.reply" | base64 -d >&2
	return "$(cut -d : -f 1 "$link.reply")"
}

quote() {
	for word; do
		printf "'%s' " "$(printf '%s' "$word" | sed "s/'/'\\\\''/g")"
	done
}

# guest [as_nobody] COMMAND [ARGUMENT]...
guest() {
	guest_shell "$(quote "$@")"
}

# Starts a program in the guest, where its id is then $pid.
guest_start() {
	pid=$(guest_shell "$(quote "$@") >/dev/console 2>&1 & echo \$!")
}

# guest_compile NAME SOURCE [FLAG]...: puts a workload on the guest's PATH.
guest_compile() {
	compile "$@"
	guest_shell "echo $(gzip <"$1" | base64 -w 0) | base64 -d | gunzip >/bin/$1 && chmod 755 /bin/$1"
}

# Writes report.json.
guest_profile() {
	guest symtop --format json "$@" >report.json
}

# Lets `tricks hash` run, which spends its time in the module sha3_generic once that is loaded.
prepare_hashing() {
	guest_compile tricks tricks.c
	guest_shell 'insmod /modules/af_alg.ko && insmod /modules/algif_hash.ko'
}

# With these two, `press`, `see` and the like act on a tmux in the guest.
in_tmux() {
	guest tmux -u -f /dev/null "$@"
}

open_screen() {
	in_tmux new-session -d -x "${columns:-80}" -y "${lines:-24}" \
		"symtop -d 0.2 $(quote "$@"); echo \"status \$?\"; read -r _" \; set-option -s escape-time 0
}
