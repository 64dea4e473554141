/* Steps that make the kernel allocate in interrupt context. */
#include "workload.h"

#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

/* The server's socket is cloned from the listener in the receive softirq. */
void step_connections(struct workload *workload, char *argument)
{
	struct sockaddr_in address;
	struct linger reset = { .l_onoff = 1 };
	int listener = listen_on_loopback(&address);

	for (size_t left = take_count(&argument); left; left--) {
		int client = connect_to(&address);
		int server = must(accept(listener, NULL, NULL), "accept");
		/* A reset leaves no socket behind in TIME_WAIT. */
		must(setsockopt(client, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)),
		     "set linger");
		close(client);
		close(server);
	}
	close(listener);
}

/* The timer's interrupt allocates the signal's queue entry, and the task frees it. */
void step_timer_allocs(struct workload *workload, char *argument)
{
	const struct itimerval soon = { .it_value.tv_usec = 500 };
	sigset_t alarms;
	sigset_t before;

	sigemptyset(&alarms);
	sigaddset(&alarms, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarms, &before);
	for (size_t left = take_count(&argument); left; left--) {
		must(setitimer(ITIMER_REAL, &soon, NULL), "set a timer");
		must(TEMP_FAILURE_RETRY(sigwaitinfo(&alarms, NULL)), "wait for the timer");
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
}
