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
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	struct linger reset = { .l_onoff = 1 };
	int listener = must(socket(AF_INET, SOCK_STREAM, 0), "open a socket");

	must(bind(listener, (struct sockaddr *)&address, size), "bind to loopback");
	must(getsockname(listener, (struct sockaddr *)&address, &size), "find the port");
	must(listen(listener, 1), "listen");
	for (size_t left = take_count(&argument); left; left--) {
		int client = must(socket(AF_INET, SOCK_STREAM, 0), "open a socket");

		must(connect(client, (struct sockaddr *)&address, size), "connect over loopback");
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
