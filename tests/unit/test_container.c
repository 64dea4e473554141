/* SPDX-License-Identifier: MIT */
#include "model/container.h"
#include "model/naming.h"
#include "suite.h"

#define SHORT "0123456789ab"
#define ID SHORT "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OUTER "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "1b2c3d4e-0000-4111-8222-333344445555"
#define SLICE_UID "1b2c3d4e_0000_4111_8222_333344445555"
#define STATIC_UID "00112233445566778899aabbccddeeff"

static void expect(const char *path, enum container_kind kind, const char *name, const char *id,
		   const char *pod_uid)
{
	struct container_path result;

	container_path_parse(path, &result);
	ck_assert_str_eq(result.name, name);
	ck_assert_int_eq(result.kind, kind);
	ck_assert_pstr_eq(result.id, id);
	ck_assert_pstr_eq(result.pod_uid, pod_uid);
	container_path_clear(&result);
}

static void expect_id(const char *path, const char *pod_uid)
{
	expect(path, CONTAINER_GUEST, SHORT, ID, pod_uid);
}

static void expect_machine(const char *path, const char *name)
{
	expect(path, CONTAINER_GUEST, name, NULL, NULL);
}

static void expect_unit(const char *path, const char *name)
{
	expect(path, CONTAINER_UNIT, name, NULL, NULL);
}

static void expect_plain(const char *path)
{
	expect(path, CONTAINER_PLAIN, path, NULL, NULL);
}

START_TEST(engines_give_an_id)
{
	expect_id("/docker/" ID, NULL);
	expect_id("/default/" ID "/", NULL);
	expect_id("/system.slice/docker-" ID ".scope", NULL);
	expect_id("/system.slice/nerdctl-" ID ".scope", NULL);
	expect_id("/libpod_parent/libpod-" ID, NULL);
	expect_id("/system.slice/web.service/libpod-payload-" ID, NULL);
	expect_id("/user.slice/user@1000.service/user.slice/libpod-" ID ".scope", NULL);
}
END_TEST

START_TEST(kubernetes_gives_the_pod_with_either_driver)
{
	expect_id("/kubepods/pod" UID "/" ID, UID);
	expect_id("/kubepods/burstable/pod" UID "/crio-" ID, UID);
	expect_id("/kubepods/burstable/pod" STATIC_UID "/" ID, STATIC_UID);
	expect_id("/kubepods.slice/kubepods-pod" SLICE_UID ".slice/crio-" ID ".scope", UID);
	expect_id("/kubepods-burstable-pod" SLICE_UID ".slice/cri-containerd-" ID ".scope", UID);
	expect_id("/kubepods-besteffort-pod" SLICE_UID ".slice:cri-containerd:" ID, UID);
	expect("/kubepods/pod" UID, CONTAINER_PLAIN, "/kubepods/pod" UID, NULL, UID);
}
END_TEST

START_TEST(the_innermost_container_owns_the_levels_below_it)
{
	expect_id("/machine.slice/libpod-" ID ".scope/container", NULL);
	expect_id("/docker/" ID "/system.slice/cron.service", NULL);
	expect_id("/docker/" OUTER "/kubepods/pod" UID "/" ID, UID);
	expect_id("/docker/" ID "/kubepods/pod" UID, NULL);
	expect_id("/lxc.payload.host/docker/" ID, NULL);
	expect_machine("/docker/" ID "/lxc.payload.inner", "inner");
}
END_TEST

START_TEST(machines_are_named_by_their_path)
{
	expect_machine("/lxc.payload.web/init.scope", "web");
	expect_machine("/lxc/101/ns", "101");
	expect_machine("/machine.slice/machine-my\\x2dbox.scope/payload", "my-box");
	expect_machine("/machine.slice/systemd-nspawn@box.service/payload", "box");
	expect_machine("/machine.slice/machine-qemu\\x2d12\\x2ddb\\x2d1.scope/libvirt", "db-1");
	expect_machine("/machine.slice/machine-qemu\\x2d12.scope", "qemu-12");
	expect_machine("/machine/qemu-3-db.libvirt-qemu/vcpu0", "db");
}
END_TEST

START_TEST(monitors_are_not_containers)
{
	expect_unit("/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope");
	expect_plain("/crio-conmon-" ID);
	expect_plain("/libpod_parent/conmon");
	expect_plain("/lxc.monitor.web");
}
END_TEST

START_TEST(units_take_the_innermost_name_unescaped)
{
	expect_unit("/system.slice/udev.service/workers", "udev.service");
	expect_unit("/user.slice/user@0.service/app.slice/a\\x2db.scope", "a-b.scope");
	expect_unit("/user.slice/user@0.service/app.slice", "user@0.service");
	expect_unit("/user.slice/user-0.slice", "user-0.slice");
	expect_unit("/a\\x00\\xzz\\x2.service", "a\\x00\\xzz\\x2.service");
	expect_machine("/machine-a\\x2.scope", "a\\x2");
}
END_TEST

START_TEST(anything_else_keeps_its_path)
{
	expect("/", CONTAINER_ROOT, "/", NULL, NULL);
	expect("", CONTAINER_ROOT, "/", NULL, NULL);
	expect_plain("/web/front");
	expect_plain("/docker");
	expect_plain("/docker/" SHORT);
	expect_plain("/docker/" ID "0");
	expect_plain("/lxc.payload.");
	expect_plain("/.service");
	expect_plain("/podcast/\xff");
}
END_TEST

START_TEST(each_job_and_sandbox_is_one_container)
{
	expect_machine("/system.slice/slurmstepd.scope/job_42/step_0/user/task_0", "job_42");
	expect_machine("/system.slice/node1_slurmstepd.scope/job_43", "job_43");
	expect_machine("/slurm/uid_1000/job_44/step_batch", "job_44");
	expect_unit("/system.slice/slurmstepd.scope/system", "slurmstepd.scope");
	expect_machine("/system.slice/garden.service/garden/" UID "/init", UID);
	expect_machine("/system.slice/garden.service/garden/good/" UID, UID);
	expect_unit("/system.slice/garden.service/garden/bad", "garden.service");
	expect_id("/kubepods/pod" UID "/kata_" ID, UID);
	expect_id("/kata_overhead/" ID, NULL);
	expect_plain("/batch/job_1");
}
END_TEST

/* The engine knows ID as the container shop/db-0/db. */
static void expect_names(const char *path, const char *container, const char *pod,
			 const char *image)
{
	struct catalog *catalog = catalog_new();
	g_autoptr(GString) buffer = g_string_new(NULL);
	const struct cgroup *cgroup = catalog_cgroup(catalog, 1);

	catalog_apply(catalog, NOTE(NOTE_CGROUP, cgroup, 1, 0, path));
	catalog_apply(catalog,
		      NOTE(NOTE_CONTAINER, container, ID, "shop/db-0/db", "shop/db-0", "postgres"));
	ck_assert_str_eq(naming_container(catalog, cgroup, buffer), container);
	ck_assert_pstr_eq(naming_pod(catalog, cgroup, buffer), pod);
	ck_assert_pstr_eq(naming_image(catalog, cgroup), image);
	catalog_free(catalog);
}

START_TEST(a_tenant_cannot_take_the_names_of_another)
{
	expect_names("/lxc.payload.tenant/lxc.payload.victim", "tenant/victim", NULL, NULL);
	expect_names("/lxc.payload.tenant/docker/" ID, "tenant/shop/db-0/db", "tenant/shop/db-0",
		     NULL);
	expect_names("/lxc/a/kubepods/pod" UID "/lxc.payload.b", "a/b", "a/" UID, NULL);
	expect_names("/docker/" ID "/lxc.payload.victim", "shop/db-0/db/victim", "shop/db-0",
		     "postgres");
	expect_names("/libpod-" ID ".scope/libpod-payload-" ID, "shop/db-0/db", "shop/db-0",
		     "postgres");
}
END_TEST

/* A cgroup can come before its container's names, or after them. */
START_TEST(a_pods_own_cgroup_has_the_name_of_the_pod)
{
	const struct note *notes[] = {
		NOTE(NOTE_CGROUP, cgroup, 2, 0, "/kubepods/pod" UID "/" ID),
		NOTE(NOTE_CONTAINER, container, ID, "shop/db-0/db", "shop/db-0", "postgres"),
	};
	struct catalog *catalog = catalog_new();
	g_autoptr(GString) buffer = g_string_new(NULL);
	const struct cgroup *own = catalog_cgroup(catalog, 1);

	catalog_apply(catalog, NOTE(NOTE_CGROUP, cgroup, 1, 0, "/kubepods/pod" UID));
	catalog_apply(catalog, notes[_i]);
	ck_assert_str_eq(naming_pod(catalog, own, buffer), UID);
	catalog_apply(catalog, notes[1 - _i]);
	ck_assert_str_eq(naming_pod(catalog, own, buffer), "shop/db-0");
	ck_assert_str_eq(naming_container(catalog, own, buffer), "shop/db-0");
	ck_assert_ptr_null(naming_image(catalog, own));
	catalog_free(catalog);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("container");
	TCase *paths = tcase_create("paths");

	tcase_add_test(paths, engines_give_an_id);
	tcase_add_test(paths, kubernetes_gives_the_pod_with_either_driver);
	tcase_add_test(paths, the_innermost_container_owns_the_levels_below_it);
	tcase_add_test(paths, machines_are_named_by_their_path);
	tcase_add_test(paths, monitors_are_not_containers);
	tcase_add_test(paths, units_take_the_innermost_name_unescaped);
	tcase_add_test(paths, anything_else_keeps_its_path);
	tcase_add_test(paths, each_job_and_sandbox_is_one_container);
	tcase_add_loop_test(paths, a_pods_own_cgroup_has_the_name_of_the_pod, 0, 2);
	tcase_add_test(paths, a_tenant_cannot_take_the_names_of_another);
	suite_add_tcase(suite, paths);
	return suite;
}
