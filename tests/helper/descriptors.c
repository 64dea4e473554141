/* Steps that make one slab object for each descriptor or name. */
#include "workload.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/timerfd.h>
#include <unistd.h>

int open_eventfd(void)
{
	return must(eventfd(0, EFD_CLOEXEC), "open an eventfd");
}

void keep_descriptor(struct workload *workload, int descriptor)
{
	if (workload->kept_count == workload->kept_capacity) {
		size_t capacity = workload->kept_capacity * 2 + 1024;
		int *kept = reallocarray(workload->kept, capacity, sizeof(*kept));

		if (!kept)
			err(1, "cannot keep a descriptor");
		workload->kept = kept;
		workload->kept_capacity = capacity;
	}
	workload->kept[workload->kept_count++] = descriptor;
}

void step_eventfd(struct workload *workload, char *argument)
{
	for (size_t left = take_count(&argument); left; left--)
		keep_descriptor(workload, open_eventfd());
}

int open_timerfd(void)
{
	return must(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "open a timerfd");
}

void step_timerfd(struct workload *workload, char *argument)
{
	for (size_t left = take_count(&argument); left; left--)
		keep_descriptor(workload, open_timerfd());
}

void step_close(struct workload *workload, char *argument)
{
	size_t count = strcmp(argument, "all") == 0 ? workload->kept_count : take_count(&argument);

	if (count > workload->kept_count)
		errx(2, "cannot close %zu descriptors of %zu", count, workload->kept_count);
	while (count--)
		close(workload->kept[--workload->kept_count]);
}

void step_keep_every(struct workload *workload, char *argument)
{
	size_t stride = take_count(&argument);
	size_t count = workload->kept_count;

	if (!stride)
		errx(2, "keep-every needs 1 or more");
	workload->kept_count = 0;
	for (size_t i = 0; i < count; i++) {
		if (i % stride == 0)
			workload->kept[workload->kept_count++] = workload->kept[i];
		else
			close(workload->kept[i]);
	}
}

/*
 * The names are new in each run, or their dentries would be cached already, and short enough to
 * lie inside the dentry. Only a disk filesystem keeps them.
 */
void step_lookups(struct workload *workload, char *argument)
{
	const char *path = take_text(&argument);
	size_t count = take_count(&argument);
	int directory = must(open(path, O_PATH | O_DIRECTORY), "open the directory");
	char name[PATH_MAX];
	unsigned int run;

	must(getrandom(&run, sizeof(run), GRND_INSECURE), "choose names");
	for (size_t i = 0; i < count; i++) {
		format_path(name, "missing-%08x-%zu", run, i);
		if (faccessat(directory, name, F_OK, AT_EACCESS) == 0 || errno != ENOENT)
			err(1, "%s/%s is not missing", path, name);
	}
	close(directory);
}
