# shellcheck shell=sh disable=SC2154 # run sets the variables
# The whole monitor on made-up rings, for a machine far larger than this one.

# make_library FILE FUNCTIONS
make_library() {
	awk -v count="$2" 'BEGIN { print ".section .note.GNU-stack,\"\"; .text; .globl first, last; first:"
		for (i = 0; i < count; i++)
			printf ".type work_%d,%%function; work_%d: .skip 16; .size work_%d,16\n", i, i, i
		print "last: .skip 16" }' >library.s
	$CC -shared library.s -o "$1"
}

# at_scale CPUS THREADS FUNCTIONS
at_scale() {
	make_library library.so "$3"
	export CPUS="$1" THREADS="$2" LIBRARY="$PWD/library.so"
	set -- "$tools/synthetic" -e cpu-clock --no-counters
	"$@" --duration 10 --format json -E 1 >report.json
	measure see work_ wait 30 cpu 10 memory \
		key "$(printf '\033OB')" answered wait 0.7 key "$(printf '\033OB')" answered wait 0.7 \
		key p see '(50' wait 2 key "$(printf '\033OD')" answered wait 2 key '[' see ago wait 2 \
		key '[' answered wait 1 key s see By -- "$@" >figures
	printf '\n%s CPUs at 997 Hz, %s threads, %s functions\n' "$CPUS" "$THREADS" "$(grep -c work_ library.s)"
	alone 'samples lost in 10 s' "$(jq .lost report.json)" 1
	alone 'CPU, % of one' "$(median figures 2)"
	alone 'CPU for each sample, ns' "$(awk "BEGIN { print $(median figures 2) * 1e7 / $CPUS / 997 }")"
	alone 'peak memory, MiB' "$(median figures 3)"
	alone 'a key that moves, ms' "$(awk '{ print ($4 > $5 ? $4 : $5) }' figures)" 50
	alone 'a zoom into a process, ms' "$(median figures 6)" 50
	alone 'back out of it, ms' "$(median figures 7)" 50
	alone 'a step back in time, ms' "$(median figures 9)" 50
	alone 'another grouping, ms' "$(median figures 10)" 50
}

bench_scale() {
	at_scale 26 5000 20000
	at_scale 256 50000 200000
}
