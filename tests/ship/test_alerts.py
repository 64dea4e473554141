"""Prometheus accepts the configuration, and each alert fires when it should."""

import subprocess

from tests import servers
from tests.cli.sample import REPOSITORY


def promtool(*arguments: str) -> str:
    servers.put_on_path("prometheus")
    done = subprocess.run(["promtool", *arguments], cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_scrape_configuration_is_valid_and_loads_the_alerts() -> None:
    assert "5 rules found" in promtool("check", "config", "packaging/prometheus/scrape.yml")


def test_each_alert_fires_for_its_trouble_alone() -> None:
    promtool("test", "rules", "tests/ship/alerts_test.yml")
