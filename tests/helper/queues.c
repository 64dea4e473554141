/* SPDX-License-Identifier: MIT */
#include "workload.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	DATAGRAM_BYTES = 1400,
	DESCRIPTORS_IN_A_MESSAGE = 100,
	USUAL_QUEUE_LENGTH = 1000,
};

static void set_buffer(int socket, int option, size_t bytes)
{
	/* The kernel doubles it. */
	int half = (int)(bytes / 2);

	must(setsockopt(socket, SOL_SOCKET, option, &half, sizeof(half)), "size a socket's buffer");
}

static void fill(int sender)
{
	static const char data[32 << 10];

	while (send(sender, data, sizeof(data), MSG_DONTWAIT) > 0)
		;
}

/* The writer is the only end that stays in this process. A child keeps the other, and no more. */
void step_stall_peer(struct workload *workload, char *argument)
{
	struct sockaddr_in address;
	int listener = listen_on_loopback(&address);
	int writer = connect_to(&address);
	int reader = must(accept(listener, NULL, NULL), "accept");

	close(listener);
	leave_to_child(reader, "reader");
	set_buffer(writer, SO_SNDBUFFORCE, take_count(&argument) * MIB);
	fill(writer);
	keep_descriptor(workload, writer);
	printf("%d %d\n", writer, ntohs(address.sin_port));
}

void step_idle_connections(struct workload *workload, char *argument)
{
	struct sockaddr_in address;
	int listener = listen_on_loopback(&address);

	for (size_t left = take_count(&argument); left; left--) {
		keep_descriptor(workload, connect_to(&address));
		keep_descriptor(workload, must(accept(listener, NULL, NULL), "accept"));
	}
	close(listener);
}

void step_socket_pairs(struct workload *workload, char *argument)
{
	int ends[2];

	for (size_t left = take_count(&argument); left; left--) {
		must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "make a pair of sockets");
		keep_descriptor(workload, ends[0]);
		keep_descriptor(workload, ends[1]);
	}
}

void step_unix_queue(struct workload *workload, char *argument)
{
	int ends[2];

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "make a pair of sockets");
	set_buffer(ends[0], SO_SNDBUFFORCE, take_count(&argument) * MIB);
	fill(ends[0]);
	keep_descriptor(workload, ends[0]);
	keep_descriptor(workload, ends[1]);
}

void step_udp_queue(struct workload *workload, char *argument)
{
	static const char data[DATAGRAM_BYTES];
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int own = must(socket(AF_INET, SOCK_DGRAM, 0), "open a socket");
	size_t bytes = take_count(&argument) * MIB;
	socklen_t size = sizeof(address);

	set_buffer(own, SO_RCVBUFFORCE, bytes);
	must(bind(own, (struct sockaddr *)&address, size), "bind to loopback");
	must(getsockname(own, (struct sockaddr *)&address, &size), "find the port");
	for (size_t left = bytes / sizeof(data); left; left--)
		must(sendto(own, data, sizeof(data), 0, (struct sockaddr *)&address, size), "send");
	keep_descriptor(workload, own);
}

/* Sends the newest descriptors in one message, and closes them here. */
static void send_away(struct workload *workload, int sender)
{
	const size_t bytes = DESCRIPTORS_IN_A_MESSAGE * sizeof(int);
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(DESCRIPTORS_IN_A_MESSAGE * sizeof(int))];
	} rights = { { CMSG_LEN(bytes), SOL_SOCKET, SCM_RIGHTS } };
	const struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
					.msg_iovlen = 1,
					.msg_control = &rights,
					.msg_controllen = sizeof(rights) };

	workload->kept_count -= DESCRIPTORS_IN_A_MESSAGE;
	memcpy(CMSG_DATA(&rights.header), workload->kept + workload->kept_count, bytes);
	must(sendmsg(sender, &message, 0), "send descriptors");
	for (size_t i = 0; i < DESCRIPTORS_IN_A_MESSAGE; i++)
		close(workload->kept[workload->kept_count + i]);
}

void step_in_flight(struct workload *workload, char *argument)
{
	int ends[2];

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "make a pair of sockets");
	while (workload->kept_count >= DESCRIPTORS_IN_A_MESSAGE)
		send_away(workload, ends[0]);
	keep_descriptor(workload, ends[0]);
	keep_descriptor(workload, ends[1]);
}

/* The worker answers each message, so that none is in flight afterwards. */
void step_pass_on(struct workload *workload, char *argument)
{
	char rights[CMSG_SPACE(DESCRIPTORS_IN_A_MESSAGE * sizeof(int))];
	char byte;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = rights,
				  .msg_controllen = sizeof(rights) };
	int ends[2];

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "make a pair of sockets");
	if (become_child_with(ends[1], argument)) {
		while (recvmsg(ends[1], &message, 0) > 0)
			must(write(ends[1], &byte, 1), "answer");
		sleep(HOLD_SECONDS);
		_exit(0);
	}
	while (workload->kept_count >= DESCRIPTORS_IN_A_MESSAGE) {
		send_away(workload, ends[0]);
		must(read(ends[0], &byte, 1), "wait for the worker");
	}
	close(ends[0]);
}

void step_subscribe(struct workload *workload, char *argument)
{
	const struct sockaddr_nl links = { AF_NETLINK, .nl_groups = RTMGRP_LINK };
	int reader = must(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), "open a netlink socket");

	set_buffer(reader, SO_RCVBUFFORCE, take_count(&argument) * MIB);
	must(bind(reader, (const struct sockaddr *)&links, sizeof(links)), "subscribe");
	keep_descriptor(workload, reader);
}

/* The last change puts the usual length back. */
void step_link_events(struct workload *workload, char *argument)
{
	int any = must(socket(AF_INET, SOCK_DGRAM, 0), "open a socket");
	struct ifreq change = { .ifr_name = "lo" };

	for (size_t left = take_count(&argument); left--;) {
		change.ifr_qlen = USUAL_QUEUE_LENGTH + (int)(left % 2);
		must(ioctl(any, SIOCSIFTXQLEN, &change), "change the loopback device");
	}
	close(any);
}
