/* SPDX-License-Identifier: MIT */
/* Takes a snapshot of this machine: from the kernel's files, and from the scan where it can run. */
#pragma once

#include "model/sink.h"
#include "source/scan/page_walk.h"

/*
 * Gives @sink a whole capture's notes. Lacking the scan is no failure, but a warning among them.
 */
bool snapshot_take(const char *rootfs, struct scan_request request, struct sink *sink,
		   GError **error);

/*
 * Runs the scan and its checks, and fails with the reason if a snapshot would lack it. @lacking
 * gets a sentence for each class of holders that this kernel lacks a member for.
 */
bool snapshot_check_scan(GPtrArray *lacking, GError **error);
