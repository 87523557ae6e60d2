# shellcheck shell=sh disable=SC2154 # run sets the variables
# What stacks cost symtop and the profiled program.

# stack_costs TITLE TEXT TARGET OURS THEIRS RATE
stack_costs() {
	rm -f ours theirs
	for _ in $(seq "$ROUNDS"); do
		# shellcheck disable=SC2086 # lists of options
		measure see "$2" wait 4 cpu 10 memory -- "$symtop" $4 -F "$6" -d 2 >>ours
		# shellcheck disable=SC2086
		measure see "$2" wait 4 cpu 10 memory -- perf top $5 -F "$6" -d 2 >>theirs
	done
	heading "$1: symtop $4 and perf top $5, at $6 Hz"
	compare 'CPU once warm, % of one' "$(median ours 2)" "$(median theirs 2)" "$3"
	compare 'peak memory, MiB' "$(median ours 3)" "$(median theirs 3)" 0
	# shellcheck disable=SC2086
	"$symtop" $4 -F "$6" --duration 5 --format json -E 1 >report.json
	alone 'samples lost in 5 s' "$(jq .lost report.json)" 1
}

# perf_whole_stacks SIZE COMMAND...: the percentage of perf's stacks that reach a thread's start.
perf_whole_stacks() {
	size=$1
	shift
	perf record -q --call-graph "dwarf,$size" -F 997 -m 32M -o perf.data -- "$@" >/dev/null
	perf script -i perf.data -F tid,ip,sym --no-inline 2>/dev/null |
		awk -v RS= '{ all++ } / (_start|__libc_start_main[_a-z]*|_*clone3?|start_thread)(\n|$)/ { whole++ }
			END { print 100 * whole / all }'
}

# wholeness TITLE COMMAND...
wholeness() {
	title=$1
	shift
	for size in 8192 16384 32768 65528; do
		"$symtop" --call-graph "dwarf,$size" --format json -E 1 -- "$@" >report.json 2>/dev/null
		theirs=-
		[ "$size" != 8192 ] && [ "$size" != 65528 ] || theirs=$(perf_whole_stacks "$size" "$@")
		printf '%-42s %9.1f %9.4s\n' "$title, $size bytes" "$(jq .whole_stacks report.json)" "$theirs"
	done
}

# Real programs that end by themselves, as commands in $clang_job, $node_job and $java_job.
prepare_jobs() {
	$CC -O2 -g -pthread -fomit-frame-pointer "$workloads/stacks.c" -o stacks
	printf '#include <%s>\n' iostream map regex >job.cc
	echo 'int main(int, char **v) { std::regex r(v[1]); std::map<std::string, int> m;
		for (std::string s; std::getline(std::cin, s);) m[s] += std::regex_search(s, r); }' >>job.cc
	mkdir -p java
	awk 'BEGIN { for (i = 0; i < 150; i++) { file = "java/C" i ".java"
		print "import java.util.*; import java.util.stream.*; class C" i " {" >file
		for (j = 0; j < 8; j++) print "Object f" j "(List<Integer> l) { return l.stream().filter(x -> x > " j \
			").collect(Collectors.groupingBy(x -> x % 7)); }" >file
		print "}" >file; close(file) } }'
	ls java/*.java >sources
	clang_job='clang++ -O2 -c job.cc'
	node_job="node $workloads/job.js"
	java_job='javac -J-XX:+PreserveFramePointer -d classes @sources'
}

bench_stacks() {
	prepare_jobs
	$CC -O2 -g -pthread -fno-omit-frame-pointer "$workloads/stacks.c" -o stacks-fp
	start ./stacks plain 3600
	for rate in 997 4000; do
		stack_costs '20 calls deep' leaf 10 -g '--call-graph dwarf' "$rate"
	done
	stop
	start ./stacks-fp plain 3600
	stack_costs 'With frame pointers' leaf 5 '--call-graph fp' -g 4000
	stack_costs 'With frame pointers' leaf 5 -g -g 4000
	stop
	start_loop "$clang_job"
	for rate in 997 4000; do
		stack_costs 'A loop of clang' llvm 10 -g '--call-graph dwarf' "$rate"
		# With its usual copy, perf walks few frames of these stacks.
		stack_costs 'The same, with equal copies' llvm 10 -g '--call-graph dwarf,65528' "$rate"
	done
	stop
	heading 'Whole stacks, %, by the size of the copy' 'perf'
	wholeness '20 calls deep' ./stacks plain 1
	# shellcheck disable=SC2086 # commands
	{
		wholeness clang $clang_job
		wholeness node $node_job
		wholeness javac $java_job
	}
}

# The seconds that a command takes while a profiler watches the whole machine from a terminal.
time_under() {
	watcher=$1
	shift
	# shellcheck disable=SC2086 # a command
	[ -z "$watcher" ] || start "$tools/measure" wait 3600 -- $watcher
	sleep "$([ -z "$watcher" ] && echo 0 || echo 3)"
	measure ends -- "$@"
	stop
}

# The profilers take turns, so that a slow minute of the machine is slow for all.
bench_slowdown() {
	prepare_jobs
	heading 'How much longer a program takes under stacks, %' 'perf top'
	for job in "$clang_job" "$node_job" "$java_job"; do
		rm -f none ours-* theirs-*
		for _ in $(seq $((2 * ROUNDS + 1))); do
			# shellcheck disable=SC2086 # a command
			time_under '' $job >>none
			for rate in ${RATES:-997 4000}; do
				# shellcheck disable=SC2086
				time_under "$symtop -g -F $rate" $job >>"ours-$rate"
				# shellcheck disable=SC2086
				time_under "perf top --call-graph dwarf -F $rate" $job >>"theirs-$rate"
			done
		done
		for rate in ${RATES:-997 4000}; do
			slowdowns "${job%% *}, $rate Hz" none "ours-$rate" "theirs-$rate"
		done
	done
}
