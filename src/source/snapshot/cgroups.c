/* SPDX-License-Identifier: MIT */
/* Divides what each cgroup's files say between itself and its removed children, and by cache. */
#include "base/tables.h"
#include "source/snapshot/accounts.h"

/* A cgroup's figures may lag by this many pages for each CPU, as the kernel adds them up lazily. */
#define LAG_PAGES 64
#define TOLERANCE 0.05

/* A payer whose memory is in one cgroup's figures, and under which name its holdings go. */
struct side {
	const struct payer *payer;
	uint64_t key;
	enum payer_type paid_by;
	bool exited;
};

struct cgroup_account {
	struct accounts *accounts;
	GArray *sides; /* the removed children come first */
	bool scanned;
	int64_t large_kmallocs;
	int64_t kept;	    /* as in struct holding */
	struct charge left; /* what is in no holding yet */
};

static const struct side *side_at(const struct cgroup_account *account, unsigned int index)
{
	return &g_array_index(account->sides, struct side, index);
}

static void add_side(const struct cgroup_account *account, struct side side)
{
	if (side.payer)
		g_array_append_val(account->sides, side);
}

static void find_sides(const struct cgroup_account *account, const Scan *scan)
{
	uint64_t key = account->left.key;
	const GPtrArray *removed_below = scan_removed_below(scan, CGROUP_KEY_ID(key));

	for (unsigned int i = 0; removed_below && i < removed_below->len; i++) {
		const struct payer *payer = removed_below->pdata[i];

		add_side(account,
			 (struct side){ payer, CGROUP_KEY(CGROUP_KEY_HIERARCHY(key), payer->cgroup),
					PAYER_CGROUP, true });
	}
	add_side(account, (struct side){ scan_payer(scan, CGROUP_KEY_ID(key), true), key,
					 PAYER_EXITED, true });
	add_side(account, (struct side){ scan_payer(scan, CGROUP_KEY_ID(key), false), key,
					 PAYER_CGROUP, false });
}

static bool is_root(const struct cgroup_account *account)
{
	return g_str_equal(account->left.path, "/") && account->accounts->charges->complete;
}

/* v1 has the total alone, which the slab cannot pass. */
static int64_t slab_figure(const Charges *charges, const struct charge *charge)
{
	if (!charge)
		return 0;
	return charges_tell(charges, KIND_SLAB) ? charge->bytes[KIND_SLAB] : charge->total;
}

/* The scan came by between two readings, and a cgroup that changed may have gone beyond both. */
static bool agrees_with_files(const struct cgroup_account *account)
{
	const struct accounts *accounts = account->accounts;
	const Charges *charges = accounts->charges;
	int64_t before = slab_figure(
		charges, g_hash_table_lookup(accounts->earlier->by_path, account->left.path));
	int64_t after = slab_figure(charges, &account->left);
	int64_t slack = (int64_t)(TOLERANCE * (double)MAX(before, after)) + ABS(after - before) +
			(int64_t)((accounts->n_cpus + 1) * LAG_PAGES * accounts->page_size);
	int64_t objects = 0;
	int64_t large = 0;

	for (unsigned int i = 0; i < account->sides->len; i++) {
		objects += accounts_object_bytes(side_at(account, i)->payer, NULL);
		large += side_at(account, i)->payer->large.bytes;
	}
	return objects <= MAX(before, after) + slack &&
	       (objects + large >= MIN(before, after) - slack || !charges_tell(charges, KIND_SLAB));
}

static void take(struct cgroup_account *account, enum kind kind, int64_t bytes)
{
	account->left.total -= bytes;
	account->left.bytes[kind] -= bytes;
}

static void hold(struct cgroup_account *account, const struct side *side, struct holding holding)
{
	accounts_hold(account->accounts, side->key, side->paid_by, holding);
	take(account, holding.kind, MAX(holding.bytes, 0));
}

/* The part of the total that the files give no kind for. */
static int64_t rest_of(const struct cgroup_account *account)
{
	int64_t rest = account->left.total;

	for (enum kind kind = 0; kind < KIND_PAGES; kind++)
		rest -= MAX(account->left.bytes[kind], 0);
	return rest;
}

static enum kind kind_of_rest(const struct cgroup_account *account)
{
	return charges_tell(account->accounts->charges, KIND_PAGES) ? KIND_PAGES : KIND_UNTOLD;
}

/* A plain page does not say what it is for, so these come out of the kinds that have room. */
static void hold_exited_pages(struct cgroup_account *account, const struct side *side,
			      int64_t bytes)
{
	static const enum kind others[] = { KIND_VMALLOC, KIND_STACKS };
	int64_t beyond_rest = bytes - MAX(rest_of(account), 0);

	for (size_t i = 0; beyond_rest > 0 && i < G_N_ELEMENTS(others); i++) {
		int64_t part = CLAMP(account->left.bytes[others[i]], 0, beyond_rest);

		hold(account, side, (struct holding){ others[i], part });
		beyond_rest -= part;
		bytes -= part;
	}
	hold(account, side, (struct holding){ kind_of_rest(account), bytes });
}

static void hold_scanned(struct cgroup_account *account)
{
	struct accounts *accounts = account->accounts;

	for (unsigned int i = 0; i < account->sides->len; i++) {
		const struct side *side = side_at(account, i);
		struct holding sum =
			accounts_hold_objects(accounts, side->key, side->paid_by, side->payer, 0);

		take(account, KIND_SLAB, sum.bytes);
		account->left.reclaimable -= sum.reclaimable + sum.kept;
		account->kept += sum.kept;
	}
	for (unsigned int i = 0; i < account->sides->len; i++) {
		const struct side *side = side_at(account, i);
		const struct payer *payer = side->payer;
		int64_t large = accounts_hold_large(accounts, side->key, side->paid_by, payer,
						    account->left.bytes[KIND_SLAB]);

		take(account, KIND_SLAB, large);
		account->large_kmallocs += large;
		if (side->exited || !charges_tell(accounts->charges, KIND_PAGETABLES))
			hold(account, side,
			     (struct holding){ KIND_PAGETABLES, payer->pagetable_bytes });
		if (side->exited)
			hold_exited_pages(account, side,
					  payer->plain_bytes + payer->large.bytes - large);
	}
}

static void hold_what_is_left(struct cgroup_account *account)
{
	const struct side own = { .key = account->left.key, .paid_by = PAYER_CGROUP };
	struct holding rest = { kind_of_rest(account), rest_of(account) };

	hold(account, &own,
	     (struct holding){ KIND_SLAB, account->left.bytes[KIND_SLAB], UNKNOWN,
			       .reclaimable = account->left.reclaimable,
			       .unknown = account->scanned ? 0 : HOLDING_OBJECTS });
	for (enum kind kind = KIND_SLAB + 1; kind < KIND_PAGES; kind++)
		hold(account, &own, (struct holding){ kind, account->left.bytes[kind] });
	if (!account->scanned && !charges_tell(account->accounts->charges, KIND_SLAB))
		rest.unknown = HOLDING_OBJECTS | HOLDING_RECLAIMABLE;
	hold(account, &own, rest);
}

/* A recording's rings would make the cgroup that kmem runs in one of the largest holders. */
static void leave_out_own_maps(struct cgroup_account *account)
{
	struct accounts *accounts = account->accounts;
	enum kind kind = charges_tell(accounts->charges, KIND_VMALLOC) ? KIND_VMALLOC : KIND_UNTOLD;
	int64_t there = kind == KIND_VMALLOC ? account->left.bytes[kind] : rest_of(account);

	accounts->own_charged = is_root(account) ? 0 : CLAMP(there, 0, accounts->own.map_bytes);
	take(account, kind, accounts->own_charged);
}

/*
 * A cgroup is charged in whole pages, ahead of its objects. The files give what it has not used of
 * those as plain pages, which the scan does not find. It is known at least by not being whole
 * pages.
 */
static int64_t prepaid_bytes(const struct cgroup_account *account, const struct charge *charge)
{
	const struct accounts *accounts = account->accounts;
	int64_t pages = rest_of(&(struct cgroup_account){ .left = *charge }) - charge->zswap;
	int64_t missing = pages + charge->bytes[KIND_VMALLOC] + charge->bytes[KIND_STACKS];

	if (pages <= 0 || !charges_tell(accounts->charges, KIND_PAGES))
		return 0;
	if (!account->scanned || accounts->scan_is_early)
		return pages % (int64_t)accounts->page_size;
	for (unsigned int i = 0; i < account->sides->len; i++)
		missing -= side_at(account, i)->payer->plain_bytes +
			   side_at(account, i)->payer->large.bytes;
	return CLAMP(missing + account->large_kmallocs, 0, pages);
}

static uint64_t positive(int64_t bytes)
{
	return MAX(bytes, 0);
}

static void note_usage(const struct accounts *accounts, const struct charge *charge)
{
	const struct charged_bytes *own = &charge->own;

	if (own->used > 0)
		sink_note(accounts->sink,
			  NOTE(NOTE_USAGE, usage, accounts->snapshot, charge->key,
			       charge->has_no_tasks ? PAYER_EXITED : PAYER_CGROUP, own->used,
			       positive(own->anon), positive(own->cache), positive(own->shmem)));
}

static void note_limit(const struct accounts *accounts, const struct charge *charge, int64_t kept)
{
	const struct charged_bytes *all = &charge->with_children;
	/* v1's files do not say what is reclaimable, so none of the slab was taken off. */
	int64_t in_use = charge->in_use + (accounts->charges->legacy ? 0 : kept);

	if (charge->limit)
		sink_note(accounts->sink,
			  NOTE(NOTE_LIMIT, limit, accounts->snapshot, charge->key, PAYER_CGROUP,
			       charge->limit, positive(MIN(in_use, all->used)), positive(all->used),
			       positive(all->kernel), positive(all->anon), positive(all->shmem)));
}

/* Returns its kept bytes. */
static int64_t note_cgroup(struct accounts *accounts, const struct charge *charge)
{
	g_autoptr(GArray) sides = g_array_new(FALSE, FALSE, sizeof(struct side));
	struct cgroup_account account = { accounts, sides, .left = *charge };

	if (charge == accounts->own_cgroup)
		leave_out_own_maps(&account);
	if (accounts->scan)
		find_sides(&account, accounts->scan);
	/* Kernels differ in what they count for the root, which pays for nothing itself. */
	account.scanned = accounts->scan && (is_root(&account) || agrees_with_files(&account));
	if (account.scanned) {
		g_hash_table_insert(accounts->trusted, GSIZE_TO_POINTER(CGROUP_KEY_ID(charge->key)),
				    (void *)charge);
		hold_scanned(&account);
	}
	if (!is_root(&account)) {
		hold_what_is_left(&account);
		accounts->prepaid += prepaid_bytes(&account, charge);
		note_usage(accounts, charge);
	}
	if (charge->dying > 0)
		sink_note(accounts->sink, NOTE(NOTE_DYING, dying, accounts->snapshot, charge->key,
					       PAYER_EXITED, charge->dying));
	return account.kept;
}

void accounts_note_cgroups(struct accounts *accounts)
{
	g_autoptr(GHashTable) kept_below = g_hash_table_new(NULL, NULL);
	const GPtrArray *all = accounts->charges->all;

	for (unsigned int i = 0; i < all->len; i++) {
		size_t kept = note_cgroup(accounts, all->pdata[i]);

		for (struct charge *each = all->pdata[i]; kept && each; each = each->parent)
			table_count(kept_below, each, kept);
	}
	for (unsigned int i = 0; i < all->len; i++)
		note_limit(accounts, all->pdata[i],
			   (int64_t)table_number(kept_below, all->pdata[i]));
	if (accounts->charges->dying_somewhere > 0)
		sink_note(accounts->sink, NOTE(NOTE_DYING, dying, accounts->snapshot, 0,
					       PAYER_UNKNOWN, accounts->charges->dying_somewhere));
}
