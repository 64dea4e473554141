/* SPDX-License-Identifier: MIT */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/names/names.h"
#include "model/catalog.h"
#include "suite.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define DOCKER "var/lib/docker/containers/" ID "/config.v2.json"
#define TASK "io.containerd.runtime.v2.task/k8s.io/" ID "/config.json"
#define CONTAINERD "run/containerd/" TASK
#define STORAGE "var/lib/containers/storage/overlay-containers/containers.json"
#define USER_DOCKER "home/ann/.local/share/docker/containers/" ID "/config.v2.json"
#define MIB (1 << 20)

static char *root;

static void create_root(void)
{
	root = g_dir_make_tmp("kmem-names-XXXXXX", NULL);
	ck_assert_ptr_nonnull(root);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

static void remove_root(void)
{
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	g_free(root);
}

static char *prepare(const char *relative)
{
	char *path = g_build_filename(root, relative, NULL);
	g_autofree char *directory = g_path_get_dirname(path);

	ck_assert_int_eq(g_mkdir_with_parents(directory, 0700), 0);
	return path;
}

/* A backquote in @text stands for a double quote. */
static void put(const char *relative, const char *text)
{
	g_autofree char *path = prepare(relative);
	g_autofree char *json = g_strdelimit(g_strdup(text), "`", '"');

	/* GLib 2.74 does not truncate a file that it writes in place. */
	remove(path);
	ck_assert(g_file_set_contents_full(path, json, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* Returns the notes of one pass, by id. */
static GHashTable *find_all(const char *const *ids)
{
	struct name_search *search = name_search_new(root);
	struct catalog *catalog = catalog_new();
	GHashTable *found = g_hash_table_ref(catalog->containers);

	for (; *ids; ids++)
		name_search_add(search, *ids);
	name_search_start(search);
	name_search_collect(search, NAME_SEARCH_LONGEST_WAIT, &catalog->sink);
	name_search_free(search);
	catalog_free(catalog);
	return found;
}

static void expect(const char *name, const char *pod, const char *image)
{
	g_autoptr(GHashTable) found = find_all((const char *[]){ ID, NULL });
	const struct note *names = g_hash_table_lookup(found, ID);

	ck_assert_int_eq(names != NULL, name != NULL);
	if (!names)
		return;
	ck_assert_pstr_eq(names->container.name, name);
	ck_assert_pstr_eq(names->container.pod, pod ? pod : "");
	ck_assert_pstr_eq(names->container.image, image ? image : "");
}

static void expect_unknown(void)
{
	expect(NULL, NULL, NULL);
}

START_TEST(docker_gives_name_and_image)
{
	expect_unknown();
	put(DOCKER, "{`Name`:`/web`,`Image`:`sha256:00`,`Config`:{`Image`:`nginx:1`}}\n");
	expect("web", NULL, "nginx:1");
	put(DOCKER, "{`Name`:`/k8s_app_web-0_shop_1b2c_0`}");
	expect("shop/web-0/app", "shop/web-0", NULL);
}
END_TEST

START_TEST(containerd_names_containers_and_sandboxes)
{
	put(CONTAINERD, "{`annotations`:{`io.kubernetes.cri.container-name`:`app`,"
			"`io.kubernetes.cri.image-name`:`app:2`,"
			"`io.kubernetes.cri.sandbox-name`:`web-0`,"
			"`io.kubernetes.cri.sandbox-namespace`:`shop`}}");
	expect("shop/web-0/app", "shop/web-0", "app:2");
	put(CONTAINERD, "{`annotations`:{`io.kubernetes.cri.container-type`:`sandbox`,"
			"`io.kubernetes.cri.sandbox-name`:`web-0`,"
			"`io.kubernetes.cri.sandbox-namespace`:`shop`}}");
	expect("shop/web-0/POD", "shop/web-0", NULL);
	put(CONTAINERD, "{`annotations`:{`nerdctl/name`:`db`}}");
	expect("db", NULL, NULL);
}
END_TEST

START_TEST(podman_and_crio_share_one_list)
{
	put(STORAGE, "[null,{`id`:`ff`,`names`:[`other`]},{`id`:`" ID "`,`names`:[`db`],"
		     "`metadata`:`{\\`image-name\\`:\\`pg:16\\`}`}]");
	expect("db", NULL, "pg:16");
	put(STORAGE, "[{`id`:`" ID "`,`names`:[`k8s_POD_web-0_shop_1b2c_0`],`metadata`:`{`}]");
	expect("shop/web-0/POD", "shop/web-0", NULL);
}
END_TEST

START_TEST(the_kubelet_log_is_the_fallback)
{
	put(CONTAINERD, "{`annotations`:{`io.kubernetes.cri.container-name`:`side-car`}}");
	put("var/log/containers/odd-" ID ".log", "");
	expect_unknown();
	put("var/log/containers/web-0_shop_side-car-" ID ".log", "");
	expect("shop/web-0/side-car", "shop/web-0", NULL);
}
END_TEST

START_TEST(rootless_engines_count_but_cannot_rename)
{
	put(USER_DOCKER, "{`Name`:`/ann`}");
	expect("ann", NULL, NULL);
	put("root/.local/share/containers/storage/vfs-containers/volatile-containers.json",
	    "[{`id`:`" ID "`,`names`:[`job`]}]");
	expect("job", NULL, NULL);
	put(DOCKER, "{`Name`:`/system`}");
	expect("system", NULL, NULL);
}
END_TEST

START_TEST(dockers_data_root_is_read_from_its_settings)
{
	static const char *const settings[] = {
		"{`data-root`: `/srv/docker`}",
		"\xef\xbb\xbf{\r\n  `mtu`: 1400,\r\n  `data-root`: `/srv/docker/`\r\n}\r\n",
		"{`graph`: `/srv/docker`}",
	};

	put("srv/docker/containers/" ID "/config.v2.json", "{`Name`:`/web`}");
	expect_unknown();
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
		put("etc/docker/daemon.json", settings[i]);
		expect("web", NULL, NULL);
	}
	put("etc/docker/daemon.json", "{`data-root`: ");
	put(DOCKER, "{`Name`:`/usual`}");
	expect("usual", NULL, NULL);
}
END_TEST

static void mount_at(const char *point, const char *type)
{
	g_autofree char *text =
		g_strdup_printf("20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
				"31 20 0:52 / %s rw,relatime shared:9 - %s none rw\n",
				point, type);

	put("proc/1/mountinfo", text);
}

#define NAMED_TASK "{`annotations`:{`nerdctl/name`:`web`}}"
#define NAMED_ENTRY "[{`id`:`" ID "`,`names`:[`web`]}]"
#define NAMED_DOCKER "{`Name`:`/web`}"

static const struct {
	const char *mount_point, *file, *text;
} moved_stores[] = {
	{ "/run/k0s/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/rootfs",
	  "run/k0s/containerd/" TASK, NAMED_TASK },
	{ "/var/lib/docker/100000.100000/overlay2/7f/merged",
	  "var/lib/docker/100000.100000/containers/" ID "/config.v2.json", NAMED_DOCKER },
	{ "/my\\040disk/rootfs/overlayfs/" ID, "my disk/containers/" ID "/config.v2.json",
	  NAMED_DOCKER },
	{ "/srv/pods/overlay/7f/merged", "srv/pods/overlay-containers/containers.json",
	  NAMED_ENTRY },
	{ "/srv/pods/vfs-containers/" ID "/userdata/shm", "srv/pods/vfs-containers/containers.json",
	  NAMED_ENTRY },
};

START_TEST(an_engine_is_found_from_its_mounts_unless_a_user_made_them)
{
	put(moved_stores[_i].file, moved_stores[_i].text);
	mount_at(moved_stores[_i].mount_point, "fuse.sshfs");
	expect_unknown();
	mount_at(moved_stores[_i].mount_point, "overlay");
	expect("web", NULL, NULL);
}
END_TEST

/* What a search complains of, or NULL. */
static char *complaint(void)
{
	struct name_search *search = name_search_new(root);
	g_autoptr(GError) error = NULL;

	name_search_start(search);
	name_search_collect(search, NAME_SEARCH_LONGEST_WAIT, NULL);
	name_search_check(search, &error);
	name_search_free(search);
	return error ? g_strdup(error->message) : NULL;
}

START_TEST(settings_that_cannot_be_read_are_complained_of)
{
	g_autofree char *path = prepare("etc/docker/daemon.json");
	g_autofree char *broken = NULL;
	g_autofree char *directory = NULL;

	put("etc/docker/daemon.json", "\n");
	ck_assert_ptr_null(complaint());
	put("etc/docker/daemon.json", "{\n`data-root`: /srv\n}");
	broken = complaint();
	ck_assert(strstr(broken, "daemon.json is not JSON, from line 2"));
	ck_assert(remove(path) == 0 && mkdir(path, 0700) == 0);
	directory = complaint();
	ck_assert(strstr(directory, "daemon.json") && strstr(directory, "regular file"));
}
END_TEST

START_TEST(microk8s_and_kind_have_names)
{
	put("var/lib/docker/volumes/7f/_data/log/containers/web-0_shop_app-" ID ".log", "");
	expect("shop/web-0/app", "shop/web-0", NULL);
	put("var/snap/microk8s/common/run/containerd/" TASK,
	    "{`annotations`:{`nerdctl/name`:`db`}}");
	expect("db", NULL, NULL);
}
END_TEST

START_TEST(links_are_resolved_inside_the_root)
{
	static const char *const targets[] = { "/data/docker", "../../../../../../data/docker" };
	g_autofree char *link = prepare("var/lib/docker");
	g_autofree char *outside = g_build_filename(root, "data/docker", NULL);

	put("data/docker/containers/" ID "/config.v2.json", "{`Name`:`/web`}");
	for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
		ck_assert_int_eq(symlink(targets[i], link), 0);
		expect("web", NULL, NULL);
		ck_assert_int_eq(unlink(link), 0);
	}
	ck_assert_int_eq(symlink(outside, link), 0);
	expect_unknown();
}
END_TEST

START_TEST(one_search_finds_a_set_of_ids_in_all_stores)
{
	g_autoptr(GHashTable) found = NULL;

	put("var/lib/docker/containers/a1/config.v2.json", "{`Name`:`/a1-name`}");
	put("var/lib/docker/containers/a2/config.v2.json", "{`Name`:`/unwanted`}");
	put(STORAGE, "[{`id`:`b1`,`names`:[`b1-name`]},{`id`:`b2`,`names`:[`b2-name`]}]");
	put("home/ann/.local/share/docker/containers/c1/config.v2.json", "{`Name`:`/c1-name`}");
	put("home/bob/.local/share/containers/storage/vfs-containers/containers.json",
	    "[{`id`:`a1`,`names`:[`forged`]},{`id`:`d1`,`names`:[`d1-name`]}]");
	found = find_all((const char *[]){ "a1", "b1", "b2", "c1", "d1", "unknown", NULL });
	ck_assert_uint_eq(g_hash_table_size(found), 5);
	for (const char **id = (const char *[]){ "a1", "b1", "b2", "c1", "d1", NULL }; *id; id++) {
		const struct note *names = g_hash_table_lookup(found, *id);
		g_autofree char *name = g_strconcat(*id, "-name", NULL);

		ck_assert_pstr_eq(names ? names->container.name : NULL, name);
	}
}
END_TEST

START_TEST(an_id_cannot_steer_the_path)
{
	static const char *const ids[] = { "", ".", ID "/", "../containers/" ID, NULL };
	g_autoptr(GHashTable) found = NULL;

	put(DOCKER, "{`Name`:`/web`}");
	put("var/lib/docker/containers/config.v2.json", "{`Name`:`/web`}");
	found = find_all(ids);
	ck_assert_uint_eq(g_hash_table_size(found), 0);
}
END_TEST

START_TEST(only_regular_files_are_read)
{
	g_autofree char *path = prepare(USER_DOCKER);
	g_autofree char *target = prepare("target");

	ck_assert_int_eq(mkfifo(path, 0600), 0);
	expect_unknown();
	ck_assert_int_eq(remove(path), 0);
	ck_assert_int_eq(mkdir(path, 0700), 0);
	expect_unknown();
	ck_assert_int_eq(remove(path), 0);
	put("target", "{`Name`:`/web`}");
	ck_assert_int_eq(symlink(target, path), 0);
	expect_unknown();
}
END_TEST

START_TEST(malformed_files_name_nothing)
{
	static const char *const texts[] = {
		"",
		"null",
		"]",
		"{`Name`:`/web",
		"{`Name`:`/web\\",
		"{`Name`:`\\u12`}",
		"{`Name`:`/`}",
		"{`Name`:`/web`}{}",
		"{`Name`:`/web`/* ] */}",
		"{'Name':'/web'}",
		"{`Name`:7,`Config`:[],`annotations`:`x`}",
		"{`Name`:null,`annotations`:{`nerdctl/name`:{}}}",
		("[{`id`:`" ID "`,`names`:[],`metadata`:1}]"),
		("[{`id`:`" ID "`,`names`:`db`}]"),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		put(DOCKER, texts[i]);
		put(CONTAINERD, texts[i]);
		put(STORAGE, texts[i]);
		expect_unknown();
	}
}
END_TEST

START_TEST(bad_unicode_names_nothing)
{
	static const char *const texts[] = {
		"{`Name`:`/a\xff`}",
		"{`Name`:`/a\\ud800`}",
		"{`Name`:`/a\\udc00`}",
		"{`Name`:`/web\\u0000forged`}",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		put(DOCKER, texts[i]);
		expect_unknown();
	}
	put(DOCKER, "{`Name`:`/a\\ud83d\\ude00`}");
	expect("a\xf0\x9f\x98\x80", NULL, NULL);
}
END_TEST

START_TEST(odd_values_elsewhere_do_not_hide_the_name)
{
	put(CONTAINERD, "{`process`:{`rlimits`:[{`hard`:18446744073709551615}]},"
			"`annotations`:{`label`:`a\\u0000b`,`nerdctl/name`:`db`}}");
	expect("db", NULL, NULL);
}
END_TEST

START_TEST(a_long_name_is_cut)
{
	g_autofree char *name = g_strnfill(5000, 'n');
	g_autofree char *text = g_strdup_printf("{`Name`:`%s`}", name);

	put(DOCKER, text);
	name[512] = '\0';
	expect(name, NULL, NULL);
}
END_TEST

/* Writes a good name, and a member "x" made of @count openers, a zero and @count closers. */
static void put_padded(const char *relative, const char *opener, const char *closer, size_t count)
{
	g_autoptr(GString) text = g_string_new("{`Name`:`/web`,`x`:");

	for (size_t i = 0; i < count; i++)
		g_string_append(text, opener);
	g_string_append_c(text, '0');
	for (size_t i = 0; i < count; i++)
		g_string_append(text, closer);
	put(relative, g_string_append_c(text, '}')->str);
}

START_TEST(deep_nesting_is_refused_before_the_stack_ends)
{
	put_padded(DOCKER, "[", "]", 100);
	expect("web", NULL, NULL);
	put_padded(DOCKER, "[", "]", 1000000);
	expect_unknown();
}
END_TEST

START_TEST(a_users_file_has_a_lower_size_limit_than_the_systems)
{
	put_padded(USER_DOCKER, " ", " ", MIB / 2 - 100);
	expect("web", NULL, NULL);
	put_padded(USER_DOCKER, " ", " ", MIB / 2);
	expect_unknown();
	put_padded(DOCKER, " ", " ", 4 * MIB - 100);
	expect("web", NULL, NULL);
	put_padded(DOCKER, " ", " ", 4 * MIB);
	expect_unknown();
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("names");
	TCase *files = tcase_create("files");

	tcase_add_checked_fixture(files, create_root, remove_root);
	tcase_set_timeout(files, 30);
	tcase_add_test(files, docker_gives_name_and_image);
	tcase_add_test(files, containerd_names_containers_and_sandboxes);
	tcase_add_test(files, podman_and_crio_share_one_list);
	tcase_add_test(files, the_kubelet_log_is_the_fallback);
	tcase_add_test(files, rootless_engines_count_but_cannot_rename);
	tcase_add_test(files, dockers_data_root_is_read_from_its_settings);
	tcase_add_loop_test(files, an_engine_is_found_from_its_mounts_unless_a_user_made_them, 0,
			    G_N_ELEMENTS(moved_stores));
	tcase_add_test(files, settings_that_cannot_be_read_are_complained_of);
	tcase_add_test(files, microk8s_and_kind_have_names);
	tcase_add_test(files, links_are_resolved_inside_the_root);
	tcase_add_test(files, one_search_finds_a_set_of_ids_in_all_stores);
	tcase_add_test(files, an_id_cannot_steer_the_path);
	tcase_add_test(files, only_regular_files_are_read);
	tcase_add_test(files, malformed_files_name_nothing);
	tcase_add_test(files, bad_unicode_names_nothing);
	tcase_add_test(files, odd_values_elsewhere_do_not_hide_the_name);
	tcase_add_test(files, a_long_name_is_cut);
	tcase_add_test(files, deep_nesting_is_refused_before_the_stack_ends);
	tcase_add_test(files, a_users_file_has_a_lower_size_limit_than_the_systems);
	suite_add_tcase(suite, files);
	return suite;
}
