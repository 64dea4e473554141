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

/* Each address makes a flow of its own for conntrack. Every datagram is read at once. */
void step_flows(struct workload *workload, char *argument)
{
	int receiver = must(socket(AF_INET, SOCK_DGRAM, 0), "open a socket");
	int sender = must(socket(AF_INET, SOCK_DGRAM, 0), "open a socket");
	struct sockaddr_in address = { AF_INET };
	socklen_t size = sizeof(address);
	char byte = 0;

	must(setsockopt(receiver, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof("lo")),
	     "keep to loopback");
	must(bind(receiver, (struct sockaddr *)&address, size), "bind");
	must(getsockname(receiver, (struct sockaddr *)&address, &size), "find the port");
	for (size_t left = take_count(&argument); left; left--) {
		address.sin_addr.s_addr = htonl(INADDR_LOOPBACK + left);
		must(sendto(sender, &byte, 1, 0, (struct sockaddr *)&address, size), "send");
		must(recv(receiver, &byte, 1, 0), "receive");
	}
	close(sender);
	close(receiver);
}
