# shellcheck shell=sh
# Made-up sysfs trees, for SYSFS_PATH. Both the unit tests and the shell tests make them:
#	sh sysfs.sh FOLDER MACHINE

cpus=$1/devices/system/cpu
devices=$1/bus/event_source/devices

put() {
	mkdir -p "$(dirname "$1")"
	echo "$2" >"$1"
}

# pmu NAME TYPE [FILE=TEXT]...
pmu() {
	folder=$devices/$1
	put "$folder/type" "$2"
	shift 2
	for entry; do
		put "$folder/${entry%%=*}" "${entry#*=}"
	done
}

# x86 VENDOR FAMILY MODEL [SMT]
x86() {
	put "$cpus/modalias" "cpu:type:x86,ven$1fam$2mod$3:feature:,0000,0001"
	put "$cpus/smt/active" "${4:-0}"
}

intel_core() {
	pmu "$@" format/event=config:0-7 format/umask=config:8-15 format/edge=config:18 \
		format/inv=config:23 format/cmask=config:24-31 format/ldlat=config1:0-15 \
		format/offcore_rsp=config1:0-63 events/cpu-cycles=event=0x3c \
		events/instructions=event=0xc0 events/mem-loads=event=0xcd,umask=0x1,ldlat=3 \
		events/mem-stores=event=0xd0,umask=0x82
}

# with_aux NAME TYPE: the memory events of Golden Cove.
with_aux() {
	pmu "$1" "$2" events/mem-loads-aux=event=0x03,umask=0x82 \
		events/mem-stores=event=0xcd,umask=0x2
}

# with_slots NAME TYPE [deep]
with_slots() {
	pmu "$1" "$2" events/slots=event=0x00,umask=0x4 events/topdown-retiring=event=0x00,umask=0x80 \
		events/topdown-bad-spec=event=0x00,umask=0x81 events/topdown-fe-bound=event=0x00,umask=0x82 \
		events/topdown-be-bound=event=0x00,umask=0x83
	[ -z "${3:-}" ] || pmu "$1" "$2" events/topdown-heavy-ops=event=0x00,umask=0x84 \
		events/topdown-br-mispredict=event=0x00,umask=0x85 \
		events/topdown-fetch-lat=event=0x00,umask=0x86 events/topdown-mem-bound=event=0x00,umask=0x87
}

amd() {
	x86 0002 "$1" "$2"
	pmu cpu 4 format/event=config:0-7,32-35 format/umask=config:8-15 format/cmask=config:24-31
	pmu msr 9 events/aperf=event=0x01 events/mperf=event=0x02
	pmu ibs_op 11 format/cnt_ctl=config:19
	for box in 0 1; do
		pmu "amd_umc_$box" "2$box" cpumask=0 format/event=config:0-7 format/rdwrmask=config:8-9
	done
}

# arm NAME TYPE CPUS MIDR SLOTS
arm() {
	put "$cpus/cpu${3%-*}/regs/identification/midr_el1" "$4"
	pmu "$1" "$2" "cpus=$3" "caps/slots=$5" format/event=config:0-15 format/long=config1:0 \
		events/cpu_cycles=event=0x0011 events/inst_retired=event=0x0008 \
		events/br_mis_pred=event=0x0010 events/l2d_cache=event=0x0016 \
		events/l2d_cache_refill=event=0x0017
	[ "$5" = 0x00000000 ] || pmu "$1" "$2" events/op_retired=event=0x003a events/op_spec=event=0x003b \
		events/stall_slot_backend=event=0x003d events/stall_slot_frontend=event=0x003e \
		events/stall_slot=event=0x003f events/stall_backend=event=0x0024 \
		events/stall_backend_mem=event=0x4005
}

# A hybrid whose PMUs are really the kernel's software one, so that its events open anywhere. Event
# 0 is cpu-clock, 2 page-faults, 3 context-switches, 5 minor-faults and 9 counts nothing.
pretend() {
	x86 0000 0006 00ff
	pmu "$1" 1 "cpus=$2" format/event=config:0-7 events/cpu_cycles=event=0 \
		events/inst_retired=event=2 events/br_mis_pred=event=3 events/l1d_cache_refill=event=5 \
		events/topdown-retiring=event=2 \
		events/topdown-bad-spec=event=9 events/topdown-fe-bound=event=3 \
		events/topdown-be-bound=event=0 events/topdown-mem-bound=event=0
}

# pretend_memory NAME CPUS: likewise with Intel's events for memory. Both count page faults.
pretend_memory() {
	pretend "$@"
	pmu "$1" 1 format/ldlat=config1:0-15 events/mem-loads=event=2,ldlat=3 \
		events/mem-stores=event=2
}

pmu software 1
pmu msr 9 format/event=config:0-63 events/tsc=event=0x00
case $2 in
skylake | skylake-smt)
	x86 0000 0006 0055 "$([ "$2" = skylake ] && echo 0 || echo 1)"
	intel_core cpu 4
	pmu intel_pt 8
	pmu hv_24x7 30 format/core=config:0-15 format/far=config3:0-7 'events/by-core=core=?'
	for box in 0 1 10; do
		pmu "uncore_imc_$box" "2$box" cpumask=0,2 format/event=config:0-7 format/umask=config:8-15 \
			events/cas_count_read=event=0x04,umask=0x03 events/cas_count_read.unit=MiB \
			events/cas_count_read.scale=6.103515625e-5 \
			events/cas_count_write=event=0x04,umask=0x0c events/cas_count_write.unit=MiB \
			events/cas_count_write.scale=6.103515625e-5
	done
	put "$1/kernel/tracing/available_events" "$(printf '%s\n' sched:sched_switch sched:sched_wakeup \
		syscalls:sys_enter_read)"
	put "$1/kernel/tracing/events/sched/sched_switch/id" 316
	put "$1/kernel/tracing/events/sched/sched_wakeup/id" 318
	put "$1/kernel/tracing/events/syscalls/sys_enter_read/id" 700
	;;
icelake)
	x86 0000 0006 006A
	intel_core cpu 4
	with_slots cpu 4
	;;
sapphire-rapids)
	x86 0000 0006 008F
	intel_core cpu 4
	with_slots cpu 4 deep
	with_aux cpu 4
	;;
alder-lake)
	x86 0000 0006 0097
	intel_core cpu_core 4 cpus=0-3
	with_slots cpu_core 4 deep
	with_aux cpu_core 4
	intel_core cpu_atom 10 cpus=4-7
	pmu cpu_atom 10 events/mem-loads=event=0xd0,umask=0x5,ldlat=3 events/topdown-retiring=event=0xc2 \
		events/topdown-bad-spec=event=0x73 events/topdown-fe-bound=event=0x71 \
		events/topdown-be-bound=event=0x74 events/mem-stores=event=0xd0,umask=0x6
	for box in 0 1; do
		pmu "uncore_imc_free_running_$box" "2$box" cpumask=0 format/event=config:0-7 \
			format/umask=config:8-15 events/data_read=event=0xff,umask=0x20 \
			events/data_read.scale=6.103515625e-5 events/data_write=event=0xff,umask=0x30 \
			events/data_write.scale=6.103515625e-5
	done
	;;
zen3) amd 0019 0001 ;;
zen4) amd 0019 0061 ;;
zen5) amd 001A 0044 ;;
neoverse-n1) arm armv8_pmuv3_0 8 0-3 0x00000000414fd0c1 0x00000000 ;;
neoverse-v1) arm armv8_pmuv3_0 8 0-3 0x00000000411fd401 0x00000008 ;;
neoverse-n2-r0p0) arm armv8_pmuv3_0 8 0-3 0x00000000410fd490 0x00000005 ;;
neoverse-n2) arm armv8_pmuv3_0 8 0-3 0x00000000410fd493 0x00000005 ;;
neoverse-v2) arm armv8_pmuv3_0 8 0-3 0x00000000410fd4f1 0x00000008 ;;
big-little)
	arm armv8_cortex_a55 8 0-3 0x00000000412fd050 0x00000000
	arm armv8_cortex_a76 9 4-7 0x00000000414fd0b0 0x00000000
	;;
pretend-memory)
	pretend_memory big 0
	pmu big 1 events/mem-loads-aux=event=9
	pretend_memory little 1-8191
	;;
pretend)
	pretend big 0
	pretend little 1-8191
	;;
*) exit 1 ;;
esac
