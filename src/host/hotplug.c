/* SPDX-License-Identifier: MIT */
#include "host/hotplug.h"

#include <errno.h>
#include <glib.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#define KERNEL_GROUP 1
#define WORD(a, b, c, d) ((a) << 24 | (b) << 16 | (c) << 8 | (d))

int hotplug_open(void)
{
	/* Only "onli..." and "offl...": a storm of other uevents must not crowd these out. */
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, WORD('o', 'n', 'l', 'i'), 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, WORD('o', 'f', 'f', 'l'), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, ~0U),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { G_N_ELEMENTS(code), code };
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
			NETLINK_KOBJECT_UEVENT);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter));
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	close(fd);
	return -1;
}

bool hotplug_next(int fd, unsigned int *cpu, bool *online)
{
	static const char device[] = "@/devices/system/cpu/cpu";

	for (;;) {
		char message[128] = { 0 };
		const char *found;

		if (recv(fd, message, sizeof(message) - 1, 0) < 0 && errno != ENOBUFS)
			return false;
		found = strstr(message, device);
		if (found) {
			*cpu = g_ascii_strtoull(found + strlen(device), NULL, 10);
			*online = g_str_has_prefix(message, "online");
			return true;
		}
	}
}
