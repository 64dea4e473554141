/* Steps that make, name and detach processes. */
#include "workload.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	MAPPINGS_PER_FORK = 32,
};

pid_t visible_pid(void)
{
	char text[16] = "";

	must(readlink("/proc/self", text, sizeof(text) - 1), "read /proc/self");
	return strtol(text, NULL, 10);
}

static int wait_for_exit(pid_t child)
{
	int status;

	must(waitpid(child, &status, 0), "wait for a child");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void release_parent(const struct workload *workload)
{
	if (workload->parent)
		must(write(workload->parent, "", 1), "release the parent");
}

/* The parent ends when the child ends or holds. Its copies of the descriptors go at once. */
void continue_in_child(struct workload *workload)
{
	int closed[2];
	int holding[2];
	char byte;

	must(pipe2(closed, O_CLOEXEC), "make a pipe");
	must(pipe2(holding, O_CLOEXEC), "make a pipe");
	pid_t child = must(fork(), "fork");
	if (child == 0) {
		close(closed[1]);
		close(holding[0]);
		must(read(closed[0], &byte, 1), "wait for the parent");
		close(closed[0]);
		workload->parent = holding[1];
		return;
	}
	while (workload->kept_count)
		close(workload->kept[--workload->kept_count]);
	close(closed[1]);
	close(holding[1]);
	if (must(read(holding[0], &byte, 1), "wait for the child") == 0)
		_exit(wait_for_exit(child));
	release_parent(workload);
	_exit(0);
}

/* A handler, because the first process of a pid namespace ignores signals that have none. */
static void end_hold(int number)
{
	_exit(0);
}

void step_hold(struct workload *workload, char *argument)
{
	int null = must(open("/dev/null", O_RDWR), "open /dev/null");

	/* After unshare=pid this is a child already, and its exit would end the namespace. */
	become_holder(workload);
	signal(SIGTERM, end_hold);
	signal(SIGALRM, end_hold);
	alarm(HOLD_SECONDS);
	must(setsid(), "detach");
	printf("%d\n", visible_pid());
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		must(dup2(null, stream), "close a standard stream");
	release_parent(workload);
	for (;;)
		pause();
}

void step_meet(struct workload *workload, char *argument)
{
	close(must(open(argument, O_RDONLY), "open the FIFO"));
}

void step_comm(struct workload *workload, char *argument)
{
	must(prctl(PR_SET_NAME, argument), "rename the task");
}

void step_no_vmsplice(struct workload *workload, char *argument)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_vmsplice, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), "install a seccomp filter");
	if (vmsplice(-1, NULL, 0, 0) == 0 || errno != EPERM)
		errx(1, "the seccomp filter lets vmsplice through");
}

static void map_and_exec(void)
{
	/* Neighbours with different protections stay separate nodes in the tree of mappings. */
	for (int i = 0; i < MAPPINGS_PER_FORK; i++)
		map_anonymous(getpagesize(), i % 2 ? PROT_READ : PROT_NONE);
	execl("/proc/self/exe", "kmem-workload", "sleep=0", NULL);
	err(1, "cannot exec");
}

void step_forks(struct workload *workload, char *argument)
{
	for (size_t left = take_count(&argument); left; left--) {
		pid_t child = must(fork(), "fork");

		if (child == 0)
			map_and_exec();
		if (wait_for_exit(child) != 0)
			errx(1, "a child failed");
	}
}

void become_holder(struct workload *workload)
{
	if (!workload->parent)
		continue_in_child(workload);
}

bool become_child_with(int descriptor, const char *name)
{
	if (must(fork(), "fork")) {
		close(descriptor);
		return false;
	}
	close_range(0, descriptor - 1, 0);
	close_range(descriptor + 1, ~0U, 0);
	must(prctl(PR_SET_NAME, name), "rename the task");
	return true;
}

void leave_to_child(int descriptor, const char *name)
{
	if (become_child_with(descriptor, name)) {
		sleep(HOLD_SECONDS);
		_exit(0);
	}
}

void step_zombies(struct workload *workload, char *argument)
{
	siginfo_t ended;

	become_holder(workload);
	for (size_t left = take_count(&argument); left; left--) {
		pid_t child = must(fork(), "fork");

		if (child == 0)
			_exit(0);
		must(waitid(P_PID, child, &ended, WEXITED | WNOWAIT), "wait for a child");
	}
}

void step_posix_timers(struct workload *workload, char *argument)
{
	timer_t timer;

	become_holder(workload);
	for (size_t left = take_count(&argument); left; left--)
		must(timer_create(CLOCK_MONOTONIC, NULL, &timer), "make a timer");
}

void step_filters(struct workload *workload, char *argument)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	become_holder(workload);
	for (size_t left = take_count(&argument); left; left--)
		must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }),
		     "install a seccomp filter");
}

void step_mappings(struct workload *workload, char *argument)
{
	become_holder(workload);
	for (size_t left = take_count(&argument); left; left--)
		map_anonymous(getpagesize(), left % 2 ? PROT_READ : PROT_NONE);
}
