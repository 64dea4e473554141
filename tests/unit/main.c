/* SPDX-License-Identifier: MIT */
#include <glib.h>
#include <stdlib.h>

#include "suite.h"

int main(void)
{
	SRunner *runner = srunner_create(test_suite());
	int failures;

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	srunner_run_all(runner, CK_ENV);
	failures = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
