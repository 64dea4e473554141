/* SPDX-License-Identifier: MIT */
#include "group/user_stacks.h"

#include "model/user_frame.h"

/* In whole percent. From this share on, nobody needs to be told. */
#define NEARLY_ALL 99

static struct cell has_frames(const struct key *key, const struct key_formatter *formatter,
			      const struct attribution *attribution)
{
	const struct note *stack = catalog_stack(formatter->catalog, attribution->stack);

	return NUMBER_CELL(stack && stack_kernel_depth(stack) < stack->stack.depth);
}

static struct cell share_of_bytes(const struct report *report)
{
	static const struct key key = { "has_frames", .unit = UNIT_FLAG, .value = has_frames };
	GPtrArray *list = report_keys(report, 0, NULL);
	const Grouping *both;
	double bytes[2] = { 0 };

	g_ptr_array_add(list, (void *)&key);
	both = report_group(report, list, NULL);
	for (unsigned int i = 0; i < both->groups->len; i++) {
		const struct group *group = both->groups->pdata[i];

		bytes[group->values[0].number] +=
			cell_real(metric_value(&metrics[METRIC_BYTES_ALLOC], &group->sums));
	}
	return bytes[false] + bytes[true] > 0 ?
		       REAL_CELL(100 * bytes[true] / (bytes[false] + bytes[true])) :
		       NULL_CELL;
}

void user_stacks_summarize(const struct report *report)
{
	bool is_asked = query_uses(report->query, BY_USER_FUNCTION);
	bool are_shown = is_asked || query_uses(report->query, BY_STACK) ||
			 g_ptr_array_find(report->plan->details, &keys[BY_STACK], NULL);
	bool were_recorded = report->any_recording & RECORDING_USER_STACKS;
	struct cell share = are_shown && were_recorded ? share_of_bytes(report) : NULL_CELL;

	document_summarize(report->document, "user_stack_percent", UNIT_PERCENT, share);
	if (is_asked && report->has_events && !were_recorded)
		document_warn(report->document, "the application's frames were not recorded\n"
						"Record with --user-stacks.");
	if (share.type != CELL_NULL && cell_real(share) < NEARLY_ALL)
		document_hint(report->document,
			      "%.0f%% of the allocated bytes have the application's frames.",
			      cell_real(share));
}
