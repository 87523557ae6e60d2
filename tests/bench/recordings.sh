# shellcheck shell=sh disable=SC2154 # run sets the variables
# report and record beside perf's. It needs GNU time, and 500 MB in TMPDIR.

# Prints the milliseconds that a command takes, its CPU's milliseconds, and its peak MiB.
costs() {
	# shellcheck disable=SC2016 # for the inner shell
	wall=$(measure ends -- time -o costs -f '%U %S %M' \
		sh -c 'exec "$@" >output 2>errors' sh "$@")
	awk -v wall="$wall" 'NR == 1 && NF == 3 { print wall, 1000 * ($1 + $2), $3 / 1024; next }
		{ exit 1 }' costs
}

# report_costs TITLE SHORT SAMPLES TARGET: on the samples of SHORT, repeated with later times.
report_costs() {
	"$tools/repeat" "$2" "$3" >long.data
	sync long.data
	rm -f ours theirs
	for _ in $(seq "$ROUNDS"); do
		costs "$symtop" report --stdio -i long.data >>ours
		grep -q " $3 samples" output
		# perf would run addr2line, and symtop shows inlined calls only on request.
		costs perf report --stdio --no-inline -i long.data >>theirs
	done
	heading "report --stdio: $1, $3 samples in $(($(wc -c <long.data) / 1000000)) MB" perf
	compare 'time, s' "$(median ours 1 | awk '{ print $1 / 1000 }')" \
		"$(median theirs 1 | awk '{ print $1 / 1000 }')" "$4"
	compare 'CPU, s' "$(median ours 2 | awk '{ print $1 / 1000 }')" \
		"$(median theirs 2 | awk '{ print $1 / 1000 }')" 0
	compare 'peak memory, MiB' "$(median ours 3)" "$(median theirs 3)" 0
	rm long.data
}

# record_costs OPTION...: of the process $recorded, with the same options for both.
record_costs() {
	set -- -e cpu-clock -p "$recorded" -o short.data "$@"
	rm -f ours theirs
	for _ in $(seq "$ROUNDS"); do
		costs "$symtop" record "$@" -- sleep 1 >>ours
		costs perf record "$@" -- sleep 1 >>theirs
	done
	# perf leaves much of its work for the end, so only whole runs compare. These run together.
	mkdir -p apart
	(cd apart && costs perf record "$@" -- sleep 15) >theirs.long &
	costs "$symtop" record "$@" -- sleep 15 >ours.long
	wait $!
	shift 6
	heading "record $*" perf
	compare 'CPU for 1 s, ms' "$(median ours 2)" "$(median theirs 2)" 1
	compare 'CPU for 15 s, ms' "$(median ours.long 2)" "$(median theirs.long 2)" 1
	compare 'peak memory, MiB' "$(median ours 3)" "$(median theirs 3)" 0
}

bench_recordings() {
	prepare_jobs
	$CC -O2 -g -pthread "$workloads/demo.c" -o demo
	set -- perf record -q -e cpu-clock
	"$@" -F 20000 -o demo.data ./demo split 1
	"$@" -F 999 --call-graph dwarf -o stacks.data ./stacks plain 1
	# shellcheck disable=SC2086 # a command
	"$@" -F 4000 -o clang.data $clang_job
	# shellcheck disable=SC2086
	"$@" -F 250 --call-graph dwarf -o clang-stacks.data $clang_job
	report_costs 'three functions' demo.data 1000000 5
	report_costs clang clang.data 1000000 5
	report_costs 'three functions' demo.data 10000000 10
	report_costs clang clang.data 10000000 10
	report_costs '20 calls deep, DWARF stacks' stacks.data 50000 10
	report_costs 'clang, DWARF stacks' clang-stacks.data 50000 10
	start ./stacks plain 3600
	recorded=$!
	record_costs -F 4000
	record_costs -F 997 --call-graph dwarf,8192
	stop
}
