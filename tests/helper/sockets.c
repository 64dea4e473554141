/* Steps that keep TCP connections, all on loopback. */
#include "workload.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

int listen_on_loopback(struct sockaddr_in *address)
{
	int listener = must(socket(AF_INET, SOCK_STREAM, 0), "open a socket");
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	must(bind(listener, (struct sockaddr *)address, size), "bind to loopback");
	must(getsockname(listener, (struct sockaddr *)address, &size), "find the port");
	must(listen(listener, SOMAXCONN), "listen");
	return listener;
}

int connect_to(const struct sockaddr_in *address)
{
	int client = must(socket(AF_INET, SOCK_STREAM, 0), "open a socket");

	must(connect(client, (const struct sockaddr *)address, sizeof(*address)),
	     "connect over loopback");
	return client;
}

void step_stall(struct workload *workload, char *argument)
{
	static const char data[32 << 10];
	struct sockaddr_in address;
	int listener = listen_on_loopback(&address);

	for (size_t left = take_count(&argument); left; left--) {
		int writer = connect_to(&address);

		keep_descriptor(workload, writer);
		keep_descriptor(workload, must(accept(listener, NULL, NULL), "accept"));
		while (send(writer, data, sizeof(data), MSG_DONTWAIT) > 0)
			;
	}
	close(listener);
}

/* A child makes the connections, and keeps its ends for as long as `hold` would. */
void step_serve(struct workload *workload, char *argument)
{
	size_t count = take_count(&argument);
	char *cgroup = take_text(&argument);
	struct sockaddr_in address;
	int listener = listen_on_loopback(&address);

	if (must(fork(), "fork") == 0) {
		step_cgroup(workload, cgroup);
		close_range(0, ~0U, 0);
		while (count--)
			connect_to(&address);
		sleep(HOLD_SECONDS);
		_exit(0);
	}
	while (count--)
		keep_descriptor(workload, must(accept(listener, NULL, NULL), "accept"));
	close(listener);
}
