/* SPDX-License-Identifier: MIT */
#include "report/driver.h"

static Driver *driver_of(const struct view *view, Plan *plan)
{
	Driver *driver = g_new(Driver, 1);

	*driver = (Driver){ view, plan,
			    g_ptr_array_new_with_free_func((GDestroyNotify)analysis_free) };
	return driver;
}

Driver *driver_new(const struct view *view, const Query *query, struct circumstances circumstances)
{
	Driver *driver;

	/* The overview divides the holdings, which a filter on holders cannot pick from. */
	if (view == &view_overview && query_names_holders(query))
		view = &view_holders;
	driver = driver_of(view, plan_new(view, query, circumstances));
	/* The overview goes by who pays, and so it takes a plan of its own. */
	if (view->includes_overview)
		driver->overview =
			driver_of(&view_page_overview, plan_new_overview(query, circumstances));
	return driver;
}

void driver_free(Driver *driver)
{
	if (!driver)
		return;
	driver_free(driver->overview);
	g_ptr_array_unref(driver->analyses);
	plan_free(driver->plan);
	g_free(driver);
}

struct analysis *driver_add(const Driver *driver, struct catalog *catalog, const char *name)
{
	struct analysis *analysis = analysis_new(driver->plan, catalog, name);

	g_ptr_array_add(driver->analyses, analysis);
	return analysis;
}

void driver_borrow(Driver *driver, const Driver *other)
{
	for (; driver; driver = driver->overview) {
		g_ptr_array_unref(driver->analyses);
		driver->analyses = g_ptr_array_ref(other->analyses);
	}
}

Document *driver_draw(const Driver *driver, struct view_options options)
{
	g_autoptr(GPtrArray) sets = g_ptr_array_new();
	struct view_options unlimited = options;

	/* A limit is for the page's rows, and must not cost it a container. */
	unlimited.limit = 0;
	if (driver->overview) {
		options.overview = driver_draw(driver->overview, unlimited);
		document_compact(options.overview);
	}
	for (unsigned int i = 0; i < driver->analyses->len; i++)
		g_ptr_array_add(sets,
				(void *)analysis_rows(driver->analyses->pdata[i], driver->plan));
	return view_draw(driver->view, driver->plan, sets, &options);
}
