# shellcheck shell=sh disable=SC2154 # run sets the variables
# The monitor on machines in trouble. LONG is the seconds of the runs that fill history.

: "${LONG:=600}"

start_loop() {
	start sh -c "trap 'kill \$! 2>/dev/null; exit' TERM; while :; do $1 & wait; done"
}

start_demos() {
	$CC -O2 -g -pthread "$workloads/demo.c" -o demo
	for _ in $(seq $(($1 * $(nproc)))); do
		start ./demo split 3600
	done
}

bench_mixed() {
	prepare_jobs
	$CC -O2 -g -pthread "$workloads/waits.c" -o waits
	start ./waits thousands 3600
	start node "$workloads/hot.js" json 3600
	start_loop "$clang_job"
	sleep 3
	side_by_side 'clang, node and 2,000 idle threads' JsonParser 10 4 4 -F 4000 -d 2
	stop
}

bench_flood() {
	start_demos 1
	side_by_side 'Every CPU busy in three functions' parse 20 0 0 -F $((100000 / $(nproc))) -d 2
	stop
}

# A second symtop has its history filled meanwhile, and is measured once the machine is steady.
bench_churn() {
	back='key [ drawn'
	# shellcheck disable=SC2086 # lists of steps
	measure wait $((LONG + 40)) cpu 40 $back $back $back key '{' drawn key '{' drawn \
		-- "$symtop" -F 4000 -d 2 >history &
	filled=$!
	for _ in 1 2; do
		start sh -c 'while :; do /bin/true; done'
	done
	before=$(awk '$1 == "processes" { print $2 }' /proc/stat)
	measure wait $((LONG / 4)) memory wait $((LONG / 4)) memory wait $((LONG / 4)) memory \
		cpu $((LONG / 4)) memory -- "$symtop" >ours
	rate=$(awk -v before="$before" -v long="$LONG" '$1 == "processes" { print int(($2 - before) / long) }' /proc/stat)
	measure wait 5 cpu 10 memory -- perf top -F 997 -d 1 >theirs
	stop
	heading "Two shell loops that start $rate processes a second"
	compare 'CPU, % of one' "$(median ours 4)" "$(median theirs 1)" 0
	alone "perf top's peak memory after 15 s, MiB" "$(median theirs 2)"
	for quarter in 1 2 3; do
		alone "peak memory after $((quarter * LONG / 4)) s, MiB" "$(median ours "$quarter")"
	done
	alone "peak memory after $LONG s, MiB" "$(median ours 5)" 40

	start_demos 1
	wait $filled
	measure wait 8 cpu 40 -- perf top -F 4000 -d 2 >theirs
	stop
	heading "Every CPU busy in three functions, with that history, -F 4000 -d 2"
	compare 'CPU, % of one' "$(median history 1)" "$(median theirs 1)" 10
	alone 'the slowest of five steps in time, ms' "$(cut -d ' ' -f 2- history | tr ' ' '\n' | sort -n | tail -n 1)" 20
}

bench_steps() {
	prepare_jobs
	start_loop "$clang_job"
	start_loop "$clang_job -o other.o"
	back='key [ drawn'
	# shellcheck disable=SC2086 # lists of steps
	measure wait 35 $back $back $back key '{' drawn key '{' drawn -- "$symtop" -F 4000 >ours
	stop
	printf '\nTwo loops of clang at 4000 Hz\n'
	alone 'the slowest of five steps in time, ms' "$(tr ' ' '\n' <ours | sort -n | tail -n 1)" 20
}

bench_overload() {
	start_demos 15
	"$symtop" -e cpu-clock --duration 10 --format json >report.json
	measure see parse wait 3 key s see By wait 1 key p see '(' wait 1 key '?' see 'this help' -- "$symtop" >ours
	stop
	printf '\n15 busy processes for each CPU\n'
	alone 'samples missing, % of those due' "$(jq "100 - 100 * (.samples + .idle) / .seconds / 997 / $(nproc)" report.json)" 1
	alone 'samples without a name, %' "$(jq '[.rows[] | select(.symbol | test("^0x|loading")) | .overhead] | add // 0' report.json)" 1
	alone "top function's name, ms" "$(median ours 1)"
	alone 'the slowest of three keys, ms' "$(cut -d ' ' -f 2- ours | tr ' ' '\n' | sort -n | tail -n 1)"
}

bench_felt() {
	$CC -O2 -g -pthread "$workloads/demo.c" -o demo
	prepare_jobs
	heading 'How much longer a program takes, %'
	for job in './demo batch 1.5' "$clang_job"; do
		rm -f none ours-* theirs-*
		for _ in $(seq $((2 * ROUNDS + 1))); do
			# shellcheck disable=SC2086 # a command
			{
				time_under '' $job >>none
				time_under "$symtop" $job >>ours-997
				time_under "$symtop -F 4000" $job >>ours-4000
				time_under 'perf top -F 997' $job >>theirs-997
				time_under 'perf top' $job >>theirs-4000
			}
		done
		slowdowns "${job%% *}, 997 Hz (symtop's default)" none ours-997 theirs-997
		slowdowns "${job%% *}, 4000 Hz (perf top's)" none ours-4000 theirs-4000
	done
}
