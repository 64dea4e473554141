/* SPDX-License-Identifier: MIT */
/* A process in the made-up kernel, with a little of everything that has links. */
#pragma once

#include "fake_kernel.h"

#define FAKE_PID 42
#define FAKE_OBJECT_BYTES 1024
#define FAKE_EVENTFDS 3
#define FAKE_ZOMBIES 3
#define FAKE_EPOLL_ITEMS 3
#define FAKE_PACKETS 3
#define FAKE_TIMERS 3
/* Its objects lie one after another in these frames, which must be unused. */
#define FAKE_TASKS_FRAME 64
#define FAKE_TASKS_FRAMES 4

/* The addresses that a test may want to tamper with. Of a list, it is the last link. */
struct fake_tasks {
	uint64_t first_object, objects;
	uint64_t tasks, threads, zombies, packets, timers;
	uint64_t epoll_leaf, epoll_root;
	uint64_t directory, filter;
};

/* Gives @kernel every member of source/kernel/member_table.h. @memcg pays for all objects. */
struct fake_tasks fake_tasks_add(FakeKernel *kernel, uint64_t memcg);

#define FAKE_MEMBER(kernel, type, name) ((kernel)->target.layout.members[MEMBER_ID(type, name)])
#define FAKE_SET(kernel, object, type, name, value) \
	fake_put(kernel, object, FAKE_MEMBER(kernel, type, name).offset, value, sizeof(uint64_t))
