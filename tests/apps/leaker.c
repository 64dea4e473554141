/* SPDX-License-Identifier: MIT */
/*
 * Usage: leaker COUNT PAUSE_US
 * Keeps COUNT descriptors from load_template(). serve_request() opens twenty times as many and
 * closes them, from a frame of the same size, so that only the return address tells the two apart.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUESTS 20

static volatile int last;

__attribute__((noinline)) static void load_template(void)
{
	last = open("/dev/null", O_RDONLY); /* the leak */
}

__attribute__((noinline)) static void serve_request(void)
{
	last = open("/dev/zero", O_RDONLY);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return EXIT_FAILURE;
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		load_template();
		for (int i = 0; i < REQUESTS; i++) {
			serve_request();
			close(last);
		}
		usleep(strtol(argv[2], NULL, 10));
	}
	/* It holds them until its input ends. */
	return write(STDOUT_FILENO, "ready\n", 6) < 0 || read(STDIN_FILENO, argv[0], 1) < 0;
}
