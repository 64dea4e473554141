/* SPDX-License-Identifier: MIT */
/*
 * A kernel module that makes piles of objects, and never frees them. It needs no kernel headers:
 * tests/guest/module.py defines the few things in which kernels differ.
 */
#include <stddef.h>

#ifndef KMALLOC
#define KMALLOC __kmalloc
#define MODULE_BYTES 1024
#define INIT_OFFSET 312
#endif

#define GFP_KERNEL 0xcc0
#define NAME_OFFSET 24
#define OBJECTS 8000
#define MARKER "kmem-must-never-show-this"

void *KMALLOC(size_t size, unsigned int flags);
int init_module(void);

struct link {
	struct link *next, *prev;
};

static int piles_work(void)
{
	return 0;
}

struct operations {
	int (*work)(void);
} const piles_ops = { piles_work };

struct link piles_list = { &piles_list, &piles_list };

static void mark(volatile char *object)
{
	for (size_t i = 0; i < sizeof(MARKER); i++)
		object[i] = MARKER[i];
}

static void add_with_operations(void)
{
	const struct operations **object = KMALLOC(1000, GFP_KERNEL);

	object[1] = &piles_ops;
	mark((char *)&object[2]);
}

static void add_to_list(void)
{
	struct link *link = KMALLOC(120, GFP_KERNEL);

	*link = (struct link){ piles_list.next, &piles_list };
	link->next->prev = piles_list.next = link;
	mark((char *)&link[1]);
}

/* It has the size of a timerfd's context, and leaves most of what was there before. */
static void add_plain(void)
{
	*(volatile char *)KMALLOC(220, GFP_KERNEL) = 1;
}

int init_module(void)
{
	for (int i = 0; i < OBJECTS; i++) {
		add_with_operations();
		add_to_list();
		add_plain();
	}
	return 0;
}

const char license[] __attribute__((section(".modinfo"))) = "license=Dual MIT/GPL";

struct {
	char before_name[NAME_OFFSET];
	char name[INIT_OFFSET - NAME_OFFSET];
	int (*init)(void);
	char rest[MODULE_BYTES - INIT_OFFSET - sizeof(void *)];
} this_module __attribute__((section(".gnu.linkonce.this_module"), aligned(64))) = { "", "piles",
										     init_module };
