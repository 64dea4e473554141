/* SPDX-License-Identifier: MIT */
#include "ledger/growth.h"

#include "model/kinds.h"

struct account {
	const struct cgroup *cgroup;
	enum payer_type payer;
	double rest; /* of its change, after what rows of the trace have taken */
	double slab_rest, sock_change;
	double first;  /* what it held at the start */
	bool holds;    /* anything, at the end */
	double claims; /* on it, by rows that it may pay for or that removed cgroups left it */
	double share;  /* of those claims that it can meet */
	struct account *exited; /* of the cgroups that were removed from below it, or NULL */
};

struct account_set {
	GPtrArray *all;
	GHashTable *by_cgroup;
	GHashTable *by_path; /* of the cgroups that still exist */
	struct account *nobody;
};

/* Who pays for a row's live bytes, as far as the trace can tell. */
enum charge_case {
	PAID_BY_NOBODY,
	PAID_BY_CGROUP,
	PAID_BY_CGROUP_PERHAPS, /* the kernel does not say whether the cache is accounted */
	PAID_BY_ANY_PERHAPS,	/* the source does not see who pays in an interrupt */
	PAID_BY_SOCKET_PERHAPS,
	N_CHARGE_CASES,
};

static struct account *open_account(struct account_set *set, const struct cgroup *cgroup,
				    enum payer_type payer)
{
	struct account *account = g_new0(struct account, 1);

	account->cgroup = cgroup;
	account->payer = payer;
	g_ptr_array_add(set->all, account);
	return account;
}

static struct account *account_of_holding(struct account_set *set,
					  const struct attribution *holding)
{
	const struct cgroup *cgroup = holding->cgroup;
	struct account *account = g_hash_table_lookup(set->by_cgroup, cgroup);

	if (!cgroup) {
		set->nobody->payer = holding->paid_by;
		return set->nobody;
	}
	if (!account) {
		account = open_account(set, cgroup, PAYER_CGROUP);
		g_hash_table_insert(set->by_cgroup, (void *)cgroup, account);
		if (cgroup->path && !cgroup->gone)
			g_hash_table_insert(set->by_path, cgroup->path, account);
	}
	if (holding->paid_by != PAYER_EXITED)
		return account;
	if (!account->exited)
		account->exited = open_account(set, cgroup, PAYER_EXITED);
	return account->exited;
}

static void enter_holding(struct account_set *set, const struct row *row)
{
	struct account *account = account_of_holding(set, &row->attribution);
	enum kind kind = kind_from_name(row->attribution.kind);
	double change = (double)row->counters.held_change;

	account->rest += change;
	account->holds |= row->counters.held_bytes > 0;
	account->first += (double)row->counters.held_bytes - change;
	account->slab_rest += kind == KIND_SLAB || kind == KIND_UNTOLD ? change : 0;
	account->sock_change += kind == KIND_SOCK ? change : 0;
}

/* Where the memory of @cgroup is at the end. What a removed one left has gone up the tree, unless
 * the snapshot still knew its name. */
static struct account *account_at_end(const struct account_set *set, const struct cgroup *cgroup)
{
	g_autofree char *path = cgroup ? g_strdup(cgroup->path) : NULL;
	struct account *account = NULL;

	if (!path)
		return set->nobody;
	account = g_hash_table_lookup(set->by_cgroup, cgroup);
	if (account && (account->holds || !cgroup->gone))
		return account;
	account = NULL;
	while (!account && cgroup_path_go_up(path))
		account = g_hash_table_lookup(set->by_path, path);
	if (!account)
		return set->nobody;
	return cgroup->gone && account->exited ? account->exited : account;
}

static enum charge_case charge_case_of(const struct catalog *catalog,
				       const struct attribution *attribution)
{
	const uint64_t sees_every_payer = RECORDING_PAYERS | RECORDING_FREES_HOOKED;

	if (attribution->charge == KMEM_CHARGE_YES)
		return PAID_BY_CGROUP;
	if (kinds_is_packet(catalog, attribution))
		return PAID_BY_SOCKET_PERHAPS;
	if (attribution->charge == KMEM_CHARGE_UNKNOWN)
		return PAID_BY_CGROUP_PERHAPS;
	if (attribution->accountable && attribution->in_interrupt &&
	    (catalog->recording->recording.flags & sees_every_payer) != sees_every_payer)
		return PAID_BY_ANY_PERHAPS;
	return PAID_BY_NOBODY;
}

static double share(double part, double whole)
{
	return whole > 0 ? CLAMP(part / whole, 0, 1) : 0;
}

/* A damaged capture can claim any number of bytes. */
static int64_t whole_bytes(double bytes)
{
	return (int64_t)CLAMP(bytes + (bytes < 0 ? -0.5 : 0.5), -0x1p62, 0x1p62);
}

static void set_growth(struct row *row, double bytes)
{
	row->counters.growth = row->counters.explained = whole_bytes(bytes);
}

static void take(struct account *account, const struct row *row, double bytes)
{
	account->rest -= bytes;
	account->slab_rest -= row->attribution.domain->kind == KIND_SLAB ? bytes : 0;
}

static void settle_payers(const struct account_set *set, const GPtrArray *sure,
			  const GPtrArray *unsure)
{
	for (unsigned int i = 0; i < sure->len; i++) {
		const struct row *row = sure->pdata[i];

		take(account_at_end(set, row->attribution.payer), row,
		     (double)row->counters.growth);
	}
	for (unsigned int i = 0; i < unsure->len; i++) {
		const struct row *row = unsure->pdata[i];

		account_at_end(set, row->attribution.payer)->claims += (double)row->counters.growth;
	}
	for (unsigned int i = 0; i < set->all->len; i++) {
		struct account *account = set->all->pdata[i];

		account->share = share(account->slab_rest, account->claims);
		account->claims = 0;
	}
	for (unsigned int i = 0; i < unsure->len; i++) {
		const struct row *row = unsure->pdata[i];
		struct account *account = account_at_end(set, row->attribution.payer);

		take(account, row, account->share * (double)row->counters.growth);
		take(set->nobody, row, (1 - account->share) * (double)row->counters.growth);
	}
}

/* Up to @paid bytes of @rows are in some cgroup's change already. Returns the share that they
 * explain. */
static double settle_unpaid(const struct account_set *set, const GPtrArray *rows, double paid)
{
	double total = 0;

	for (unsigned int i = 0; i < rows->len; i++)
		total += (double)((const struct row *)rows->pdata[i])->counters.growth;
	for (unsigned int i = 0; i < rows->len; i++) {
		struct row *row = rows->pdata[i];

		set_growth(row, (1 - share(paid, total)) * (double)row->counters.growth);
		take(set->nobody, row, (double)row->counters.growth);
	}
	return share(total, paid);
}

/* What a removed cgroup held from before, and left to its parent, has moved and has not grown. */
static void discount_moved_memory(const struct account_set *set)
{
	struct account **all = (struct account **)set->all->pdata;
	g_autoptr(GPtrArray) gone = g_ptr_array_new();

	for (unsigned int i = 0; i < set->all->len; i++) {
		if (all[i]->cgroup && all[i]->cgroup->gone) {
			g_ptr_array_add(gone, all[i]);
			account_at_end(set, all[i]->cgroup)->claims += all[i]->first;
		}
	}
	for (unsigned int i = 0; i < set->all->len; i++)
		all[i]->share = share(all[i]->rest, all[i]->claims);
	for (unsigned int i = 0; i < gone->len; i++) {
		struct account *account = gone->pdata[i];
		struct account *parent = account_at_end(set, account->cgroup);

		account->rest += parent->share * account->first;
		parent->rest -= parent->share * account->first;
	}
}

/* Returns the share of the sockets' growth that packets in the trace explain. */
static double settle(const struct account_set *set, GPtrArray *const rows[N_CHARGE_CASES])
{
	double slab = 0;
	double sock = 0;

	settle_payers(set, rows[PAID_BY_CGROUP], rows[PAID_BY_CGROUP_PERHAPS]);
	settle_unpaid(set, rows[PAID_BY_NOBODY], 0);
	for (unsigned int i = 0; i < set->all->len; i++) {
		const struct account *account = set->all->pdata[i];

		slab += account->payer == PAYER_CGROUP ? MAX(account->slab_rest, 0) : 0;
		sock += MAX(account->sock_change, 0);
	}
	settle_unpaid(set, rows[PAID_BY_ANY_PERHAPS], slab);
	sock = settle_unpaid(set, rows[PAID_BY_SOCKET_PERHAPS], sock);
	discount_moved_memory(set);
	return sock;
}

static void balance_accounts(const struct analysis *analysis, GPtrArray *const rows[N_CHARGE_CASES])
{
	g_autoptr(GPtrArray) accounts = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_cgroup = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
	struct account_set set = { accounts, by_cgroup, by_path };
	const GArray *holdings = analysis->snapshot;
	double sock_explained;

	set.nobody = open_account(&set, NULL, PAYER_NOBODY);
	for (unsigned int i = 0; i < holdings->len; i++)
		if (g_array_index(holdings, struct row, i).attribution.part == PART_HOLDINGS)
			enter_holding(&set, &g_array_index(holdings, struct row, i));
	sock_explained = settle(&set, rows);
	for (unsigned int i = 0; i < accounts->len; i++) {
		const struct account *account = accounts->pdata[i];
		struct row *row;

		if (!whole_bytes(account->rest))
			continue;
		row = snapshot_rows_add(analysis->snapshot, account->cgroup, account->payer,
					KIND_UNTOLD);
		row->counters.growth = whole_bytes(account->rest);
		row->counters.explained =
			whole_bytes(sock_explained * MAX(account->sock_change, 0));
	}
}

static uint64_t traced_bytes(const struct row_set *set, const struct domain *domain,
			     const struct row *row)
{
	if (!row_is_in(row, domain) || !row->in_all || row->attribution.excluded ||
	    row->counters.doubtful_bytes)
		return 0;
	if (!set->tells_growth)
		return row->counters.live_bytes;
	/* The accounts have the pointer to an object's payer with the object. */
	if (kinds_is_payer_vector(set->catalog, &row->attribution))
		return 0;
	return MAX(row->counters.live_bytes, row->counters.charged_bytes);
}

void growth_reckon(struct analysis *analysis)
{
	const GPtrArray *buckets = analysis->buckets.by_index;
	const struct domain *domain =
		catalog_domain(analysis->catalog, analysis->plan->query.domain);
	GPtrArray *rows[N_CHARGE_CASES];

	for (size_t i = 0; i < N_CHARGE_CASES; i++)
		rows[i] = g_ptr_array_new();
	for (unsigned int i = 0; i < buckets->len; i++) {
		struct row *row =
			buckets->pdata[i] ? &((struct bucket *)buckets->pdata[i])->row : NULL;

		if (!row)
			continue;
		set_growth(row, (double)traced_bytes(&analysis->set, domain, row));
		if (row->counters.growth)
			g_ptr_array_add(rows[charge_case_of(analysis->catalog, &row->attribution)],
					row);
	}
	if (analysis->set.tells_growth)
		balance_accounts(analysis, rows);
	for (size_t i = 0; i < N_CHARGE_CASES; i++)
		g_ptr_array_unref(rows[i]);
}
