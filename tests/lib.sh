# shellcheck shell=sh
# What the shell tests share. A test file calls `check` for each case and `finish` at its end, and
# prints TAP. A case runs in a subshell under `set -e`, in an empty directory of its own.

: "${srcdir:=.}" "${builddir:=.}" "${CC:=cc}" "${CXX:=c++}"
workloads=$(cd "$srcdir/tests/workloads" && pwd)
builddir=$(cd "$builddir" && pwd)
symtop=$builddir/symtop
scratch=$(mktemp -d)
cases=0 started='' undo=''
trap 'pkill -KILL -f "^$scratch/symtop"; rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
# A report takes note of a pipe there.
exec </dev/null
unset DEBUGINFOD_URLS NO_COLOR TMUX
export LC_ALL=C.UTF-8 PERF_BUILDID_DIR="$scratch/cache"
# Go would otherwise build its runtime again for each test file.
export GOCACHE="$builddir/tests/go-cache"

# Other users must be able to run these, wherever the build is.
cp "$symtop" "$scratch/symtop"
symtop=$scratch/symtop
demo=$scratch/demo
$CC -O2 -g -pthread "$workloads/demo.c" -o "$demo"

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

skip() {
	printf '%s' "$*" >"$scratch/skipped"
	exit 77
}

need() {
	for program; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "it needs root"
}

need_x86() {
	[ "$(uname -m)" = x86_64 ] || skip "it is written for x86-64"
}

need_sampling() {
	"$symtop" --duration 0.01 >/dev/null 2>refusal || skip "$(cat refusal)"
}

need_pmu() {
	"$symtop" -e cache-misses --duration 0.01 >/dev/null 2>refusal || skip "$(cat refusal)"
}

# From here on, symtop sees a made-up hybrid CPU whose events are really software ones.
pretend_pmu() {
	sh "$workloads/../sysfs.sh" "$PWD/sysfs" pretend
	export SYSFS_PATH="$PWD/sysfs"
}

# with_tracefs COMMAND...: if need be, it is mounted for that command alone.
with_tracefs() {
	need_root
	mount='mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing'
	unshare -m sh -c "$mount" 2>/dev/null || skip "tracefs cannot be mounted"
	unshare -m sh -c "$mount"'; exec "$@"' sh "$@"
}

need_kernel_names() {
	need_root
	grep -q '^0*[1-9a-f].* _stext$' /proc/kallsyms || skip "the kernel hides its addresses"
}

# For the cases in which LeakSanitizer would hang as it stops the threads at the exit: where a file
# server holds one, or a hang-up's SIGCONT can undo its SIGSTOP.
without_leak_check() {
	export ASAN_OPTIONS="${ASAN_OPTIONS:-}:detect_leaks=0"
}

stop_started() {
	# shellcheck disable=SC2086 # a list of ids
	[ -z "$started" ] || kill -KILL $started 2>/dev/null || :
	[ ! -S tmux.socket ] || tmux -S tmux.socket kill-server 2>/dev/null || :
	eval "$undo"
}

# check DESCRIPTION FUNCTION [ARGUMENT]...
check() {
	description=$1
	shift
	case $description in *${ONLY:-}*) ;; *) return ;; esac
	cases=$((cases + 1))
	mkdir "$scratch/$cases"
	(
		set -e
		cd "$scratch/$cases"
		trap 'cd "$scratch/$cases"; stop_started' EXIT
		"$@"
	) >"$scratch/log" 2>&1
	case $? in
	0) echo "ok $cases - $description" ;;
	77) echo "ok $cases - $description # SKIP $(cat "$scratch/skipped")" ;;
	*)
		echo "not ok $cases - $description"
		cut -c 1-2000 "$scratch/log" | sed 's/^/# /'
		;;
	esac
}

finish() {
	echo "1..$cases"
}

# Starts a program, whose id is then in $pid, and ends it with the case.
start() {
	"$@" &
	pid=$!
	started="$started $pid"
}

eventually() {
	for _ in $(seq 300); do
		! "$@" || return 0
		sleep 0.05
	done
	fail "never true: $*"
}

# Waits until process $1 has used some CPU time, and so is past its start.
until_busy() {
	eventually has_run "$1"
}

has_run() {
	[ "$(tail -n 1 "/proc/$1/stat" | sed 's/.*) //' | awk '{ print $12 + $13 }')" -ge 5 ]
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# compile OUTPUT SOURCE [FLAG]...
compile() {
	output=$1 source=$2
	shift 2
	$CC -O2 -g "$workloads/$source" -o "$output" "$@"
}

# Writes report.json. The clock is the one event that every machine has.
profile() {
	"$symtop" -e cpu-clock --format json "$@" >report.json
}

# Starts a whole-machine report, and returns once it samples. `end_profile` completes it.
begin_profile() {
	mkfifo running.fifo
	# shellcheck disable=SC2016 # for the inner shell
	start "$symtop" -e cpu-clock --format json -a "$@" -- sh -c ': >running; read -r _ <running.fifo' \
		>report.json
	profiler=$pid
	eventually test -e running
}

end_profile() {
	echo >running.fifo
	wait "$profiler"
}

# expect FILTER [JQ OPTION]...: the filter is true of each report in report.json.
expect() {
	filter=$1
	shift
	# shellcheck disable=SC2016 # for jq
	jq -e -s "$@" 'def share(f): [.rows[] | select(f) | .overhead] | add // 0;
		def samples(f): [.rows[] | select(f) | .samples] | add // 0;
		def count($name): first(.counts[] | select(.event | rtrimstr(":u") == $name));
		def near($value; $margin): . >= $value - $margin and . <= $value + $margin;
		length > 0 and all(.[]; '"$filter)" report.json >/dev/null ||
		fail "expected $filter $* in $(jq -c 'if .rows? then .rows |= .[:6] else . end' report.json)"
}

# The same, of the list of all reports.
expect_together() {
	jq -s -c . report.json >together.json
	mv together.json report.json
	expect "$@"
}

# expect_top SYMBOL OBJECT [LEAST SHARE]
expect_top() {
	# shellcheck disable=SC2016 # for jq
	expect '.rows[0] | .symbol == $symbol and .object == $object and .overhead >= $least' \
		--arg symbol "$1" --arg object "$2" --argjson least "${3:-80}"
}

# named_both_ways SYMBOL OBJECT COMMAND...: whether the command starts after symtop or before it.
# The command takes its running time as its last argument.
named_both_ways() {
	symbol=$1 object=$2
	shift 2
	profile -- "$@" 0.3
	expect_top "$symbol" "$object" "${least:-80}"
	start "$@" 20
	until_busy "$pid"
	profile --duration 0.3 -p "$pid"
	expect_top "$symbol" "$object" "${least:-80}"
	kill "$pid"
}

contains() {
	grep -Eq -- "$2" "$1" || fail "no '$2' in $1: $(cat "$1")"
}

lacks() {
	! grep -Eq -- "$2" "$1" || fail "'$2' is in $1: $(cat "$1")"
}

# refused STATUS PATTERN COMMAND...: it fails with one line that matches.
refused() {
	wanted=$1 pattern=$2 status=0
	shift 2
	"$@" >out 2>errors || status=$?
	[ "$status" = "$wanted" ] || fail "status $status, not $wanted: $(cat errors)"
	[ "$(wc -l <errors)" = 1 ] || fail "not one line: $(cat errors)"
	contains errors "^symtop: .*$pattern"
}

in_tmux() {
	tmux -u -S tmux.socket -f /dev/null "$@"
}

# Runs a shell command on a terminal of $columns by $lines, which stays open after it.
open_terminal() {
	need tmux
	in_tmux new-session -d -x "${columns:-80}" -y "${lines:-24}" "$1; echo \"status \$?\"; sleep 60"
	in_tmux set-option -s escape-time 0
}

open_screen() {
	open_terminal "${environment:-} $symtop -e cpu-clock -d 0.2 $*"
}

press() {
	for key; do
		in_tmux send-keys "$key"
		# A key right after Esc would be read as part of one sequence.
		[ "$key" != Escape ] || sleep 0.1
	done
}

type_text() {
	in_tmux send-keys -l -- "$1"
}

# click COLUMN LINE [BUTTON], counted from 1.
click() {
	type_text "$(printf '\033[<%s;%s;%sM\033[<%s;%s;%sm' "${3:-0}" "$1" "$2" "${3:-0}" "$1" "$2")"
}

capture() {
	in_tmux capture-pane -p >screen
	grep -A 1 -E '^ *(Overhead|Share|Self) ' screen | tail -n 1 >top
	# The selected row is the one with the background of the key bar, other than the titles.
	in_tmux capture-pane -p -e | sed '$d' | grep -Ev 'Overhead|Children|^.{0,12} By |Show|Filter:|Search:|Event:' |
		grep -aF "$(printf '\033[46m')" | sed "s/$(printf '\033')\[[0-9;]*m//g" >selected || :
}

# wait_for PART PATTERN [-v]: PART is screen, top (the first row) or selected.
wait_for() {
	for _ in $(seq 200); do
		capture
		if grep -Eq -- "$2" "$1"; then
			[ -n "${3:-}" ] || return 0
		else
			[ -z "${3:-}" ] || return 0
		fi
		sleep 0.05
	done
	fail "the $1 never ${3:+stopped having}${3:-had} '$2':
$(cat screen)"
}

see() {
	wait_for screen "$1"
}

see_no() {
	wait_for screen "$1" -v
}

see_top() {
	wait_for top "$1"
}

see_selected() {
	wait_for selected "$1"
}

# Strips ./program, and serves its debug file on loopback. Each quarter of it takes $1 ms.
serve_debug_file() {
	objcopy --only-keep-debug program served
	strip program
	compile serve serve.c
	start ./serve "/buildid/$(readelf -n program | sed -n 's/.*Build ID: //p')/debuginfo" served "$1" \
		>requests
	eventually test -s requests
	DEBUGINFOD_URLS=http://127.0.0.1:$(head -n 1 requests)
	export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH="$PWD/cache" no_proxy=127.0.0.1
	# OpenSSL, which libcurl loads, cannot free a thread's state once the process is exiting.
	echo leak:libcrypto.so >leaks
	export LSAN_OPTIONS="suppressions=$PWD/leaks:print_suppressions=0"
}

# Writes ./vmlinux, with the running kernel's build id. Where that kernel has its entry for system
# calls, this one has a function from_vmlinux, made of "nop"s.
make_vmlinux() {
	need_x86
	id=$(od -An -v -tx1 /sys/kernel/notes | tr -d ' \n' |
		sed -n 's/.*040000001400000003000000474e5500\(.\{40\}\).*/\1/p')
	[ -n "$id" ] || skip "the kernel has no build id"
	text=$(awk '$3 == "_stext" { print substr($1, 9) }' /proc/kallsyms)
	entry=$(awk '$3 == "do_syscall_64" { print substr($1, 9) }' /proc/kallsyms)
	printf '.text\n.skip %d\n.type from_vmlinux,@function\nfrom_vmlinux: .fill 4096,1,0x90
		.size from_vmlinux,4096\n' $((0x$entry - 0x$text)) >vmlinux.s
	$CC -g -nostdlib -static vmlinux.s -o vmlinux -Wl,-e,0,-Ttext=0xffffffff90000000,--build-id=0x"$id"
}
