/* Cgroups that come and go, and allocate through stacks that are all different. */
#include "workload.h"

#include <limits.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Few enough that a sample has them all. */
#define CALLS 100
/* After unshare=net it is down, so each clone of the packet is dropped. */
#define LOOPBACK 1
/* After each program, so that a sample keeps within its budget, and has most of the stacks. */
#define PAUSE_MICROSECONDS 60000

#define MOVE(to, from) ((struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_X, to, from })
#define SET(to, value) ((struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, to, .imm = (value) })

/* Each call in a BPF program has a return address of its own, for as long as it stays loaded. */
static void allocate_through_new_code(struct workload *workload)
{
	struct bpf_insn code[4 * CALLS + 3] = { MOVE(BPF_REG_6, BPF_REG_1) };
	struct bpf_insn *next = code + 1;
	union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SCHED_CLS,
				.insn_cnt = ARRAY_SIZE(code),
				.insns = (uintptr_t)code,
				.license = (uintptr_t) "MIT" };
	char packet[64] = "";
	union bpf_attr run = { .test = { .data_size_in = sizeof(packet),
					 .data_in = (uintptr_t)packet } };
	int program;

	for (int i = 0; i < CALLS; i++) {
		*next++ = MOVE(BPF_REG_1, BPF_REG_6);
		*next++ = SET(BPF_REG_2, LOOPBACK);
		*next++ = SET(BPF_REG_3, BPF_F_INGRESS);
		*next++ = (struct bpf_insn){ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_clone_redirect };
	}
	*next++ = SET(BPF_REG_0, 0);
	*next = (struct bpf_insn){ BPF_JMP | BPF_EXIT };
	program = (int)must(syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load)), "load a program");
	keep_descriptor(workload, program);
	run.test.prog_fd = program;
	must(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)), "run a program");
	usleep(PAUSE_MICROSECONDS);
}

void step_passing(struct workload *workload, char *argument)
{
	char *parent = take_text(&argument);
	size_t count = take_count(&argument);
	size_t programs = take_count(&argument) / CALLS;
	char cgroup[PATH_MAX];

	for (size_t i = 0; i < count; i++) {
		format_path(cgroup, "%s/%zu", parent, i);
		step_cgroup(workload, cgroup);
		close(open_eventfd());
		if (i * programs / count != (i + 1) * programs / count)
			allocate_through_new_code(workload);
		step_cgroup(workload, parent);
		step_rmdir(workload, cgroup);
	}
}
