#include "event/models.h"

#include "base/file.h"
#include "base/text.h"

#define END                                                                                        \
	{                                                                                          \
		NULL, NULL                                                                         \
	}

/* clang-format off */

/* "find NODE" is the event to sample for the code that is behind a node of the tree. */
static const struct definition common[] = {
	{ "seconds", "duration_time / 1e9" },
	{ "cpus", "busy_time / duration_time" },
	{ "ghz", "cycles / busy_time" },
	{ "turbo", "cycles / ref-cycles" },
	{ "turbo", "aperf / mperf" },
	{ "ipc", "instructions / cycles" },
	{ "cpi", "cycles / instructions" },
	{ "kilo", "instructions / 1000" },
	{ "cache_miss_rate", "cache-misses / cache-references" },
	{ "cache_mpki", "cache-misses / kilo" },
	{ "l1d_miss_rate", "L1-dcache-load-misses / L1-dcache-loads" },
	{ "l1i_miss_rate", "L1-icache-load-misses / L1-icache-loads" },
	{ "llc_miss_rate", "LLC-load-misses / LLC-loads" },
	{ "branch_miss_rate", "branch-misses / branches" },
	{ "branch_mpki", "branch-misses / kilo" },
	{ "dtlb_miss_rate", "dTLB-load-misses / dTLB-loads" },
	{ "dtlb_mpki", "dTLB-load-misses / kilo" },
	{ "itlb_mpki", "iTLB-load-misses / kilo" },
	{ "faults_per_second", "page-faults / seconds" },
	{ "switches_per_second", "context-switches / seconds" },
	{ "migrations_per_second", "cpu-migrations / seconds" },

	/* Intel's memory controllers count in MiB, and AMD's in commands for 64 bytes. */
	{ "memory_read", "imc_read * 1.048576 / seconds" },
	{ "memory_read", "umc_read * 64e-6 / seconds" },
	{ "memory_write", "imc_write * 1.048576 / seconds" },
	{ "memory_write", "umc_write * 64e-6 / seconds" },
	{ "memory_bandwidth", "memory_read + memory_write" },
	{ "imc_read", "@uncore_imc/cas_count_read/" },
	{ "imc_read", "@uncore_imc/data_reads/" },
	{ "imc_read", "@uncore_imc_free_running/data_read/" },
	{ "imc_write", "@uncore_imc/cas_count_write/" },
	{ "imc_write", "@uncore_imc/data_writes/" },
	{ "imc_write", "@uncore_imc_free_running/data_write/" },
	{ "umc_read", "@amd_umc/event=0x0a,rdwrmask=1/" },
	{ "umc_write", "@amd_umc/event=0x0a,rdwrmask=2/" },

	/* These need a model for the rest. */
	{ "l2_requests_pki", "l2_requests / kilo" },
	{ "l2_miss_rate", "l2_misses / l2_requests" },
	{ "l2_mpki", "l2_misses / kilo" },
	{ "uops_per_cycle", "uops_done / cycles" },
	{ "uops_per_instruction", "uops_done / instructions" },
	{ "uops_wasted", "1 - uops_done / uops_begun" },
	{ "fetch_bandwidth", "frontend_bound - fetch_latency" },
	{ "machine_clears", "bad_speculation - branch_mispredicts" },
	{ "core_bound", "backend_bound - memory_bound" },
	{ "light_operations", "retiring - heavy_operations" },

	{ "find retiring", "instructions" },
	{ "find bad_speculation", "branch-misses" },
	{ "find frontend_bound", "stalled-cycles-frontend" },
	{ "find frontend_bound", "L1-icache-load-misses" },
	{ "find backend_bound", "stalled-cycles-backend" },
	{ "find backend_bound", "cache-misses" },
	{ "find memory_bound", "cache-misses" },
	{ "find core_bound", "cycles" },
	{ "find smt_contention", "cycles" },
	END
};

/* Any Intel core whose driver names the four parts: efficiency cores, and those after our tables. */
static const struct definition intel[] = {
	{ "all_slots", "topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound" },
	{ "retiring", "topdown-retiring / all_slots" },
	{ "bad_speculation", "topdown-bad-spec / all_slots" },
	{ "frontend_bound", "topdown-fe-bound / all_slots" },
	{ "backend_bound", "topdown-be-bound / all_slots" },
	{ "heavy_operations", "topdown-heavy-ops / all_slots" },
	{ "branch_mispredicts", "topdown-br-mispredict / all_slots" },
	{ "fetch_latency", "topdown-fetch-lat / all_slots" },
	{ "memory_bound", "topdown-mem-bound / all_slots" },
	END
};

/* What Skylake, Ice Lake and Sapphire Rapids share. */
static const struct definition big_core[] = {
	{ "l1_bound", "(cycle_activity.stalls_mem_any - cycle_activity.stalls_l1d_miss) / cycles" },
	{ "l2_bound", "(cycle_activity.stalls_l1d_miss - cycle_activity.stalls_l2_miss) / cycles" },
	{ "l3_bound", "(cycle_activity.stalls_l2_miss - cycle_activity.stalls_l3_miss) / cycles" },
	{ "dram_bound", "cycle_activity.stalls_l3_miss / cycles" },
	{ "store_bound", "exe_activity.bound_on_stores / cycles" },
	{ "branch_mispredicts", "bad_speculation * br_misp_retired.all_branches"
	  " / (br_misp_retired.all_branches + machine_clears.count)" },
	{ "memory_bound", "backend_bound * (cycle_activity.stalls_mem_any + exe_activity.bound_on_stores)"
	  " / (cycle_activity.stalls_total + exe_activity.1_ports_util"
	  " + retiring * exe_activity.2_ports_util + exe_activity.bound_on_stores)" },
	{ "uops_begun", "uops_issued.any" },
	{ "uops_done", "uops_retired.slots" },
	{ "l2_requests", "@rff24" },
	{ "l2_misses", "@r3f24" },
	{ "packed", "fp_arith_inst_retired.128b_packed_double + fp_arith_inst_retired.256b_packed_double"
	  " + fp_arith_inst_retired.512b_packed_double" },
	{ "vectorized", "packed / (packed + fp_arith_inst_retired.scalar_double)" },
	{ "mflops_dp", "(fp_arith_inst_retired.scalar_double + 2 * fp_arith_inst_retired.128b_packed_double"
	  " + 4 * fp_arith_inst_retired.256b_packed_double + 8 * fp_arith_inst_retired.512b_packed_double)"
	  " / 1e6 / seconds" },

	{ "find frontend_bound", "frontend_retired.latency_ge_4" },
	{ "find fetch_bandwidth", "frontend_retired.dsb_miss" },
	{ "find bad_speculation", "br_misp_retired.all_branches" },
	{ "find machine_clears", "machine_clears.count" },
	{ "find memory_bound", "mem_load_retired.l1_miss" },
	{ "find l1_bound", "mem_load_retired.l1_hit" },
	{ "find l2_bound", "mem_load_retired.l2_hit" },
	{ "find l3_bound", "mem_load_retired.l3_hit" },
	{ "find dram_bound", "mem_load_retired.l3_miss" },
	{ "find store_bound", "mem_inst_retired.all_stores" },

	{ "br_misp_retired.all_branches", "@rc5" },
	{ "cycle_activity.stalls_l1d_miss", "@rc000ca3" },
	{ "cycle_activity.stalls_l2_miss", "@r50005a3" },
	{ "cycle_activity.stalls_l3_miss", "@r60006a3" },
	{ "cycle_activity.stalls_mem_any", "@r140014a3" },
	{ "cycle_activity.stalls_total", "@r40004a3" },
	{ "exe_activity.1_ports_util", "@r2a6" },
	{ "exe_activity.2_ports_util", "@r4a6" },
	{ "exe_activity.bound_on_stores", "@r20040a6" },
	{ "fp_arith_inst_retired.scalar_double", "@r1c7" },
	{ "fp_arith_inst_retired.128b_packed_double", "@r4c7" },
	{ "fp_arith_inst_retired.256b_packed_double", "@r10c7" },
	{ "fp_arith_inst_retired.512b_packed_double", "@r40c7" },
	{ "frontend_retired.dsb_miss", "@r1c6,config1=0x11" },
	{ "idq_uops_not_delivered.core", "@r19c" },
	{ "machine_clears.count", "@r10401c3" },
	{ "mem_inst_retired.all_stores", "@r82d0" },
	{ "mem_load_retired.l1_hit", "@r1d1" },
	{ "mem_load_retired.l1_miss", "@r8d1" },
	{ "mem_load_retired.l2_hit", "@r2d1" },
	{ "mem_load_retired.l3_hit", "@r4d1" },
	{ "mem_load_retired.l3_miss", "@r20d1" },
	{ "uops_issued.any", "@r10e" },
	{ "uops_retired.slots", "@r2c2" },
	END
};

static const struct definition skylake[] = {
	{ "all_slots", "4 * core_cycles" },
	{ "core_cycles", "cycles" },
	{ "recovery", "int_misc.recovery_cycles" },
	{ "retiring", "uops_retired.slots / all_slots" },
	{ "bad_speculation", "(uops_issued.any - uops_retired.slots + 4 * recovery) / all_slots" },
	{ "frontend_bound", "idq_uops_not_delivered.core / all_slots" },
	{ "backend_bound", "1 - retiring - bad_speculation - frontend_bound" },
	{ "fetch_latency", "4 * idq_uops_not_delivered.cycles_0_uops_deliv.core / all_slots" },
	{ "heavy_operations", "(uops_retired.slots + uops_retired.macro_fused - instructions) / all_slots" },

	{ "exe_activity.bound_on_stores", "@r40a6" },
	{ "frontend_retired.latency_ge_4", "@r1c6,config1=0x400406" },
	{ "idq_uops_not_delivered.cycles_0_uops_deliv.core", "@r400019c" },
	{ "int_misc.recovery_cycles", "@r10d" },
	{ "uops_retired.macro_fused", "@r4c2" },
	END
};

/* A thread has the whole core while the other one sleeps, and otherwise half of it. */
static const struct definition skylake_smt[] = {
	{ "core_cycles", "cycles / 2 * (1 + cpu_clk_unhalted.one_thread_active / cpu_clk_unhalted.ref_xclk)" },
	{ "recovery", "int_misc.recovery_cycles_any / 2" },
	{ "recovery", "int_misc.recovery_cycles" }, /* without the privilege for both threads */

	{ "cpu_clk_unhalted.one_thread_active", "@r23c" },
	{ "cpu_clk_unhalted.ref_xclk", "@r13c" },
	{ "int_misc.recovery_cycles_any", "@r20010d" },
	END
};

/* The topdown-* events cannot be sampled, so each node has a second form from ordinary ones. */
static const struct definition icelake[] = {
	{ "all_slots", "topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound" },
	{ "all_slots", "slot_count" },
	{ "slot_count", "slots" },
	{ "slot_count", "topdown.slots_p" },
	{ "dropped", "int_misc.uop_dropping / slot_count" },
	{ "retiring", "topdown-retiring / all_slots" },
	{ "retiring", "uops_retired.slots / slot_count" },
	{ "frontend_bound", "topdown-fe-bound / all_slots - dropped" },
	{ "frontend_bound", "idq_uops_not_delivered.core / slot_count - dropped" },
	{ "backend", "topdown-be-bound / all_slots" },
	{ "backend", "topdown.backend_bound_slots / slot_count" },
	{ "backend_bound", "backend + 5 * int_misc.clears_count / slot_count" },
	{ "bad_speculation", "1 - retiring - frontend_bound - backend_bound" },
	{ "fetch_latency", "5 * idq_uops_not_delivered.cycles_0_uops_deliv.core / slot_count - dropped" },
	{ "heavy_operations", "uops_retired.slots / uops_issued.any * idq.ms_uops / slot_count"
	  " + retiring * (uops_decoded.dec0 - dec0_cycles) / idq.mite_uops" },
	/* Only Rocket Lake counts all requests, so these are the demand reads of data. */
	{ "l2_requests", "l2_rqsts.all_demand_data_rd" },
	{ "l2_misses", "l2_rqsts.demand_data_rd_miss" },

	{ "dec0_cycles", "@r1000156" },
	{ "frontend_retired.latency_ge_4", "@r1c6,config1=0x500406" },
	{ "idq.mite_uops", "@r479" },
	{ "idq.ms_uops", "@r3079" },
	{ "idq_uops_not_delivered.cycles_0_uops_deliv.core", "@r500019c" },
	{ "int_misc.clears_count", "@r104010d" },
	{ "int_misc.uop_dropping", "@r100d" },
	{ "l2_rqsts.all_demand_data_rd", "@re124" },
	{ "l2_rqsts.demand_data_rd_miss", "@r2124" },
	{ "topdown.backend_bound_slots", "@r2a4" },
	{ "topdown.slots_p", "@r1a4" },
	{ "uops_decoded.dec0", "@r156" },
	END
};

static const struct definition sapphire_rapids[] = {
	{ "backend_bound", "backend" },
	{ "fetch_latency", "topdown-fetch-lat / all_slots - dropped" },
	{ "fetch_latency", "6 * idq_uops_not_delivered.cycles_0_uops_deliv.core / slot_count - dropped" },
	{ "branch_mispredicts", "topdown-br-mispredict / all_slots" },
	{ "branch_mispredicts", "topdown.br_mispredict_slots / slot_count" },
	{ "memory_bound", "topdown-mem-bound / all_slots" },
	{ "memory_bound", "topdown.memory_bound_slots / slot_count" },
	{ "heavy_operations", "topdown-heavy-ops / all_slots" },
	{ "heavy_operations", "uops_retired.heavy / slot_count" },
	{ "l1_bound", "(exe_activity.bound_on_loads - memory_activity.stalls_l1d_miss) / cycles" },
	{ "l2_bound", "(memory_activity.stalls_l1d_miss - memory_activity.stalls_l2_miss) / cycles" },
	{ "l3_bound", "(memory_activity.stalls_l2_miss - memory_activity.stalls_l3_miss) / cycles" },
	{ "dram_bound", "memory_activity.stalls_l3_miss / cycles" },
	{ "l2_requests", "@rff24" },
	{ "l2_misses", "@r3f24" },
	{ "find heavy_operations", "uops_retired.heavy" },

	{ "exe_activity.bound_on_loads", "@r50021a6" },
	{ "frontend_retired.latency_ge_4", "@r1c6,config1=0x600406" },
	{ "idq_uops_not_delivered.cycles_0_uops_deliv.core", "@r600019c" },
	{ "int_misc.uop_dropping", "@r10ad" },
	{ "memory_activity.stalls_l1d_miss", "@r3000347" },
	{ "memory_activity.stalls_l2_miss", "@r5000547" },
	{ "memory_activity.stalls_l3_miss", "@r9000947" },
	{ "topdown.br_mispredict_slots", "@r8a4" },
	{ "topdown.memory_bound_slots", "@r10a4" },
	{ "uops_issued.any", "@r1ae" },
	{ "uops_retired.heavy", "@r1c2" },
	END
};

static const struct definition zen[] = {
	{ "uops_done", "ex_ret_ops" },
	{ "l2_requests", "l2_cache_req_stat.all" },
	{ "l2_misses", "l2_cache_req_stat.ic_dc_miss_in_l2" },

	{ "ex_ret_ops", "@rc1" },
	{ "l2_cache_req_stat.all", "@rff64" },
	{ "l2_cache_req_stat.ic_dc_miss_in_l2", "@r964" },
	END
};

static const struct definition zen4[] = {
	{ "wide", "6" },
	{ "all_slots", "wide * cycles" },
	{ "retiring", "ex_ret_ops / all_slots" },
	{ "bad_speculation", "(de_src_op_disp.all - ex_ret_ops) / all_slots" },
	{ "frontend_bound", "de_no_dispatch_per_slot.no_ops_from_frontend / all_slots" },
	{ "backend_bound", "de_no_dispatch_per_slot.backend_stalls / all_slots" },
	{ "smt_contention", "de_no_dispatch_per_slot.smt_contention / all_slots" },
	{ "fetch_latency", "wide * empty_cycles / all_slots" },
	{ "branch_mispredicts", "bad_speculation * ex_ret_brn_misp / (ex_ret_brn_misp + resyncs)" },
	{ "memory_bound", "backend_bound * ex_no_retire.load_not_complete / ex_no_retire.not_complete" },
	{ "heavy_operations", "ex_ret_ucode_ops / all_slots" },
	{ "uops_begun", "de_src_op_disp.all" },
	{ "mflops", "fp_ret_sse_avx_ops.all / 1e6 / seconds" },

	{ "find frontend_bound", "de_no_dispatch_per_slot.no_ops_from_frontend" },
	{ "find backend_bound", "de_no_dispatch_per_slot.backend_stalls" },
	{ "find memory_bound", "ex_no_retire.load_not_complete" },
	{ "find machine_clears", "resyncs" },
	{ "find heavy_operations", "ex_ret_ucode_ops" },

	{ "de_no_dispatch_per_slot.backend_stalls", "@r100001ea0" },
	{ "de_no_dispatch_per_slot.no_ops_from_frontend", "@r1000001a0" },
	{ "de_no_dispatch_per_slot.smt_contention", "@r1000060a0" },
	{ "de_src_op_disp.all", "@r7aa" },
	{ "empty_cycles", "@r1060001a0" },
	{ "ex_no_retire.load_not_complete", "@ra2d6" },
	{ "ex_no_retire.not_complete", "@r2d6" },
	{ "ex_ret_brn_misp", "@rc3" },
	{ "ex_ret_ucode_ops", "@r1000000c2" },
	{ "fp_ret_sse_avx_ops.all", "@r1f03" },
	{ "resyncs", "@r96" },
	END
};

/* A mask of FLOPs needs its low bits, which choose the operations; perf's tables leave them out. */
static const struct definition zen5[] = {
	{ "wide", "8" },
	{ "mflops_dp", "(fp_ret_sse_avx_ops.scalar_double + fp_ret_sse_avx_ops.packed_double) / 1e6 / seconds" },

	{ "empty_cycles", "@r1080001a0" },
	{ "fp_ret_sse_avx_ops.all", "@rf03" },
	{ "fp_ret_sse_avx_ops.packed_double", "@raf03" },
	{ "fp_ret_sse_avx_ops.scalar_double", "@r8f03" },
	{ "resyncs", "@r19f" },
	END
};

/* The names are sysfs aliases, which the driver lists only if the core has the event. */
static const struct definition arm[] = {
	{ "all_slots", "width * cycles" },
	{ "stalls", "stall_slot / all_slots" },
	{ "frontend", "stall_slot_frontend / all_slots" },
	{ "backend", "stall_slot_backend / all_slots" },
	{ "wasted", "(1 - op_retired / op_spec) * (1 - stalls)" },
	{ "retiring", "op_retired / op_spec * (1 - stalls)" },
	{ "bad_speculation", "wasted" },
	{ "frontend_bound", "frontend" },
	{ "backend_bound", "backend" },
	{ "memory_bound", "backend_bound * stall_backend_mem / stall_backend" },
	{ "uops_begun", "op_spec" },
	{ "uops_done", "op_retired" },
	{ "l2_requests", "l2d_cache" },
	{ "l2_misses", "l2d_cache_refill" },
	{ "find memory_bound", "stall_backend_mem" },
	END
};

/* The slots that are lost while the core recovers from a mispredicted branch count as stalls. */
static const struct definition neoverse_v1[] = {
	{ "flushes", "br_mis_pred / cycles" },
	{ "bad_speculation", "wasted + 4 * flushes" },
	{ "frontend_bound", "frontend - 4 * flushes" },
	END
};

static const struct definition neoverse_n2[] = {
	{ "frontend_bound", "frontend - flushes" },
	{ "backend_bound", "backend - 3 * flushes" },
	END
};

/* Before r0p3, two events count one slot too many in each cycle. */
static const struct definition early_neoverse_n2[] = {
	{ "stalls", "(stall_slot - cycles) / all_slots" },
	{ "frontend", "(stall_slot_frontend - cycles) / all_slots" },
	END
};
/* clang-format on */

const struct model model_common = { common, NULL };

#define MODEL(table, base) static const struct model model_##table = { table, &model_##base }

MODEL(intel, common);
MODEL(big_core, common);
MODEL(skylake, big_core);
MODEL(skylake_smt, skylake);
MODEL(icelake, big_core);
MODEL(sapphire_rapids, icelake);
MODEL(zen, common);
MODEL(zen4, zen);
MODEL(zen5, zen4);
MODEL(arm, common);
MODEL(neoverse_v1, arm);
MODEL(neoverse_n2, neoverse_v1);
MODEL(early_neoverse_n2, neoverse_n2);

static bool is_among(unsigned number, const char *numbers)
{
	return number && number < 256 && strchr(numbers, (int)number);
}

static const struct model *intel_model(const struct pmu *core, unsigned family, unsigned number)
{
	char smt[8];

	if (family != 6 || (strcmp(core->name, "cpu") != 0 && strcmp(core->name, "cpu_core") != 0))
		return &model_intel;
	file_read(smt, sizeof(smt), "%s/devices/system/cpu/smt/active", pmu_sysfs());
	if (is_among(number, "\x4e\x5e\x8e\x9e\xa5\xa6\x55"))
		return *smt == '1' ? &model_skylake_smt : &model_skylake;
	if (is_among(number, "\x7d\x7e\x6a\x6c\x8c\x8d\xa7"))
		return &model_icelake;
	return is_among(number, "\x8f\xcf\x97\x9a\xb7\xba\xbf") ? &model_sapphire_rapids
								: &model_intel;
}

static const struct model *amd_model(unsigned family, unsigned number)
{
	bool is_zen3 = number < 0x10 || (number >= 0x20 && number < 0x30) ||
		       (number >= 0x40 && number < 0x60);
	/* The other numbers of this family may be later cores. */
	bool is_zen5 = number < 0x30 || (number >= 0x40 && number < 0x50) ||
		       (number >= 0x60 && number < 0x80);

	if (family == 0x19)
		return is_zen3 ? &model_zen : &model_zen4;
	if (family == 0x1a && is_zen5)
		return &model_zen5;
	return family == 0x17 || family == 0x1a ? &model_zen : &model_common;
}

static const struct model *arm_model(uint64_t id)
{
	uint64_t part = id >> 4 & 0xfff, variant = id >> 20 & 0xf, revision = id & 0xf;

	if ((id >> 24 & 0xff) != 'A')
		return &model_arm;
	if (part == 0xd49 && !variant && revision < 3)
		return &model_early_neoverse_n2;
	if (part == 0xd49 || part == 0xd4f)
		return &model_neoverse_n2;
	return part == 0xd40 ? &model_neoverse_v1 : &model_arm;
}

const struct model *model_of(const struct pmu *core)
{
	unsigned vendor, family, number;
	char text[64];

	if (file_read(text, sizeof(text),
		      "%s/devices/system/cpu/cpu%d/regs/identification/midr_el1", pmu_sysfs(),
		      core->cpus.count ? core->cpus.items[0] : 0) > 0)
		return arm_model(strtoull(text, NULL, 16));
	file_read(text, sizeof(text), "%s/devices/system/cpu/modalias", pmu_sysfs());
	/* The kernel numbers Intel 0 and AMD 2. */
	if (sscanf(text, "cpu:type:x86,ven%4xfam%4xmod%4x", &vendor, &family, &number) != 3)
		return &model_common;
	return vendor == 0   ? intel_model(core, family, number)
	       : vendor == 2 ? amd_model(family, number)
			     : &model_common;
}

unsigned model_width(const struct pmu *core)
{
	char text[PMU_TEXT_SIZE];

	pmu_read(core, "caps/slots", text);
	return (unsigned)strtoul(text, NULL, 0);
}
