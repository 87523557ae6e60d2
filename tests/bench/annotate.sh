# shellcheck shell=sh disable=SC2154 # run sets the variables
# From the key to an annotation.

# time_annotation FILE TEXT COMMAND...: from the key to that text on the screen.
time_annotation() {
	file=$1 text=$2
	shift 2
	rm -f "$file"
	for _ in $(seq "$ROUNDS"); do
		measure wait 4 key a see "$text" -- "$@" >>"$file"
	done
}

# Many copies of one unit with thousands of types make hundreds of MB of DWARF.
build_with_much_dwarf() {
	awk 'BEGIN { for (i = 0; i < 40000; i++)
		printf "struct s%d { int a, b; long c, d; char *e, *f; struct s%d *g; };\n", i, i
		print "__attribute__((used)) static int f(int x) { return x + 1; }" }' >types.c
	$CC -O1 -g -fno-eliminate-unused-debug-types -c types.c
	# shellcheck disable=SC2046 # a list of files
	$CC -O2 -g "$workloads/named.c" $(yes types.o | head -n 80) -o much-dwarf
}

build_long_function() {
	awk 'BEGIN { print "volatile long v; int main(void) { for (;;) {"
		for (i = 0; i < 25000; i++) printf "if (v != %d) v = 0;\n", i + 1
		print "} }" }' >long.c
	$CC -O0 -g long.c -o long-function
}

bench_annotate() {
	start node "$workloads/hot.js" json 3600
	sleep 1
	time_annotation ours 'mov' "$symtop" -F 4000 -d 2 --dsos "$(basename "$node_file")"
	time_annotation theirs 'mov' perf top -F 4000 -d 2 --dsos "$(basename "$node_file")"
	stop
	heading "Annotating node's hottest function"
	compare 'key to drawn screen, ms' "$(median ours 1)" "$(median theirs 1)" 10

	build_with_much_dwarf
	start ./much-dwarf 3600
	time_annotation code imul "$symtop" -p $!
	time_annotation source SPIN "$symtop" -p $!
	stop
	printf '\nA program with %s MB of debug information\n' $(($(stat -c %s much-dwarf) / 1000000))
	alone 'key to instructions, ms' "$(median code 1)"
	alone 'key to source lines, ms' "$(median source 1)"

	build_long_function
	start ./long-function
	down=$(printf '\033[6~')
	for _ in $(seq "$ROUNDS"); do
		measure wait 2 key f wait 0.2 key a see cmp wait 2 key "$down" drawn key "$down" drawn \
			key "$(printf '\t')" drawn -- "$symtop" -p $!
	done >long
	stop
	printf '\nA function of %s instructions\n' \
		"$(objdump --disassemble=main long-function | grep -cE '^ +[0-9a-f]+:	[0-9a-f ]+	')"
	alone 'key to instructions, ms' "$(median long 1)"
	alone 'a page down, ms' "$(median long 3)" 16
	alone 'to the next hot instruction, ms' "$(median long 4)" 16
}
