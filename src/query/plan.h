/* SPDX-License-Identifier: MIT */
/*
 * All that the stages of a report need to know of it. report/planner.c derives it once, from the
 * view, the query and the inputs, and nothing changes it after that.
 */
#pragma once

#include "query/query.h"

typedef struct plan {
	Query query;	     /* the user's, with the view's defaults filled in */
	GPtrArray *details;  /* further keys that the view will group by */
	enum part_id part;   /* whose rows stand for the snapshot: its holdings, or its holders */
	uint64_t tick;	     /* the step of the series of live bytes, or 0 for none */
	bool is_narrowed;    /* to a part of the recording's time, which its snapshots do not fit */
	bool widens_domain;  /* to ALL_DOMAIN, from the one that other views would show */
	bool by_payer;	     /* each key goes by who pays for an object, and not by who made it */
	bool only_the_end;   /* nobody will ask what was live before it, such as for a peak */
	bool wants_growth;   /* see ledger/growth.h */
	bool frames_growth;  /* its rows are of all that their cgroups did, as the snapshots are */
	bool wants_snapshot; /* a snapshot's rows join those of the events beside it */
	bool wants_holders;  /* with the holders among them */
	bool adds_holders;   /* it also joins for their sake, if it has them */
	bool adds_snapshot;  /* likewise for its holdings, and it is no fault if there is none */
	bool wants_history;  /* rows for what was held from snapshot to snapshot */
	bool wants_change;   /* rows for what the first snapshot had, and the last has not */
	bool folds_small_caches; /* of a snapshot, into OVERFLOWED */
} Plan;
