/* Reads the arguments of steps and reports their failures. */
#include "workload.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

long must(long result, const char *action)
{
	if (result < 0)
		err(1, "cannot %s", action);
	return result;
}

char *take_text(char **fields)
{
	char *text = strsep(fields, ":");

	if (!text || !*text)
		errx(2, "a step lacks part of its argument");
	return text;
}

size_t take_count(char **fields)
{
	const char *text = take_text(fields);
	char *end;

	errno = 0;
	size_t count = strtoul(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno)
		errx(2, "'%s' is not a count", text);
	return count;
}

uint64_t take_duration(char **fields)
{
	const char *text = take_text(fields);
	char *end;
	double seconds = strtod(text, &end);

	if (!isdigit((unsigned char)*text) || *end || seconds > INT_MAX)
		errx(2, "'%s' is not a number of seconds", text);
	return seconds * NANOSECONDS_PER_SECOND;
}

void check_path_length(int length)
{
	if (length < 0 || length >= PATH_MAX)
		errx(2, "a path is too long");
}
